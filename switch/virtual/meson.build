virtual_dep = declare_dependency(
  dependencies: [fabric_dep, manager_dep, member_dep],
  link_with: static_library('virtual', files('rank.c', 'sim.c', 'snug.c'),
    dependencies: [base_dep, dpdk, jansson],
  ),
)
