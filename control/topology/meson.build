subdir('presets')

# Relative, so that an installed tree can be moved.
bindir_to_datadir = run_command('realpath', '-ms',
  '--relative-to=' + get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('datadir'), check: true).stdout().strip()

topology_deps = [base_dep, jansson, dependency('yaml-0.1')]
topology_dep = declare_dependency(
  dependencies: topology_deps,
  link_with: static_library('topology',
    files(
      'build.c', 'document.c', 'file.c', 'file_daemons.c', 'file_groups.c', 'file_links.c',
      'file_nodes.c', 'fingerprint.c', 'group.c', 'input.c', 'json.c', 'link.c', 'options.c',
      'port.c', 'preset.c', 'preset_file.c', 'range.c', 'reach.c', 'record.c', 'settings.c',
      'topology.c',
    ),
    c_args: '-DBINDIR_TO_DATADIR="@0@"'.format(bindir_to_datadir),
    dependencies: topology_deps,
  ),
)
