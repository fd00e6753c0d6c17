world_dep = declare_dependency(
  dependencies: [virtual_dep, cmocka],
  link_with: static_library('world', files('round.c', 'world.c'),
    dependencies: [virtual_dep, cmocka],
  ),
)

sim_tests = {}
foreach name : ['bridge', 'chunks', 'exact', 'faults', 'joining', 'speed']
  sim_tests += {name: executable('sim-' + name, name + '.c', dependencies: world_dep)}
  test('sim-' + name, sim_tests[name], suite: 'sim', timeout: 600)
endforeach

# Each row takes one check out of a copy of the source, and names a test that must then fail.
mutant = find_program('mutant.sh')
engine = 'reduce/engine/gather.c'
mutants = [
  ['duplicate-check', engine, 's/if (lane->slots.sender->place..arrived)/if (0)/',
   'chunks', 'a_repeat_is_taken_once', 'wrong result'],
  ['duplicate-check-seeded', engine, 's/if (lane->slots.sender->place..arrived)/if (0)/',
   'exact', 'duplicating_links', 'FAILED'],
  ['window-check', engine, 's/if (chunk != lane->expected)/if (0)/',
   'exact', 'packets_held_for_many_windows', 'FAILED'],
  ['switch-epoch-check', 'dataplane/trees/trees.c', 's/% TREE_BUCKETS/% 1/; s/tree->layout->tree.epoch == epoch/1/',
   'chunks', 'a_chunk_of_an_earlier_run_is_refused', 'wrong result'],
  ['member-epoch-check', 'reduce/host/member.c', 's/message.epoch != member->session.epoch/0/',
   'chunks', 'a_result_of_an_earlier_run_is_ignored', 'wrong result'],
  ['stored-result', 'reduce/engine/answer.c', 's/lane->has_result = true;//',
   'exact', 'lossy_links', 'made no progress'],
  ['polling', 'reduce/hop/climb.c', 's/heap_deadline(&climb->held)/TIME_NEVER/',
   'chunks', 'a_lost_last_result_is_sent_again', 'made no progress'],
  ['kept-input', 'reduce/host/lanes.c', 's/read_part(part, kept_input(lanes, lane));//',
   'joining', 'ranks_that_have_returned_repeat_their_last_chunks', 'wrong result'],
  ['ticket', 'control/manager/joining.c', 's/control->ticket == job->ticket/control->ticket/',
   'joining', 'a_join_of_an_earlier_run_gets_no_seat', 'FAILED'],
  ['highest-attempt', 'control/manager/joining.c',
   's/control.attempt < seat->attempt/control.attempt < 0/; s/attempt > seat->/attempt != seat->/',
   'joining', 'old_joins_do_not_disturb_a_tree', 'FAILED'],
  ['spent-attempt', 'control/manager/forming.c', 's/seat->spent_attempt = seat->attempt;//',
   'joining', 'an_attempt_serves_one_tree', 'FAILED'],
  ['attempt-echo', 'reduce/host/session.c', 's/control->attempt != session->attempt/0/',
   'joining', 'a_welcome_to_an_earlier_attempt_is_ignored', 'a chunk that this rank lacks'],
]
foreach row : mutants
  source = custom_target(
    input: meson.project_source_root() / row[1],
    output: 'without-' + row[0] + '.c',
    command: ['sed', row[2], '@INPUT@'],
    capture: true,
    build_by_default: false,
  )
  program = executable('without-' + row[0], source,
    objects: sim_tests[row[3]].extract_all_objects(recursive: false),
    c_args: '-w',
    dependencies: world_dep,
    build_by_default: false,
  )
  test('without-' + row[0], mutant, args: [program, row[4], row[5]],
    suite: 'sim',
    timeout: 120,
  )
endforeach

subdir('fabric')
subdir('mcast')
subdir('peer')
subdir('watch')
