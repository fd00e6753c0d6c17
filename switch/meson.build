# Each folder may use only those before it.
subdir('dpdk')
subdir('fabric')
subdir('capture')
subdir('workers')
subdir('ports')
subdir('running')
subdir('runtime')
subdir('rpc')
subdir('state')
subdir('cluster')
subdir('offline')

sumwired_exe = executable('sumwired', files('arguments.c', 'main.c'),
  dependencies: [cluster_dep, metrics_dep, watch_dep],
  install: true,
)

# The unit's configuration is not installed, since that would overwrite the administrator's.
configure_file(
  input: 'sumwired.service.in',
  output: 'sumwired.service',
  configuration: {
    'bindir': get_option('prefix') / get_option('bindir'),
    'sysconfdir': get_option('prefix') / get_option('sysconfdir'),
  },
  install_dir: 'lib' / 'systemd' / 'system',
)
