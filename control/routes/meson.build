routes_dep = declare_dependency(
  dependencies: topology_dep,
  link_with: static_library('routes',
    files('flood.c', 'graph.c', 'groups.c', 'halves.c', 'routes.c', 'shares.c', 'survey.c'),
    dependencies: [base_dep, jansson],
  ),
)
