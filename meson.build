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
dpdk = dependency('libdpdk', version: '>=22.11', include_type: 'system')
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
if get_option('tests')
  subdir('tests')
endif
