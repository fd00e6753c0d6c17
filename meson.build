project('sumwire', 'c',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DSUMWIRE_VERSION="@0@"'.format(meson.project_version()),
  '-fvisibility=hidden',
  # A fused multiply-add rounds differently, and results must not depend on the CPU.
  '-ffp-contract=off',
  '-Wshadow', '-Wformat=2', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wundef', '-Wvla',
  '-Wwrite-strings',
  language: 'c',
)

root_include = include_directories('.')
dpdk = declare_dependency(
  dependencies: dependency('libdpdk', version: '>=22.11', include_type: 'system'),
  # Included after base/clock.h, it would silently redefine NS_PER_S as an int.
  compile_args: ['-include', 'rte_cycles.h'],
)
dpdk_pch = meson.project_source_root() / 'dataplane/pch/dpdk.h'
jansson = dependency('jansson')
libevent = dependency('libevent_core')
libm = cc.find_library('m')
threads = dependency('threads')

# Each folder may use only those before it.
subdir('base')
subdir('reduce')
subdir('dataplane')
subdir('control')
subdir('switch')
subdir('wireshark')
subdir('docs/man')

doc_dir = get_option('datadir') / 'doc' / 'sumwire'
install_subdir('docs', install_dir: doc_dir, strip_directory: true, exclude_directories: 'man')
install_subdir('examples', install_dir: doc_dir, exclude_directories: 'torch/__pycache__')
# For pip, since only the user knows which Python has PyTorch.
install_subdir('reduce/adapters/torch',
  install_dir: get_option('datadir') / 'sumwire',
  exclude_directories: 'sumwire_torch/__pycache__',
  exclude_files: '.gitignore',
)

if get_option('tests')
  executable('example-allreduce', 'examples/allreduce.c', dependencies: libsumwire_dep)
  example_tickets = executable('example-tickets', 'examples/tickets.c', dependencies: libsumwire_dep)
  subdir('tests')
endif
