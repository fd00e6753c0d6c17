engine_dep = declare_dependency(
  dependencies: hop_dep,
  link_with: static_library('engine', files('answer.c', 'ascend.c', 'engine.c', 'gather.c'), dependencies: base_dep),
)
