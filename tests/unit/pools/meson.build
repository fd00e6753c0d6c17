test('pools',
  executable('test_pools', 'test_pools.c', dependencies: [fabric_dep, dpdk, cmocka, threads]),
  suite: 'unit',
)
