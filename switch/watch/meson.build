watchers_dep = declare_dependency(
  dependencies: live_dep,
  link_with: static_library('watchers', files('watch.c'), dependencies: [live_dep, capture_dep]),
)
