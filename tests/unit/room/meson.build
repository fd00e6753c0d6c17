test('room', executable('test_room', 'test_room.c', dependencies: [sim_dep, cmocka]), suite: 'unit')
