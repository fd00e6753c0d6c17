replay_dep = declare_dependency(
  dependencies: virtual_dep,
  link_with: static_library('replay', files('command.c'), dependencies: virtual_dep),
)
