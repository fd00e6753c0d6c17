running_needs = [cli_dep, fabric_dep, manager_dep]
running_dep = declare_dependency(
  dependencies: running_needs,
  link_with: static_library('running',
    files('changes.c', 'commit.c', 'event_log.c', 'push.c', 'running.c', 'timeline.c'),
    c_pch: dpdk_pch,
    dependencies: running_needs,
  ),
)
