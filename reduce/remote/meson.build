remote_dep = declare_dependency(
  dependencies: transport_dep,
  link_with: static_library('remote',
    files(
      'input.c', 'match.c', 'multimem.c', 'origin.c', 'output.c', 'remote.c', 'state.c',
      'target.c', 'watchdog.c', 'window.c',
    ),
    dependencies: base_dep,
  ),
)
