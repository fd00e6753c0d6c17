test_packet_dep = declare_dependency(
  dependencies: [fabric_dep, cmocka],
  link_with: static_library('test-packet', 'packet.c', dependencies: [fabric_dep, cmocka]),
)

test('flow-headers',
  executable('test_headers', 'test_headers.c', dependencies: test_packet_dep),
  suite: 'unit',
)
