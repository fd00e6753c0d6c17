methods_needs = [dpdk, rpc_dep, topology_dep]
methods_dep = declare_dependency(
  dependencies: methods_needs,
  link_with: static_library('methods',
    files(
      'fdb.c', 'link.c', 'mcast.c', 'methods.c', 'port.c', 'status.c', 'switch.c', 'tree.c',
      'tree_lateness.c', 'tree_shape.c',
    ),
    c_pch: dpdk_pch,
    dependencies: methods_needs,
  ),
)
