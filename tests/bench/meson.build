bench_fold_exe = executable('bench-fold', 'fold.c', dependencies: [numeric_dep, jansson])
if 'openmpi' in mpi_adapters
  executable('bench-mpi', 'allreduce_mpi.c', dependencies: mpi_adapters['openmpi']['mpi'])
  executable('bench-pingpong-mpi', 'pingpong.c',
    c_args: '-DON_MPI',
    dependencies: [base_dep, mpi_adapters['openmpi']['mpi']],
  )
endif
executable('bench-pingpong', 'pingpong.c', dependencies: [base_dep, libsumwire_dep])
executable('bench-many-trees', 'many_trees.c', dependencies: [base_dep, libsumwire_dep])
