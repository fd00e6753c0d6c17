base_dep = declare_dependency(
  include_directories: root_include,
  dependencies: libm,
  link_with: static_library('base',
    files(
      'address.c', 'countdown.c', 'error.c', 'fileset.c', 'heap.c', 'ip.c', 'name.c',
      'outfile.c', 'range.c', 'text.c', 'timer_wheel.c', 'units.c', 'net/arp.c', 'net/parse.c',
    ),
    include_directories: root_include,
  ),
)

subdir('yaml')
