pcap_needs = [threads, wire_dep, yaml_dep, dependency('libpcap'), dependency('zlib')]
pcap_dep = declare_dependency(
  dependencies: pcap_needs,
  link_with: static_library('pcap',
    files(
      'buffer_ring.c', 'describe.c', 'difference.c', 'dump.c', 'fields.c', 'filter.c',
      'fragments.c', 'identity.c', 'linktype.c', 'prefetch.c', 'read_pcap.c', 'read_pcapng.c',
      'reader.c', 'reader_state.c', 'recorder.c', 'source.c', 'spool.c', 'tolerance.c',
      'traces.c', 'writer.c',
    ),
    dependencies: pcap_needs,
  ),
)
