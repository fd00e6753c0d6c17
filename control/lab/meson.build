libnl_route = dependency('libnl-route-3.0', include_type: 'system')

lab_dep = declare_dependency(
  dependencies: [base_dep, libnl_route, rpc_dep, threads, topology_dep],
  link_with: static_library('lab',
    files(
      'directory.c', 'enter.c', 'hosts.c', 'interfaces.c', 'job.c', 'lifecycle.c', 'namespaces.c',
      'processes.c', 'programs.c',
    ),
    dependencies: [base_dep, libnl_route, rpc_dep, threads, topology_dep],
  ),
)
