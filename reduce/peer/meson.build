peer_dep = declare_dependency(
  dependencies: hop_dep,
  link_with: static_library('peer', files('peers.c'), dependencies: base_dep),
)
