# MPI libraries share no binary interface, so each gets an adapter of its own.
mpi_adapters = {}
foreach option, names : {'openmpi': ['ompi-c', 'sumwire-mpi'], 'mpich': ['mpich', 'sumwire-mpich']}
  mpi = dependency(names[0], required: get_option(option), include_type: 'system')
  if mpi.found()
    sources = files(
      'agreement.c', 'call.c', 'collectives.c', 'communicators.c', 'datatypes.c', 'descriptors.c',
      'dispatch.c', 'failure.c', 'init.c', 'layout.c', 'operation.c', 'presence.c', 'process.c',
      'report.c', 'requests.c', 'tree.c', 'wait.c',
    )
    # Open MPI can be built without Fortran.
    if option == 'mpich' or meson.get_compiler('c').has_header_symbol('mpif-c-constants-decl.h',
      'OMPI_IS_FORTRAN_BOTTOM', dependencies: mpi)
      sources += files('fortran/collectives.c', 'fortran/communicators.c',
        'fortran/datatype_arrays.c', 'fortran/requests.c')
    endif
    mpi_adapters += {option: {
      'mpi': mpi,
      'library': shared_library(names[1], sources,
        include_directories: root_include,
        dependencies: [libsumwire_dep, mpi, threads],
        install: true,
        install_dir: get_option('libdir') / 'sumwire',
        install_rpath: '$ORIGIN/..',
      ),
    }}
  endif
endforeach
