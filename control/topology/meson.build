subdir('presets')

# Relative, so that an installed tree can be moved.
to_datadir = []
foreach name, dir : {'BINDIR': get_option('bindir'), 'OFFLINE': get_option('libexecdir') / 'sumwire'}
  path = run_command('realpath', '-ms', '--relative-to=' + get_option('prefix') / dir,
    get_option('prefix') / get_option('datadir'), check: true).stdout().strip()
  to_datadir += '-D@0@_TO_DATADIR="@1@"'.format(name, path)
endforeach

topology_deps = [base_dep, jansson, pcap_dep, yaml_dep]
topology_dep = declare_dependency(
  dependencies: topology_deps,
  link_with: static_library('topology',
    files(
      'build.c', 'calibration.c', 'check.c', 'diff.c', 'domains.c', 'fields.c', 'fingerprint.c',
      'group.c', 'json.c', 'link.c', 'link_ranges.c', 'load.c', 'node.c', 'options.c', 'patch.c',
      'port.c', 'preset.c', 'preset_file.c', 'qos.c', 'reach.c', 'rtt.c', 'script.c', 'settings.c',
      'tenant.c', 'topology.c', 'vlan.c', 'write.c',
      'items/address.c', 'items/kind.c', 'items/kinds.c', 'items/member.c', 'items/neighbour.c',
      'items/port.c', 'items/route.c', 'items/rule.c', 'items/tree.c', 'items/vlan.c',
      'yaml/calibration.c', 'yaml/daemons.c', 'yaml/file.c', 'yaml/groups.c', 'yaml/items.c',
      'yaml/links.c', 'yaml/nodes.c', 'yaml/reader.c', 'yaml/settings.c',
    ),
    c_args: to_datadir,
    dependencies: topology_deps,
  ),
)
