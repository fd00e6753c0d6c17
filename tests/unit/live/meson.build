test('offload',
  executable('test_offload', files('frames.c', 'test_offload.c'), dependencies: [live_dep, cmocka]),
  suite: 'unit',
)
