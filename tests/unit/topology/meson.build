foreach name : ['topology', 'file', 'fabric', 'ranges', 'settings']
  test('topology-' + name,
    executable('test-' + name, 'test_@0@.c'.format(name), dependencies: [topology_dep, cmocka]),
    env: {'SUMWIRE_EXAMPLES': meson.project_source_root() / 'examples'},
    suite: 'unit',
  )
endforeach
