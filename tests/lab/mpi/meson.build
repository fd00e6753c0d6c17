foreach name, adapter : mpi_adapters
  lab_programs += adapter['library']
  large_forms = name != 'mpich' ? [] : static_library(name + '-large-forms', 'forms.c',
    c_args: '-DLARGE', include_directories: root_include, dependencies: adapter['mpi'])
  lab_programs += executable(name + '-ranks', 'blocking.c', 'callbacks.c', 'forms.c', 'integers.c',
    'nonblocking.c', 'parts.c', 'persistent.c', 'ranks.c', 'windows.c', link_with: large_forms,
    include_directories: root_include, dependencies: [adapter['mpi'], threads])
  lab_env += {
    'TEST_@0@_ADAPTER'.format(name.to_upper()): adapter['library'].full_path(),
    'TEST_@0@_RANKS'.format(name.to_upper()): lab_programs[-1].full_path(),
  }

  mpifort = find_program('mpifort.' + name, required: false)
  if not mpifort.found() or not find_program('gfortran', required: false).found()
    continue
  endif
  from_fortran = static_library(name + '-from-fortran', 'from_fortran.c',
    dependencies: adapter['mpi'], override_options: 'b_sanitize=none')
  defines = []
  if name == 'openmpi' and adapter['mpi'].version().version_compare('<5')
    defines += '-DPERSISTENT_IS_EXTENSION'
  endif
  foreach binding : ['MPIFH', 'USEMPI', 'F08']
    lab_programs += custom_target(input: ['ranks.F90', from_fortran],
      output: '@0@-ranks-@1@'.format(name, binding.to_lower()),
      # Without interfaces, gfortran objects to buffers of different types.
      command: [mpifort, '-D' + binding, defines, '-ffree-line-length-none',
        '-fallow-argument-mismatch', '-w', '@INPUT@', '-o', '@OUTPUT@'])
    lab_env += {'TEST_@0@_@1@'.format(name.to_upper(), binding): lab_programs[-1].full_path()}
  endforeach
endforeach
