completions_dir = get_option('datadir') / 'bash-completion' / 'completions'
install_data('sumwire.bash', rename: 'sumwire', install_dir: completions_dir)
foreach program : ['sumwired', 'sumwire-perf']
  install_symlink(program, pointing_to: 'sumwire', install_dir: completions_dir)
endforeach

# Its configuration is not installed, since that would overwrite the administrator's.
configure_file(
  input: 'sumwired.service.in',
  output: 'sumwired.service',
  configuration: {
    'bindir': get_option('prefix') / get_option('bindir'),
    'sysconfdir': get_option('prefix') / get_option('sysconfdir'),
  },
  install_dir: 'lib' / 'systemd' / 'system',
)
