replay_needs = [pcap_dep, runner_driver_dep, session_dep]
replay_dep = declare_dependency(
  dependencies: replay_needs,
  link_with: static_library('replay',
    files(
      'cases.c', 'command.c', 'expect.c', 'frames.c', 'ingress.c', 'inputs.c', 'messages.c',
      'output.c', 'ports.c', 'replay.c', 'results.c', 'summary.c', 'tickets.c',
    ),
    c_pch: dpdk_pch,
    dependencies: replay_needs,
  ),
)
