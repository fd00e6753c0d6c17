replay_needs = [capture_dep, tracer_dep, virtual_dep]
replay_dep = declare_dependency(
  dependencies: replay_needs,
  link_with: static_library('replay',
    files(
      'cases.c', 'command.c', 'expect.c', 'frames.c', 'inputs.c', 'messages.c', 'output.c',
      'ports.c', 'replay.c', 'tally.c', 'tickets.c', 'verdicts.c', 'wiring.c',
    ),
    c_pch: dpdk_pch,
    dependencies: replay_needs,
  ),
)
