smartcols = dependency('smartcols', include_type: 'system')

cli_needs = [pcap_dep, draw_dep, lab_dep, metrics_dep, places_dep, rpc_dep, libm, smartcols, threads]
cli_dep = declare_dependency(
  dependencies: cli_needs,
  link_with: static_library('cli',
    files(
      'command.c', 'command_table.c', 'complete.c', 'help.c', 'parse.c', 'script.c', 'table.c',
      'tree_drawing.c', 'capture/client.c', 'capture/interrupt.c', 'commands/capture.c',
      'commands/config.c', 'commands/lab.c', 'commands/log.c', 'commands/replay.c',
      'commands/sim.c', 'commands/top.c', 'commands/topo.c', 'fabric/fdb.c', 'fabric/link.c',
      'fabric/mcast.c', 'fabric/patch.c', 'fabric/port.c',
      'fabric/qos.c', 'fabric/route.c', 'fabric/rule.c',
      'fabric/status.c', 'fabric/switch.c', 'fabric/tree.c', 'fabric/vlan.c', 'top/poller.c',
      'top/sample.c', 'top/screen.c', 'top/slowest.c', 'top/view.c',
    ),
    dependencies: cli_needs,
  ),
)

sumwire_exe = executable('sumwire', 'main.c', dependencies: cli_dep, install: true)
manual_exe = executable('manual', 'manual.c', dependencies: cli_dep)

completions_dir = get_option('datadir') / 'bash-completion' / 'completions'
install_data('sumwire.bash', rename: 'sumwire', install_dir: completions_dir)
foreach program : ['sumwired', 'sumwire-perf']
  install_symlink(program, pointing_to: 'sumwire', install_dir: completions_dir)
endforeach
