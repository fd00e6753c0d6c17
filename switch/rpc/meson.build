methods_dep = declare_dependency(
  dependencies: running_dep,
  link_with: static_library('methods',
    files(
      'apply.c', 'cleared.c', 'common.c', 'edit.c', 'fdb.c', 'link.c', 'log.c', 'mcast.c',
      'methods.c', 'patch.c', 'port.c',
      'port_status.c', 'qos.c', 'route.c', 'rule.c', 'status.c', 'switch.c',
      'tree.c', 'tree_lateness.c', 'tree_shape.c', 'vlan.c',
    ),
    c_pch: dpdk_pch,
    dependencies: running_dep,
  ),
)

# Only a daemon has capture sessions.
watch_needs = [methods_dep, runtime_dep, session_dep]
watch_dep = declare_dependency(
  dependencies: watch_needs,
  link_with: static_library('watch_methods',
    files('recording.c', 'script_lines.c', 'watch.c', 'watch_request.c'),
    c_pch: dpdk_pch,
    dependencies: watch_needs,
  ),
)
