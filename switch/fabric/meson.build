fabric_needs = [eal_dep, topology_dep]
fabric_dep = declare_dependency(
  dependencies: fabric_needs,
  link_with: static_library('fabric',
    files(
      'access_port.c', 'encap.c', 'fabric.c', 'link.c', 'network.c', 'prefetch.c', 'prober.c', 'sizing.c',
      'tunnel.c',
    ),
    c_pch: dpdk_pch,
    dependencies: fabric_needs,
  ),
)
