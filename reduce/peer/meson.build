peer_sources = files(
  'alltoall.c', 'barrier.c', 'dispatch.c', 'inbox.c', 'inquiry.c', 'intake.c', 'outbox.c',
  'packet.c', 'parcel.c', 'peers.c', 'ring.c', 'route.c', 'swift.c',
)
peer_dep = declare_dependency(
  dependencies: [hop_dep, numeric_dep],
  link_with: static_library('peer', peer_sources, dependencies: base_dep),
)
