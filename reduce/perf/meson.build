# The parts that do not depend on how the collective is run.
perf_dep = declare_dependency(
  dependencies: [base_dep, wire_dep, jansson],
  link_with: static_library('perf',
    files(
      'file.c', 'moe.c', 'nccl_fixed.c', 'noise.c', 'options.c', 'pattern.c', 'report.c',
      'share.c', 'sweep.c', 'tensor.c', 'traffic.c',
    ),
    dependencies: [base_dep, wire_dep, jansson],
  ),
)

subdir('workload')

sumwire_perf_exe = executable('sumwire-perf',
  files('buffers.c', 'library.c', 'live_workload.c', 'main.c', 'measure.c', 'remote_calls.c'),
  dependencies: [workload_dep, libsumwire_dep],
  install: true,
  install_rpath: '$ORIGIN/..' / get_option('libdir'),
)
