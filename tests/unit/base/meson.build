test('units', executable('test-units', 'test_units.c', dependencies: [base_dep, cmocka]), suite: 'unit')
