bench_fold_exe = executable('bench-fold', 'fold.c', dependencies: [numeric_dep, jansson])
if 'openmpi' in mpi_adapters
  executable('bench-mpi', 'allreduce_mpi.c', dependencies: mpi_adapters['openmpi']['mpi'])
endif
executable('bench-many-trees', 'many_trees.c', dependencies: [base_dep, libsumwire_dep])
