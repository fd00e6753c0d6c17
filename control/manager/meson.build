manager_dep = declare_dependency(
  dependencies: [places_dep, transport_dep],
  link_with: static_library('manager',
    files(
      'admission.c', 'daemons.c', 'directory.c', 'forming.c', 'history.c', 'install.c', 'io.c',
      'isolation.c', 'job.c', 'link_health.c', 'liveness.c', 'manager.c', 'mismatch.c', 'notify.c',
      'path_version.c', 'requests.c', 'reserve.c', 'routing.c', 'state.c', 'view.c',
    ),
    dependencies: [base_dep, jansson, libm],
  ),
)
