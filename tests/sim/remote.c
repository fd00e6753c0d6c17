/* Messages and remote memory where the fault simulation does not go: strangers, stops and timeouts.
 */
#include "reduce/wire/peer.h"
#include "tests/sim/world.h"

#define WINDOW_BYTES (1 << 22)

struct operation {
	struct remote_call call;
	bool done;
	enum wire_fault fault;
};

static struct world world;
static struct job job;
static struct remote_window windows[3];
static uint64_t words[3], written[3];

static void read_nothing(struct remote_call *call UNUSED, uint64_t offset UNUSED, void *to,
			 size_t length)
{
	memset(to, 1, length);
}

static void count_written(struct remote_window *window, uint64_t offset UNUSED,
			  const void *from UNUSED, size_t length)
{
	written[window - windows] += length;
}

static void note_done(struct remote_call *call, enum wire_fault fault)
{
	struct operation *operation = CONTAINER_OF(call, struct operation, call);

	operation->done = true;
	operation->fault = fault;
}

static struct member *member_of(unsigned rank)
{
	return runner_rank_member(job.ranks[rank]);
}

static void submit(unsigned rank, struct operation *operation, struct remote_call call)
{
	*operation = (struct operation){.call = call};
	operation->call.read = read_nothing;
	operation->call.done = note_done;
	member_submit_remote(member_of(rank), &operation->call, world_now_ns(&world));
}

static void open_windows(void)
{
	job_join(&job);
	for (unsigned rank = 0; rank < ARRAY_SIZE(windows); rank++) {
		words[rank] = written[rank] = 0;
		windows[rank] = (struct remote_window){WINDOW_BYTES, (uint8_t *)&words[rank],
						       .write = count_written};
		assert_true(
			member_add_window(member_of(rank), &windows[rank], world_now_ns(&world)));
	}
}

static struct remote_call add_one(int rank)
{
	return (struct remote_call){REMOTE_FETCH_OP, rank, .type = ELEMENT_U64, .value = 1};
}

/* As if the process at rank 1's address had been replaced by one of another job. */
static void a_stranger_is_refused_and_touches_nothing(void **state UNUSED)
{
	struct wire_peer directory[3];
	struct operation add, put;

	job = trio_open(&world);
	job.config.shared_directory = directory;
	job_start_rank(&job, 0);
	job.config.shared_directory = NULL;
	open_windows();
	directory[1].nonce++;
	submit(0, &add, add_one(1));
	submit(0, &put, (struct remote_call){REMOTE_PUT, 1, .bytes = 100});
	world_run(&world, NS_PER_MS);
	assert_int_equal(add.fault, WIRE_FAULT_REFUSED);
	job_expect_fault(&job, 0, WIRE_FAULT_REFUSED, "has not joined its job");
	assert_int_equal(words[1] + written[1], 0);
	trio_close(&job);
}

static void a_removed_window_is_not_touched(void **state UNUSED)
{
	struct operation add, put, flush;

	job = trio_open(&world);
	open_windows();
	member_remove_window(member_of(1), &windows[1]);
	submit(0, &add, add_one(1));
	submit(0, &put, (struct remote_call){REMOTE_PUT, 1, .bytes = 100});
	submit(0, &flush, (struct remote_call){.kind = REMOTE_FLUSH});
	world_run(&world, NS_PER_MS);
	assert_int_equal(add.call.status, REMOTE_NO_WINDOW);
	assert_int_equal(flush.call.status, REMOTE_NO_WINDOW);
	assert_int_equal(flush.call.rank, 1);
	assert_int_equal(words[1] + written[1], 0);
	trio_close(&job);
}

static void a_stopped_target_holds_up_no_other(void **state UNUSED)
{
	struct operation put, other;

	world_open(&world,
		   &(struct world_config){.hosts = 3,
					  .link = {.rate_bps = 10000000000, .delay_ns = 5000}});
	job = trio_define(&world);
	open_windows();
	runner_rank_stop(job.ranks[1], world_now_ns(&world) + NS_PER_S);
	submit(0, &put, (struct remote_call){REMOTE_PUT, 1, .bytes = WINDOW_BYTES});
	world_run(&world, NS_PER_MS);
	submit(0, &other, (struct remote_call){REMOTE_PUT, 2, .bytes = WINDOW_BYTES});
	world_run(&world, 5 * NS_PER_MS); /* 3.6 ms at the links' rate */
	assert_int_equal(written[2], WINDOW_BYTES);
	assert_false(put.done);
	world_run(&world, 2 * NS_PER_S);
	assert_int_equal(written[1], WINDOW_BYTES);
	trio_close(&job);
}

static void a_receive_times_out_only_while_it_is_awaited(void **state UNUSED)
{
	struct operation receive;

	job = trio_open(&world);
	open_windows();
	submit(0, &receive, (struct remote_call){REMOTE_RECEIVE, 2, .tag = 5});
	world_run(&world, 3 * job.config.timeout_ns);
	member_await(member_of(0), &receive.call, world_now_ns(&world));
	world_run(&world, job.config.timeout_ns - NS_PER_MS);
	assert_false(receive.done);
	world_run(&world, 2 * NS_PER_MS);
	assert_int_equal(receive.fault, WIRE_FAULT_TIMEOUT);
	job_expect_fault(&job, 2, WIRE_FAULT_TIMEOUT, "rank 0's receive from rank 2 with tag 5");
	trio_close(&job);
}

static void messages_outlast_a_tree_that_is_lost_after_a_rank_has_left(void **state UNUSED)
{
	struct operation add;

	job = trio_open(&world);
	open_windows();
	member_close(member_of(2), world_now_ns(&world));
	world_run(&world, 3 * NS_PER_S);
	job_kill_rank(&job, 2);
	fabric_restart(runner_fabric(world.runner), SWITCH, world_now_ns(&world));
	world_run(&world, 2 * NS_PER_S);
	submit(0, &add, add_one(1));
	world_run(&world, NS_PER_S);
	assert_true(add.done && !add.fault && words[1] == 1);
	trio_close(&job);
}

static bool lose_long_data(void *context UNUSED, struct runner_rank *rank UNUSED,
			   enum runner_direction direction UNUSED, const void *datagram,
			   size_t length)
{
	return !wire_is_peer(datagram, length) || length < 1000;
}

static void a_path_that_loses_long_packets_is_named(void **state UNUSED)
{
	struct operation put, flush;

	job = trio_open(&world);
	open_windows();
	runner_rank_set_tap(job.ranks[1], lose_long_data, NULL);
	submit(0, &put, (struct remote_call){REMOTE_PUT, 1, .bytes = 1100});
	submit(0, &flush, (struct remote_call){.kind = REMOTE_FLUSH});
	job_expect_fault(&job, 0, WIRE_FAULT_TIMEOUT, "flush made no progress");
	job_expect_fault(&job, 0, WIRE_FAULT_TIMEOUT, "MTU");
	job_expect_fault(&job, 0, WIRE_FAULT_TIMEOUT, "rank 1");
	trio_close(&job);
}

static bool count_peer_datagrams(void *count, struct runner_rank *rank UNUSED,
				 enum runner_direction direction UNUSED, const void *datagram,
				 size_t length)
{
	*(unsigned *)count += wire_is_peer(datagram, length);
	return true;
}

static void an_idle_window_sends_nothing(void **state UNUSED)
{
	struct operation add;
	unsigned count = 0;

	job = trio_open(&world);
	open_windows();
	submit(0, &add, add_one(1));
	world_run(&world, NS_PER_MS);
	runner_rank_set_tap(job.ranks[0], count_peer_datagrams, &count);
	world_run(&world, 10 * NS_PER_S);
	assert_int_equal(words[1], 1);
	assert_int_equal(count, 0);
	trio_close(&job);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stranger_is_refused_and_touches_nothing),
		cmocka_unit_test(a_removed_window_is_not_touched),
		cmocka_unit_test(a_stopped_target_holds_up_no_other),
		cmocka_unit_test(a_receive_times_out_only_while_it_is_awaited),
		cmocka_unit_test(messages_outlast_a_tree_that_is_lost_after_a_rank_has_left),
		cmocka_unit_test(a_path_that_loses_long_packets_is_named),
		cmocka_unit_test(an_idle_window_sends_nothing),
	};

	return world_main(tests, argc, argv);
}
