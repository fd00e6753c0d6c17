libnl_route = dependency('libnl-route-3.0', include_type: 'system')

lab_dep = declare_dependency(
  dependencies: [base_dep, jansson, libevent, libnl_route],
  link_with: static_library('lab',
    files('directory.c', 'hosts.c', 'interfaces.c', 'namespaces.c'),
    dependencies: [base_dep, jansson, libevent, libnl_route],
  ),
)
