/* The manager under any members' messages, with a switch that answers late, refuses or not at all.
 */
#include "control/manager/manager.h"
#include "base/clock.h"
#include "tests/fuzz/script.h"

#define HOSTS 4
#define PENDING_MAX 16

struct world {
	struct script script;
	struct manager *manager;
	uint64_t now_ns, tickets_drawn;
	/* What each host was last told. */
	struct host {
		uint64_t ticket, epoch;
		uint32_t attempt;
		struct wire_positions positions;
	} hosts[HOSTS];
	unsigned pending_count;
	struct {
		enum order_kind kind;
		uint64_t epoch;
	} pending[PENDING_MAX];
};

static void note_sent(struct world *world, const struct order *order)
{
	struct wire_message message;
	struct host *host;

	require(order->datagram.to.port < HOSTS);
	require(wire_decode(order->datagram.bytes, order->datagram.length, &message) == WIRE_VALID);
	host = &world->hosts[order->datagram.to.port];
	if (message.type == WIRE_TICKET) {
		host->ticket = message.control.ticket;
	} else if (message.type == WIRE_WELCOME) {
		host->epoch = message.epoch;
		host->positions = message.control.positions;
	}
}

static void take_order(void *context, struct order *order)
{
	struct world *world = context;

	if (order->kind == ORDER_SEND) {
		note_sent(world, order);
	} else if (order->kind <= ORDER_COMMIT && world->pending_count < PENDING_MAX) {
		world->pending[world->pending_count].kind = order->kind;
		world->pending[world->pending_count++].epoch = order->epoch;
	}
	free(order);
}

static uint64_t draw_ticket(void *context, const char *name UNUSED, uint64_t job UNUSED)
{
	return ++((struct world *)context)->tickets_drawn;
}

static struct attachment attachment_of(unsigned host)
{
	uint32_t ip = IPV4(198, 18, 0, 1 + host);

	return (struct attachment){.port = host, .endpoint = {ip, 5000, 0, mac_from_ipv4(ip)}};
}

static void send_as_member(struct world *world, enum wire_type type)
{
	unsigned choice = script_byte(&world->script), index = choice % HOSTS;
	struct report report = {.kind = REPORT_DATAGRAM, .from = attachment_of(index)};
	struct host *host = &world->hosts[index];
	struct wire_message message;

	host->attempt += choice >> 2 & 1;
	wire_start(&message, type, host->epoch, index % 2);
	message.flags = choice & WIRE_FLAG_CLOSING;
	message.control = (struct wire_control){
		.job = 1 + (choice >> 4 & 1),
		.nonce = 1 + index,
		.ticket = host->ticket,
		.attempt = 1 + host->attempt,
		.rank = index % 2,
		.size = 2,
		.mtu = WIRE_MTU_DEFAULT,
		.name = {choice & 32 ? 'a' : 'b'},
		.positions = host->positions,
	};
	snprintf(report.datagram.host, sizeof(report.datagram.host), "h%u", index + 1);
	report.datagram.length = script_bend(&world->script, &message, report.datagram.bytes);
	manager_report(world->manager, &report, world->now_ns);
}

static void answer_as_switch(struct world *world)
{
	static const enum report_kind answers[] = {
		[ORDER_PREPARE] = REPORT_PREPARED,
		[ORDER_COMMIT] = REPORT_COMMITTED,
	};
	unsigned choice = script_byte(&world->script), index;
	struct report report = {0};

	if (!world->pending_count)
		return;
	index = choice % world->pending_count;
	report.kind = choice >= 240   ? REPORT_REFUSED
		      : choice >= 224 ? REPORT_MISMATCH
				      : answers[world->pending[index].kind];
	report.epoch = world->pending[index].epoch;
	/* Sometimes the answer comes twice. */
	if (!(choice & 16))
		world->pending[index] = world->pending[--world->pending_count];
	manager_report(world->manager, &report, world->now_ns);
}

static void act_as_operator(struct world *world)
{
	unsigned choice = script_byte(&world->script);
	struct report gone = {.kind = REPORT_GONE, .from = attachment_of(choice % HOSTS)};
	struct error err;

	if (choice < 64)
		manager_reserve(world->manager, "a", (const char *[]){"h1", "h2"}, 2, choice, &err);
	else if (choice < 128)
		manager_delete(world->manager, "a", world->now_ns, &err);
	else
		manager_report(world->manager, &gone, world->now_ns);
}

static void act(struct world *world)
{
	unsigned choice = script_byte(&world->script) % 16;

	if (choice < 9)
		send_as_member(world, choice < 6   ? WIRE_JOIN
				      : choice < 8 ? WIRE_RENEW
						   : WIRE_LEAVE);
	else if (choice < 13)
		answer_as_switch(world);
	else if (choice == 13)
		act_as_operator(world);
	else
		world->now_ns += script_pause_ns(&world->script);
}

static void check_tree(void *context UNUSED, const struct tree_view *tree)
{
	require(tree->member_count <= tree->size);
	for (uint32_t i = 0; i < tree->member_count; i++)
		require(tree->members[i].rank < tree->size && tree->members[i].host[0] == 'h');
}

static void check_reserved(void *context UNUSED, const struct tree_view *tree)
{
	require(tree->state == TREE_RESERVED);
}

/* Once the members fall silent, their leases must free everything but reservations. */
static void run_out(struct world *world)
{
	struct error err;

	world->script.at = world->script.end;
	for (int i = 0; i < 10; i++, world->now_ns += 60 * NS_PER_S) {
		manager_step(world->manager, world->now_ns);
		while (world->pending_count)
			answer_as_switch(world);
	}
	require(manager_visit_trees(world->manager, check_reserved, NULL, &err));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct world world = {.script = script_of(data, size), .now_ns = NS_PER_S};
	const struct manager_io io = {take_order, draw_ticket, &world, 0};
	struct error err;
	struct topology *topology = topology_load("star:hosts=4", NULL, &err);

	require(topology);
	world.manager = manager_create(topology, &io, &err);
	require(world.manager);
	while (world.script.at < world.script.end) {
		act(&world);
		manager_step(world.manager, world.now_ns);
		require(manager_visit_trees(world.manager, check_tree, NULL, &err));
	}
	run_out(&world);
	manager_destroy(world.manager);
	topology_free(topology);
	return 0;
}
