methods_needs = [dpdk, rpc_dep, topology_dep]
methods_dep = declare_dependency(
  dependencies: methods_needs,
  link_with: static_library('methods',
    files('fdb.c', 'link.c', 'methods.c', 'port.c', 'status.c', 'tree.c'),
    dependencies: methods_needs,
  ),
)
