watch_files = files('watch.c', 'watcher.c')
