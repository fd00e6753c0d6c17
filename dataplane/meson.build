dataplane_dep = declare_dependency(
  dependencies: [base_dep, dpdk],
  link_with: static_library('dataplane',
    files('offload.c'),
    dependencies: [base_dep, dpdk],
  ),
)
