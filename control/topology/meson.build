topology_deps = [base_dep, jansson, dependency('yaml-0.1')]
topology_dep = declare_dependency(
  dependencies: topology_deps,
  link_with: static_library('topology',
    files('file.c', 'json.c', 'link.c', 'options.c', 'port.c', 'preset.c', 'topology.c'),
    dependencies: topology_deps,
  ),
)
