foreach name : ['topology', 'file', 'fabric', 'ranges', 'settings', 'network', 'rules', 'diff']
  test('topology-' + name,
    executable('test-' + name, 'test_@0@.c'.format(name), name == 'diff' ? ['random_file.c'] : [],
      dependencies: [topology_dep, cmocka],
    ),
    env: {'SUMWIRE_EXAMPLES': meson.project_source_root() / 'examples'},
    suite: 'unit',
  )
endforeach
