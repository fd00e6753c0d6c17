foreach name : ['admission', 'levels', 'overflow', 'recovery', 'tenants', 'vectors']
  test('sim-trees-' + name,
    executable('sim-trees-' + name, name + '.c',
      c_args: '-DVECTORS_DIR="@0@"'.format(meson.project_source_root() / 'tests/vectors'),
      dependencies: world_dep,
    ),
    suite: 'sim',
    timeout: 300,
  )
endforeach
