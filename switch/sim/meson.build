subdir('page')

sim_needs = [bound_dep, libm, perf_dep, virtual_dep]
sim_dep = declare_dependency(
  dependencies: sim_needs,
  link_with: static_library('sim',
    files(
      'appetite.c', 'arguments.c', 'changes.c', 'command.c', 'comparison.c', 'job.c', 'player.c',
      'progress.c', 'recorder.c', 'room.c', 'tally.c', 'trial.c', 'variants.c',
    ),
    page_sources,
    c_pch: dpdk_pch,
    dependencies: sim_needs,
  ),
)
