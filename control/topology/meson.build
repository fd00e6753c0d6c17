topology_deps = [base_dep, jansson, dependency('yaml-0.1')]
topology_dep = declare_dependency(
  dependencies: topology_deps,
  link_with: static_library('topology',
    files(
      'build.c', 'document.c', 'file.c', 'file_daemons.c', 'file_groups.c', 'file_nodes.c',
      'fingerprint.c', 'group.c', 'input.c', 'json.c',
      'link.c', 'options.c', 'port.c', 'preset.c', 'reach.c', 'record.c', 'settings.c',
      'topology.c',
    ),
    dependencies: topology_deps,
  ),
)
