net_dep = declare_dependency(
  dependencies: [runner_dep, test_packet_dep],
  link_with: static_library('net', 'net.c', dependencies: [runner_dep, test_packet_dep]),
)

foreach name : [
  'balancing', 'bursts', 'changes', 'congestion', 'degraded', 'ordering', 'qos',
  'resequencing',
]
  test('fabric-' + name, executable('fabric-' + name, name + '.c', dependencies: net_dep),
    suite: 'sim',
    timeout: 300,
  )
endforeach

foreach name : ['loops', 'pfc', 'rules', 'shards']
  test('fabric-' + name, executable('fabric-' + name, 'rig.c', name + '.c', dependencies: net_dep),
    suite: 'sim',
    timeout: 300,
  )
endforeach
