test('offload',
  executable('test_offload', files('frames.c', 'test_offload.c'), dependencies: [ports_dep, cmocka]),
  suite: 'unit',
)

test('ethdev',
  executable('test_ethdev', files('frames.c', 'test_ethdev.c'),
    dependencies: [ports_dep, cmocka],
    link_args: '-Wl,--wrap=access_port_count_unsent',
  ),
  suite: 'unit',
)
