tracer_needs = [fabric_dep, viewer_dep]
tracer_dep = declare_dependency(
  dependencies: tracer_needs,
  link_with: static_library('tracer', files('lookout.c', 'tracer.c'), dependencies: tracer_needs),
)

watchers_needs = [live_dep, methods_dep, tracer_dep]
watchers_dep = declare_dependency(
  dependencies: watchers_needs,
  link_with: static_library('watchers', files('request.c', 'watch.c'),
    dependencies: watchers_needs,
  ),
)
