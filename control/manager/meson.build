manager_dep = declare_dependency(
  dependencies: [routes_dep, wire_dep],
  link_with: static_library('manager',
    files('install.c', 'job.c', 'joining.c', 'manager.c', 'plan.c', 'reservation.c', 'routing.c', 'view.c'),
    dependencies: [base_dep, jansson],
  ),
)
