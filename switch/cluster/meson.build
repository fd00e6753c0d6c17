cluster_needs = [state_dep]
cluster_dep = declare_dependency(
  dependencies: cluster_needs,
  link_with: static_library('cluster',
    files(
      'channel.c', 'cluster.c', 'config_sync.c', 'fanout.c', 'follower.c',
      'leader.c', 'patch.c', 'peer.c', 'requests.c',
    ),
    c_pch: dpdk_pch,
    dependencies: cluster_needs,
  ),
)
