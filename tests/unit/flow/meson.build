test_packet_dep = declare_dependency(
  dependencies: [fabric_dep, cmocka],
  link_with: static_library('test-packet', 'packet.c', dependencies: [fabric_dep, cmocka]),
)

foreach name : ['entropy', 'headers', 'lpm']
  test('flow-' + name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: test_packet_dep),
    suite: 'unit',
  )
endforeach
