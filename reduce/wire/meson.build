wire_dep = declare_dependency(
  dependencies: numeric_dep,
  link_with: static_library('wire',
    files(
      'algorithm.c', 'decode.c', 'encode.c', 'endpoint.c', 'fold_order.c', 'frame.c', 'peer.c',
      'places.c', 'remote.c', 'stripes.c',
    ),
    dependencies: base_dep,
  ),
)
