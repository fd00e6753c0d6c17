sim_needs = [perf_dep, virtual_dep]
sim_dep = declare_dependency(
  dependencies: sim_needs,
  link_with: static_library('sim',
    files('arguments.c', 'changes.c', 'command.c', 'job.c', 'player.c', 'progress.c', 'tally.c'),
    dependencies: sim_needs,
  ),
)
