mcast_files = files(
  'groups.c', 'narrow.c', 'query.c', 'read.c', 'segment.c', 'snoop.c', 'table.c', 'write.c',
)
