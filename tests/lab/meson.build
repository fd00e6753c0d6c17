python = find_program('/usr/bin/python3', required: false, disabler: true)

lab_programs = []
lab_env = environment({'PYTHONDONTWRITEBYTECODE': '1'})
foreach name : ['sumwire', 'sumwired', 'sumwire_perf']
  if is_variable(name + '_exe')
    lab_programs += get_variable(name + '_exe')
    lab_env.set('TEST_' + name.to_upper(), lab_programs[-1].full_path())
  endif
endforeach

# A new file needs `meson setup --reconfigure`.
lab_files = run_command('find', meson.current_source_dir(), '-name', 'test_*.py', '-printf', '%P\n',
  check: true)
foreach file : lab_files.stdout().split()
  test(file.substring(5, -3), python,
    args: ['-m', 'pytest', '-q', '-ra', '-p', 'no:cacheprovider', files(file)],
    env: lab_env,
    depends: lab_programs,
    suite: 'lab',
    timeout: 600,
  )
endforeach
