dataplane_dep = declare_dependency(
  dependencies: [engine_dep, dpdk],
  link_with: static_library('dataplane',
    files('admin.c', 'fdb.c', 'forward.c', 'local.c', 'node.c', 'offload.c', 'port.c', 'trees.c'),
    dependencies: [base_dep, dpdk],
  ),
)
