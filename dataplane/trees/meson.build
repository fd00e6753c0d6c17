trees_files = files('receive.c', 'tree.c', 'trees.c')
