routes_dep = declare_dependency(
  dependencies: topology_dep,
  link_with: static_library('routes', files('routes.c'), dependencies: [base_dep, jansson]),
)
