mcast_frames_dep = declare_dependency(
  link_with: static_library('mcast_frames', 'frames.c', dependencies: [base_dep, dpdk]),
)

test('mcast-packet',
  executable('test_mcast_packet', 'test_packet.c',
    dependencies: [dataplane_dep, mcast_frames_dep, cmocka],
  ),
  suite: 'unit',
)
