runner_needs = [fabric_dep, manager_dep, member_dep]
runner_dep = declare_dependency(
  dependencies: runner_needs,
  link_with: static_library('runner',
    files('host_costs.c', 'rank.c', 'runner.c', 'size_classes.c'),
    dependencies: runner_needs,
  ),
)

runner_driver_needs = [methods_dep, runner_dep]
runner_driver_dep = declare_dependency(
  dependencies: runner_driver_needs,
  link_with: static_library('runner_driver', files('driver.c'),
    c_pch: dpdk_pch,
    dependencies: runner_driver_needs,
  ),
)
