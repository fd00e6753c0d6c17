# Apart from the library, so that tests can reach what it hides.
netdev_dep = declare_dependency(
  dependencies: [base_dep, wire_dep],
  link_with: static_library('netdev',
    files(
      'descriptor.c', 'netdev/environment.c', 'netdev/udp.c', 'netdev/vhost.c',
      'netdev/vhost_link.c', 'netdev/vhost_user.c',
    ),
    dependencies: [base_dep, wire_dep],
  ),
)

libsumwire = shared_library('sumwire',
  files('call.c', 'collectives.c', 'comm.c', 'messages.c', 'one_sided.c', 'remote_request.c',
    'request.c', 'result.c', 'service.c', 'stream.c', 'sumwire.c', 'window.c'),
  dependencies: [netdev_dep, member_dep, numeric_dep, threads],
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'sumwire.map',
  link_depends: 'sumwire.map',
  version: meson.project_version(),
  soversion: 0,
  install: true,
)
libsumwire_dep = declare_dependency(
  link_with: libsumwire,
  include_directories: include_directories('include'),
)

install_headers('include/sumwire.h')
import('pkgconfig').generate(
  name: 'sumwire',
  description: 'Collectives that a Sumwire switch computes',
  libraries: libsumwire,
  version: meson.project_version(),
)
