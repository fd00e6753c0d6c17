libnl_route = dependency('libnl-route-3.0', include_type: 'system')

# Relative, so that an installed tree can be moved.
from_bindir = []
foreach dir : ['libdir', 'libexecdir']
  path = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
    '--relative-to', get_option('prefix') / get_option('bindir'),
    get_option('prefix') / get_option(dir), check: true).stdout().strip()
  from_bindir += '-DBINDIR_TO_@0@="@1@"'.format(dir.to_upper(), path)
endforeach

lab_dep = declare_dependency(
  dependencies: [base_dep, libnl_route, rpc_dep, threads, topology_dep],
  link_with: static_library('lab',
    files(
      'addressing.c', 'directory.c', 'enter.c', 'folder_watch.c', 'guard.c', 'hosts.c',
      'interfaces.c', 'job.c', 'lifecycle.c', 'mpirun.c', 'names.c', 'namespaces.c',
      'neighbours.c', 'openmpi.c', 'processes.c', 'programs.c',
    ),
    c_args: from_bindir,
    dependencies: [base_dep, libnl_route, rpc_dep, threads, topology_dep],
  ),
)
