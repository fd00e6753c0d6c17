state_needs = [methods_dep, runtime_dep]
state_dep = declare_dependency(
  dependencies: state_needs,
  link_with: static_library('state',
    files('file.c', 'restore.c', 'state.c'),
    c_pch: dpdk_pch,
    dependencies: state_needs,
  ),
)
