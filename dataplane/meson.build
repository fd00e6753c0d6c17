subdir('egress')

# In the order of the stages. A folder uses only those after it.
dataplane_dep = declare_dependency(
  dependencies: [engine_dep, dpdk, libm],
  link_with: static_library('dataplane',
    files(
      'admin.c', 'input.c', 'node.c', 'prefetch.c', 'shard_input.c',
      'local/arp.c', 'local/input.c', 'local/output.c',
      'aggregate/datagram.c', 'aggregate/receive.c', 'aggregate/tree.c', 'aggregate/trees.c',
      'l2/bridge.c', 'l2/flood.c',
      'l2/mcast/groups.c', 'l2/mcast/key.c', 'l2/mcast/prune.c', 'l2/mcast/query.c',
      'l2/mcast/read.c', 'l2/mcast/snoop.c', 'l2/mcast/table.c', 'l2/mcast/vlan.c',
      'l2/mcast/write.c',
      'l2/loop/block.c', 'l2/loop/crossing.c', 'l2/loop/loop.c', 'l2/loop/message.c',
      'l2/loop/probe.c', 'l2/loop/receive.c',
      'l2/fdb/fdb.c', 'l2/fdb/moves.c',
      'fabric/ecmp.c', 'fabric/fib.c', 'fabric/flood_tree.c', 'fabric/link_state.c',
      'fabric/notify.c', 'fabric/output.c',
      'fabric/resequence.c', 'fabric/sequence.c', 'fabric/spray.c',
      'monitor/loss_meter.c', 'monitor/monitor.c', 'monitor/mtu_search.c', 'monitor/rtt_meter.c',
      'shard/handoff.c', 'shard/shard.c',
      'drop/drop.c',
      'capture/hooks.c', 'capture/sink.c',
      'packet/classify.c', 'packet/congestion.c', 'packet/entropy.c', 'packet/offload.c',
    ),
    egress_files,
    c_pch: dpdk_pch,
    dependencies: [base_dep, dpdk],
  ),
)
