replay_needs = [pcap_dep, runner_driver_dep, session_dep]
replay_dep = declare_dependency(
  dependencies: replay_needs,
  link_with: static_library('replay',
    files(
      'assertions.c', 'case_paths.c', 'cases.c', 'checks.c', 'command.c', 'drop_watch.c',
      'expect.c', 'explain.c', 'findings.c', 'frames.c', 'ingress.c', 'inputs.c',
      'lab_addresses.c', 'lab_drops.c', 'messages.c', 'output.c', 'ports.c', 'replay.c',
      'results.c', 'summary.c', 'tickets.c', 'window.c',
    ),
    c_pch: dpdk_pch,
    dependencies: replay_needs,
  ),
)
