ports_needs = [libevent, libnl_route, rpc_dep, workers_dep]
ports_dep = declare_dependency(
  dependencies: ports_needs,
  link_with: static_library('ports',
    files(
      'carrier.c', 'device.c', 'device_json.c', 'iface.c', 'interface_stats.c', 'kernel.c',
      'port.c', 'tap.c', 'tap_store.c', 'types.c', 'vnet.c',
      'ethdev/claim.c', 'ethdev/events.c', 'ethdev/memif.c', 'ethdev/options.c', 'ethdev/port.c',
      'ethdev/queue.c', 'ethdev/setup.c', 'ethdev/traits.c', 'ethdev/tx.c',
      'vhost/backend.c', 'vhost/memory.c', 'vhost/message.c', 'vhost/naming.c', 'vhost/net.c',
      'vhost/queue.c', 'vhost/server.c', 'vhost/steer.c',
    ),
    c_args: '-DALLOW_EXPERIMENTAL_API', # rte_dev_event_callback_register, until DPDK 23.11
    c_pch: dpdk_pch,
    dependencies: ports_needs,
  ),
)
