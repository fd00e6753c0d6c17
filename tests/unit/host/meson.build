test('host_open',
  executable('test_open', 'test_open.c', dependencies: [libsumwire_dep, cmocka]),
  suite: 'unit',
)
test('host_vhost',
  executable('test_vhost', 'test_vhost.c', dependencies: [attachment_dep, threads, cmocka]),
  suite: 'unit',
)
