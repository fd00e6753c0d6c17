trees_files = files('trees.c')
