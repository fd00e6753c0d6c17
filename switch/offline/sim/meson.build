sim_needs = [report_dep, runner_driver_dep, workload_dep]
sim_dep = declare_dependency(
  dependencies: sim_needs,
  link_with: static_library('sim',
    files(
      'arguments.c', 'command.c', 'counters.c', 'job.c', 'link_changes.c', 'memory_estimate.c',
      'memory_limit.c', 'placement.c', 'progress.c', 'rank.c', 'recorder.c', 'remote_rank.c',
      'round.c', 'run.c', 'sampler.c', 'variants.c', 'workload_job.c', 'workload_memory.c',
    ),
    c_pch: dpdk_pch,
    dependencies: sim_needs,
  ),
)
