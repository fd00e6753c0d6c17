bench_fold_exe = executable('bench-fold', 'fold.c', dependencies: [numeric_dep, jansson])
