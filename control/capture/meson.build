capture_needs = [base_dep, wire_dep, dependency('libpcap'), dependency('zlib')]
capture_dep = declare_dependency(
  dependencies: capture_needs,
  link_with: static_library('capture',
    files(
      'blocks.c', 'classic.c', 'difference.c', 'fields.c', 'filter.c', 'link.c', 'reader.c',
      'source.c', 'writer.c',
    ),
    dependencies: capture_needs,
  ),
)
