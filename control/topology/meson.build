topology_deps = [base_dep, jansson, dependency('yaml-0.1')]
topology_dep = declare_dependency(
  dependencies: topology_deps,
  link_with: static_library('topology',
    files(
      'document.c', 'file.c', 'input.c', 'json.c', 'link.c', 'options.c', 'port.c', 'preset.c',
      'record.c', 'topology.c',
    ),
    dependencies: topology_deps,
  ),
)
