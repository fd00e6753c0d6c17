subdir('mcast')
subdir('trees')
subdir('watch')

dataplane_dep = declare_dependency(
  dependencies: [engine_dep, dpdk],
  link_with: static_library('dataplane',
    files(
      'admin.c', 'fdb.c', 'flood.c', 'forward.c', 'local.c', 'node.c', 'offload.c', 'port.c',
      'route.c',
    ),
    mcast_files,
    trees_files,
    watch_files,
    dependencies: [base_dep, dpdk],
  ),
)
