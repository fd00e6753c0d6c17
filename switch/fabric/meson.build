fabric_needs = [eal_dep, pcap_dep, topology_dep]
fabric_dep = declare_dependency(
  dependencies: fabric_needs,
  link_with: static_library('fabric',
    files(
      'access_port.c', 'backend.c', 'cable.c', 'encap.c', 'fabric.c', 'link.c', 'lossless.c',
      'network.c', 'policy.c', 'prefetch.c', 'prober.c', 'rules.c', 'rx_cable.c', 'sizing.c',
      'tunnel.c',
    ),
    c_pch: dpdk_pch,
    dependencies: fabric_needs,
  ),
)
