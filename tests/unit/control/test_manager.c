/* The manager at the limits of its tables, and its log. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "control/manager/manager.h"
#include "control/manager/reserve.h"
#include "control/topology/load.h"

#define LIMIT 1024 /* of jobs, and of created trees (docs/protocol.md) */

struct fixture {
	struct topology *topology;
	struct manager *manager;
	uint64_t now_ns, tickets_drawn;
	uint64_t tickets[3 * LIMIT]; /* by job */
	struct wire_message answer;  /* the last */
	char log[1024];              /* as much as fits */
};

static void take_command(void *context, struct node_command *command)
{
	struct fixture *f = context;

	if (command->kind == COMMAND_SEND)
		assert_int_equal(
			wire_decode(command->datagram.bytes, command->datagram.length, &f->answer),
			WIRE_VALID);
	free(command);
}

static uint64_t draw_ticket(void *context, const char *name UNUSED, uint64_t job UNUSED)
{
	return ((struct fixture *)context)->tickets_drawn += 2;
}

static void take_line(void *context, enum log_kind kind, const char *subject, const char *text)
{
	struct fixture *f = context;
	size_t length = strlen(f->log);

	text_format(f->log + length, sizeof(f->log) - length, "%s|%s|%s\n", log_kind_name(kind),
		    subject, text);
}

static int set_up(void **state)
{
	struct fixture *f = *state = calloc(1, sizeof(*f));
	struct error err;

	f->topology = topology_load("star:hosts=2", NULL, &err);
	f->manager = manager_create(
		f->topology, &(struct manager_io){take_command, draw_ticket, f, 0, take_line},
		&err);
	return !f->manager;
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	manager_destroy(f->manager);
	topology_free(f->topology);
	free(f);
	return 0;
}

/* From one of the job's two ranks, with the last ticket. Returns the type of the answer. */
static enum wire_type ask(struct fixture *f, enum wire_type type, unsigned job, uint16_t rank)
{
	uint32_t ip = f->topology->nodes[1 + rank].ip;
	struct node_event event = {
		EVENT_DATAGRAM,
		.from = {1 + rank, 0, .endpoint = {ip, 5000, 0, mac_from_ipv4(ip)}}};
	struct wire_message message;

	wire_start(&message, type, 0, rank);
	message.control = (struct wire_control){.job = 1 + job,
						.nonce = 1 + rank,
						.ticket = f->tickets[job],
						.attempt = 1,
						.rank = rank,
						.size = 2,
						.mtu = WIRE_MTU_DEFAULT};
	snprintf(message.control.name, sizeof(message.control.name), "job%u", job);
	snprintf(event.datagram.host, sizeof(event.datagram.host), "h%u", 1 + rank);
	event.datagram.length = wire_encode(event.datagram.bytes, &message);
	f->answer.type = 0;
	manager_handle_event(f->manager, &event, ++f->now_ns);
	if (f->answer.type == WIRE_TICKET)
		f->tickets[job] = f->answer.control.ticket;
	return f->answer.type;
}

/* Rank 0 joins, and waits for rank 1. */
static void start(struct fixture *f, unsigned job)
{
	assert_int_equal(ask(f, WIRE_JOIN, job, 0), WIRE_TICKET);
	assert_int_equal(ask(f, WIRE_JOIN, job, 0), WIRE_WAIT);
}

static void give_up(struct fixture *f, unsigned job)
{
	assert_int_equal(ask(f, WIRE_LEAVE, job, 0), WIRE_CLOSED);
}

static void one_job_too_many_is_told_the_limit(void **state)
{
	struct fixture *f = *state;

	for (unsigned job = 0; job < LIMIT; job++)
		start(f, job);
	assert_int_equal(ask(f, WIRE_JOIN, LIMIT, 0), WIRE_FAULT);
	assert_int_equal(f->answer.control.fault, WIRE_FAULT_REFUSED);
	assert_non_null(strstr(f->answer.control.text, "limit of 1024 jobs"));
	give_up(f, 7);
	start(f, LIMIT);
}

static void ended_jobs_give_way_to_new_ones(void **state)
{
	struct fixture *f = *state;

	for (unsigned job = 0; job < LIMIT; job++) {
		start(f, job);
		give_up(f, job);
	}
	for (unsigned job = LIMIT; job < 2 * LIMIT; job++)
		start(f, job);
	for (unsigned job = LIMIT; job < 2 * LIMIT; job++)
		assert_int_equal(ask(f, WIRE_JOIN, job, 0), WIRE_WAIT);
}

static void an_ended_job_gives_way_before_one_that_is_starting(void **state)
{
	struct fixture *f = *state;

	assert_int_equal(ask(f, WIRE_JOIN, 0, 0), WIRE_TICKET);
	for (unsigned job = 1; job < LIMIT; job++)
		start(f, job);
	give_up(f, 7);
	start(f, LIMIT);
	assert_int_equal(ask(f, WIRE_JOIN, 0, 0), WIRE_WAIT);
}

static void the_job_that_ended_first_gives_way_first(void **state)
{
	struct fixture *f = *state;

	for (unsigned job = 0; job < LIMIT; job++)
		start(f, job);
	give_up(f, 9);
	give_up(f, 3);
	start(f, LIMIT);
	assert_int_equal(ask(f, WIRE_JOIN, 3, 1), WIRE_FAULT);
	assert_non_null(strstr(f->answer.control.text, "rank 0 (h1) gave up"));
}

static void one_created_tree_too_many_is_told_the_limit(void **state)
{
	static const char *const hosts[] = {"h1", "h2"};
	struct fixture *f = *state;
	struct error err;
	char name[NAME_SIZE];

	for (unsigned tree = 0; tree < LIMIT; tree++) {
		snprintf(name, sizeof(name), "tree%u", tree);
		assert_true(manager_reserve(f->manager, name, hosts, 2, 1, &err));
	}
	assert_false(manager_reserve(f->manager, "extra", hosts, 2, 1, &err));
	assert_non_null(strstr(err.text, "limit of 1024 created trees"));
	assert_true(manager_delete(f->manager, "tree7", 0, &err));
	assert_true(manager_reserve(f->manager, "extra", hosts, 2, 1, &err));
}

static void tell(struct fixture *f, struct node_event event)
{
	manager_handle_event(f->manager, &event, ++f->now_ns);
}

static void the_log_has_each_change_once(void **state)
{
	struct fixture *f = *state;

	tell(f, (struct node_event){EVENT_LINK, 0, .link = {.port = 1}});
	tell(f, (struct node_event){EVENT_LINK, 2, .link = {.port = 0}});
	tell(f, (struct node_event){EVENT_LINK, 2, .link = {.port = 0, .works = true}});
	tell(f, (struct node_event){EVENT_LINK, 0, .link = {.port = 1, .works = true}});
	tell(f, (struct node_event){.kind = EVENT_RESTARTED});
	start(f, 0);
	give_up(f, 0);
	assert_string_equal(f->log, "link|h2:s1|link h2:s1 is down: it answers no probe\n"
				    "link|h2:s1|link h2:s1 is up\n"
				    "restart|s1|switch s1 has restarted\n"
				    "job|job0|job job0 has failed: rank 0 (h1) gave up: \n");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(one_job_too_many_is_told_the_limit),
		TEST(ended_jobs_give_way_to_new_ones),
		TEST(an_ended_job_gives_way_before_one_that_is_starting),
		TEST(the_job_that_ended_first_gives_way_first),
		TEST(one_created_tree_too_many_is_told_the_limit),
		TEST(the_log_has_each_change_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
