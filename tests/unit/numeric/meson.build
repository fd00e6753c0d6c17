emulated_avx512 = []
if host_machine.cpu_family() == 'x86_64' and cmocka.found()
  if cc.has_header('simde/x86/avx512.h')
    # The product's own source, with emulated/immintrin.h in place of the compiler's. Inlined
    # for every type, vectors wider than the CPU's would take minutes to compile.
    emulated_avx512 = declare_dependency(
      compile_args: '-DEMULATE_AVX512',
      link_with: static_library('emulated-avx512',
        meson.project_source_root() / 'reduce/numeric/kernel/avx512.c',
        c_args: ['-Dfold_avx512=emulated_avx512', '-Dalways_inline=unused', '-Wno-psabi'],
        override_options: ['optimization=1', 'debug=false'],
        include_directories: 'emulated',
        dependencies: numeric_dep,
      ),
    )
  else
    warning('The AVX-512 fold is tested only if this CPU has it; install libsimde-dev to emulate it.')
  endif
endif

numeric_harness = static_library('numeric-harness', 'harness.c', 'model.c',
  dependencies: [numeric_dep, emulated_avx512, cmocka],
)

foreach name : ['element', 'fold', 'vectors']
  test('numeric-' + name,
    executable('test-' + name, 'test_' + name + '.c',
      c_args: '-DVECTORS_DIR="@0@"'.format(meson.project_source_root() / 'tests/vectors'),
      link_with: numeric_harness,
      dependencies: [numeric_dep, cmocka],
    ),
    suite: 'unit',
    timeout: 300,
  )
endforeach
