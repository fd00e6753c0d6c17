# Copied, so that the programs find them in the build tree too.
foreach name : ['eth-x', 'gaudi3', 'maia100', 'nvl576', 'nvl72', 'superpod']
  configure_file(input: name + '.yaml', output: name + '.yaml', copy: true,
    install_dir: get_option('datadir') / 'sumwire' / 'presets',
  )
endforeach
