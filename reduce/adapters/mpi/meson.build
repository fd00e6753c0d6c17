# MPI libraries share no binary interface, so each gets an adapter of its own.
mpi_adapters = {}
foreach option, names : {'openmpi': ['ompi-c', 'sumwire-mpi'], 'mpich': ['mpich', 'sumwire-mpich']}
  mpi = dependency(names[0], required: get_option(option), include_type: 'system')
  if mpi.found()
    mpi_adapters += {option: {
      'mpi': mpi,
      'library': shared_library(names[1],
        files(
          'collectives.c', 'communicators.c', 'datatypes.c', 'failure.c', 'process.c', 'report.c',
          'requests.c', 'tree.c',
        ),
        include_directories: root_include,
        dependencies: [libsumwire_dep, mpi, threads],
        install: true,
        install_dir: get_option('libdir') / 'sumwire',
        install_rpath: '$ORIGIN/..',
      ),
    }}
  endif
endforeach
