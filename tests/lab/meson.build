python = find_program('/usr/bin/python3', required: false, disabler: true)

lab_programs = [sumwire_exe, sumwired_exe, sumwire_offline_exe, sumwire_perf_exe, example_tickets]
lab_env = {
  'PYTHONDONTWRITEBYTECODE': '1',
  'TEST_SUMWIRE': sumwire_exe.full_path(),
  'TEST_SUMWIRED': sumwired_exe.full_path(),
  'TEST_SUMWIRE_OFFLINE': sumwire_offline_exe.full_path(),
  'TEST_SUMWIRE_PERF': sumwire_perf_exe.full_path(),
}

lab_programs += executable('library', 'library.c', 'library_collectives.c',
  'library_messages.c', 'library_windows.c',
  dependencies: [base_dep, libsumwire_dep, threads])
lab_env += {
  'TEST_LIBRARY': lab_programs[-1].full_path(),
  'TEST_TICKETS': example_tickets.full_path(),
  'TEST_LIBSUMWIRE': libsumwire.full_path(),
  'TEST_SANITIZE': get_option('b_sanitize'),
}

subdir('mpi')

# A new file needs `meson setup --reconfigure`.
lab_files = run_command('find', meson.current_source_dir(), '-name', 'test_*.py', '-printf', '%P\n',
  check: true)
foreach file : lab_files.stdout().split()
  test(file.substring(5, -3), python,
    args: ['-m', 'pytest', '-q', '-ra', '-p', 'no:cacheprovider', files(file)],
    env: lab_env,
    depends: lab_programs + man_pages,
    suite: 'lab',
    priority: 1, # they wait the most, so the others fill in at the end
    timeout: 600,
  )
endforeach
