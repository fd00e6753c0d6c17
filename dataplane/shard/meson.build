shard_files = files('handoff.c', 'shard.c')
