runtime_needs = [lab_dep, ports_dep, running_dep]
runtime_dep = declare_dependency(
  dependencies: runtime_needs,
  link_with: static_library('runtime',
    files('control_channel.c', 'live.c', 'live_ports.c'),
    dependencies: runtime_needs,
  ),
)
