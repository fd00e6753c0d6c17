world_dep = declare_dependency(
  dependencies: [runner_dep, cmocka],
  link_with: static_library('world', files('round.c', 'world.c'),
    dependencies: [runner_dep, cmocka],
  ),
)

sim_tests = {}
foreach name : ['bridge', 'chunks', 'exact', 'faults', 'joining', 'paths', 'remote', 'speed',
                'stops']
  sim_tests += {name: executable('sim-' + name, name + '.c', dependencies: world_dep)}
  test('sim-' + name, sim_tests[name], suite: 'sim', timeout: 600)
endforeach
subdir('chaos')

# Each row takes one check out of a copy of the source, and names a test, or a range of seeds,
# that must then fail.
mutant = find_program('mutant.sh')
engine = 'reduce/engine/from_child.c'
requests = 'control/manager/requests.c'
session = 'reduce/rank/session.c'
peer_rx = 'reduce/transport/peer/rx.c'
remote_input = 'reduce/remote/input.c'
mutants = [
  ['duplicate-check', engine, 's/if (lane->slots.sender->place..arrived)/if (0)/',
   'chunks', 'a_repeat_is_taken_once', 'wrong result'],
  ['duplicate-check-seeded', engine, 's/if (lane->slots.sender->place..arrived)/if (0)/',
   'exact', 'duplicating_links', 'FAILED'],
  ['window-check', engine, 's/if (chunk != lane->expected)/if (0)/',
   'exact', 'packets_held_for_many_windows', 'FAILED'],
  ['switch-epoch-check', 'dataplane/aggregate/trees.c', 's/% TREE_BUCKETS/% 1/; s/tree->layout->tree.epoch == epoch/1/',
   'chunks', 'a_chunk_of_an_earlier_run_is_refused', 'wrong result'],
  ['member-epoch-check', 'reduce/rank/calls.c', 's/message->epoch == calls->session->epoch/1/',
   'chunks', 'a_result_of_an_earlier_run_is_ignored', 'wrong result'],
  ['stored-result', 'reduce/engine/to_child.c', 's/lane->has_result = true;//',
   'exact', 'lossy_links', 'made no progress'],
  ['polling', 'reduce/transport/hop/uplink.c', 's/poll_deadline(uplink) > now_ns/1/; s/poll_ns = poll_deadline(uplink)/poll_ns = TIME_NEVER/',
   'chunks', 'a_lost_last_result_is_sent_again', 'made no progress'],
  ['kept-input', 'reduce/algorithms/lanes.c', 's/read_input(place, kept_input(lanes, lane));//',
   'joining', 'ranks_that_have_returned_repeat_their_last_chunks', 'wrong result'],
  ['kept-input-seeded', 'reduce/algorithms/lanes.c', 's/read_input(place, kept_input(lanes, lane));//',
   'chaos', '1 2000', 'wrong result'],
  ['ticket', requests, 's/control->ticket == job->ticket/control->ticket/',
   'joining', 'a_join_of_an_earlier_run_is_not_admitted', 'FAILED'],
  ['highest-attempt', requests,
   's/control.attempt < member->attempt/control.attempt < 0/; s/attempt > member->/attempt != member->/',
   'joining', 'old_joins_do_not_disturb_a_tree', 'FAILED'],
  ['used-attempt', 'control/manager/forming.c', 's/member->used_attempt = member->attempt;//',
   'joining', 'an_attempt_serves_one_tree', 'FAILED'],
  ['attempt-echo', session, 's/control->attempt != session->attempt/0/',
   'joining', 'a_welcome_to_an_earlier_attempt_is_ignored', 'a chunk that this rank lacks'],
  ['dropping-an-orphan', 'dataplane/aggregate/receive.c', 's/trees_remove(node, message->epoch);//',
   'joining', 'leaves_drop_a_tree_that_their_spine_has_lost', 'made no progress'],
  ['partial-as-result', 'reduce/engine/from_parent.c', 's/wire_kind_copies(down->collective.kind)/0/',
   'chaos', '1 2000', 'without cause'],
  ['lasting-result', engine, 's/lane->descriptor = .descriptor;/& lane->has_result = false;/',
   'chunks', 'a_stored_result_outlasts_any_wait', 'made no progress'],
  ['job-id', requests, 's/job->id != control->job/0/',
   'faults', 'a_second_job_cannot_have_the_name', 'claimed twice'],
  ['attempt-after-ticket', session, '/case WIRE_TICKET/,/return/s/start_attempt(.*//',
   'joining', 'an_attempt_serves_one_tree', 'FAILED'],
  ['nonce-echo', session, 's/control->nonce != session->config.nonce/0/',
   'joining', 'a_welcome_is_taken_once_and_in_its_own_run', 'FAILED'],
  ['welcome-once', session, 's/if (session->phase == SESSION_JOINING)/if (session->phase <= SESSION_JOINED)/',
   'joining', 'a_welcome_is_taken_once_and_in_its_own_run', 'a chunk that this rank lacks'],
  # A member's epoch is current whenever its job runs, so the two guards go together.
  ['rejoin-for-a-renewal', requests, 's/job->phase != JOB_RUNNING || request->message.epoch != job->epoch/0/',
   'joining', 'an_idle_rank_learns_from_its_lease_that_it_must_rejoin', 'rank 0 has not joined'],
  ['rejoin-for-a-non-member', requests, '/^static void handle_non_member/,$s/WIRE_REJOIN/WIRE_WAIT/',
   'joining', 'ranks_that_have_returned_repeat_their_last_chunks', 'not joined'],
  ['standing-still', 'reduce/rank/calls.c', 's/session->phase == SESSION_JOINED/calls->tree.lanes.count/',
   'joining', 'a_rank_stands_still_while_it_rejoins', 'a chunk that this rank lacks'],
  ['fixed-lanes', 'control/manager/forming.c', 's/rejoining->positions->lanes > job->plan.lanes/0/',
   'joining', 'lanes_and_mtu_outlast_the_manager', 'other lanes'],
  ['fixed-mtu', session, 's/session->epoch ? session->mtu : config->mtu/config->mtu/',
   'joining', 'lanes_and_mtu_outlast_the_manager', 'another MTU'],
  ['closing-flag', session, 's/WIRE_FLAG_CLOSING/0/; s/WIRE_FLAG_DONE/0/',
   'joining', 'closing_ends_as_soon_as_all_ranks_close', 'FAILED'],
  ['fold-order', 'control/trees/fold_order.c', 's/!plan_is_deep(plan)/1/',
   'chaos', '1 2000', 'wrong result'],
  ['kept-input-in-a-takeover', 'reduce/algorithms/takeover.c', 's/if (all_have(remainder->lanes, extent.chunk))/if (extent.chunk < extent.lane->next)/',
   'chaos', '1 4000', 'wrong result'],
  ['waiting-for-a-silent-rank', 'control/manager/liveness.c', 's/return !member->timeout_ns/return 1/',
   'chaos', '1 2000', 'without cause'],
  ['staying-while-needed', 'control/manager/notify.c', 's/= WIRE_FLAG_NEEDED/= 0/',
   'stops', 'a_closing_rank_stays_for_one_that_is_behind', 'had closed'],
  ['own-clock', 'reduce/rank/member.c', 's/run_clock_read(&member->clock, now_ns)/now_ns/',
   'chaos', '1 2000', 'without cause'],
  ['staying-on', session, 's/now_ns + MIN(SESSION_CLOSE_NS/now_ns + MIN(0/',
   'joining', 'ranks_that_have_returned_repeat_their_last_chunks', 'not joined'],
  ['group-order', 'reduce/algorithms/lanes.c', '/^static void offer_next/,/^}/{s/if (lane->next < .*/{/; s/return;//}',
   'paths', 'groups_of_lanes_resume_where_every_rank_can', 'a chunk that this rank lacks'],
  ['input-of-a-new-lane', 'reduce/algorithms/lanes.c', 's/lane_read_kept(old, .*//',
   'paths', 'a_tree_gains_lanes_when_its_path_grows', 'wrong result'],
  ['path-version', session, 's/version->started++ >= version->first_call/version->started++ + 1/',
   'paths', 'ranks_plan_a_call_by_the_same_path', 'FAILED'],
  ['remote-duplicate-check', peer_rx, 's/if (!rx_state_lacks(&connection->rx, data->number))/if (!data->payload_bytes)/',
   'chaos', '1 2000', 'without cause'],
  # Opcode 1 is ACCUMULATE, which has no answer that could show a repeat.
  ['accumulate-once', peer_rx, 's/if (!rx_state_lacks(&connection->rx, data->number)/& * (data->channel != 2 || *data->tag.bytes != 1)/',
   'chaos', '1 2000', 'accumulates have not each happened once'],
  ['signal-order', remote_input, 's/remote_is_ordered(packet.opcode)/& * (packet.opcode != REMOTE_OP_SIGNAL_ADD)/',
   'chaos', '1 2000', 'a signal has come before its data'],
  ['flush-order', remote_input, 's/remote_is_ordered(packet.opcode)/& * (packet.opcode != REMOTE_OP_FLUSH)/',
   'chaos', '1 2000', 'a flush is done before a put'],
  ['message-order', remote_input, 's/remote_is_ordered(packet.opcode)/& * (packet.opcode != REMOTE_OP_EAGER)/',
   'chaos', '1 2000', 'another message than the next'],
  ['multimem-order', remote_input, 's/remote_is_ordered(packet.opcode)/& * (packet.opcode != REMOTE_OP_MULTISTORE)/',
   'chaos', '1 2000', 'a multimem operation failed'],
  ['window-bounds', 'reduce/remote/window.c', 's/range.bytes > window->bytes - range.offset/0/',
   'chaos', '1 2000', 'is not refused'],
  ['remote-nonce', 'reduce/rank/member.c', 's/packet->nonce == config->nonce &&//',
   'remote', 'a_stranger_is_refused_and_touches_nothing', 'FAILED'],
  ['tail-probe-on-time', 'reduce/transport/sender.c', 's/sender->rtt.pause_ns + 2/NS_PER_MS/',
   'speed', 'short_allreduces_are_repaired_quickly', 'not within the range'],
]
foreach row : get_option('mutants') ? mutants : []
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
    dependencies: row[3] == 'chaos' ? chaos_dep : world_dep,
    build_by_default: false,
  )
  test('without-' + row[0], mutant, args: [program, row[5], row[4].split()],
    suite: 'sim',
    timeout: 120,
  )
endforeach

subdir('fabric')
subdir('routing')
subdir('mcast')
subdir('peer')
subdir('watch')
