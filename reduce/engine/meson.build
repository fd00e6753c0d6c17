engine_dep = declare_dependency(
  dependencies: hop_dep,
  link_with: static_library('engine', files('engine.c'), dependencies: base_dep),
)
