test('sim-routing',
  executable('sim-routing', 'routing.c', '../fabric/rig.c', dependencies: net_dep),
  suite: 'sim',
  timeout: 300,
)
