cmocka = dependency('cmocka', required: false, disabler: true)

test('layers', find_program('python3'), args: files('layers.py'), suite: 'unit')

subdir('unit')
subdir('sim')
subdir('sim/trees')
subdir('lab')
subdir('compat')
subdir('fuzz')
subdir('bench')
subdir('nics')
