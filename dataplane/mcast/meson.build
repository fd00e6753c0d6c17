mcast_files = files('groups.c')
