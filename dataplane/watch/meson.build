watch_files = files()
