smartcols = dependency('smartcols', include_type: 'system')

cli_needs = [lab_dep, rpc_dep, topology_dep, smartcols]
cli_dep = declare_dependency(
  dependencies: cli_needs,
  link_with: static_library('cli',
    files(
      'command.c', 'help.c', 'parse.c', 'table.c',
      'fdb.c', 'lab.c', 'link.c', 'port.c', 'status.c', 'tree.c',
    ),
    dependencies: cli_needs,
  ),
)

sumwire_exe = executable('sumwire', 'main.c', dependencies: cli_dep, install: true)
