/*
 * A member under any answers at any times. It stays within its buffers, and every call ends once.
 */
#include "reduce/rank/member.h"
#include "base/clock.h"
#include "reduce/wire/collective.h"
#include "tests/fuzz/script.h"

#define MTU WIRE_MTU_MIN
#define RANKS 2
#define CALLS_MAX 8
#define UPS_KEPT 16

struct call {
	struct collective collective;
	uint8_t tensor[RANKS * 255 * 64];
	struct exchange exchanges[RANKS];
	bool done;
};

struct world {
	struct script script;
	struct member *member;
	uint64_t now_ns, epoch;
	bool full;
	unsigned call_count, up_count;
	struct call calls[CALLS_MAX];
	/* What the member sent last, for the answers to start from. */
	struct wire_control control;
	struct up {
		struct wire_chunk chunk;
		uint16_t stripe, distances[WIRE_BATCH_MAX];
	} ups[UPS_KEPT];
	bool deep;
	uint8_t sent[MTU - WIRE_IP_UDP_BYTES];
};

static void *claim(void *context)
{
	struct world *world = context;

	return world->full ? NULL : world->sent;
}

static void keep_up(struct up *up, const struct wire_message *message)
{
	up->chunk = message->chunk;
	up->stripe = message->stripe;
	up->chunk.payload = memcpy(up->distances, message->chunk.payload,
				   (message->chunk.span - 1) * sizeof(up->distances[0]));
}

static void note_sent(void *context, const struct wire_endpoint *to UNUSED, size_t length)
{
	struct world *world = context;
	struct wire_message message;

	require(length <= sizeof(world->sent));
	if (wire_is_peer(world->sent, length))
		return;
	require(wire_decode(world->sent, length, &message) == WIRE_VALID);
	if (message.type == WIRE_UP)
		keep_up(&world->ups[world->up_count++ % UPS_KEPT], &message);
	else if (message.type >= WIRE_JOIN)
		world->control = message.control;
}

static uint8_t *tensor_at(struct collective *collective, uint64_t offset, size_t length)
{
	struct call *call = CONTAINER_OF(collective, struct call, collective);
	uint64_t parts = collective->kind >= WIRE_REDUCE_SCATTER ? RANKS : 1;

	require(!call->done &&
		offset + length <= parts * collective->count * element_size(collective->type));
	return call->tensor + offset;
}

static void call_read(struct collective *self, uint64_t offset, void *to, size_t length)
{
	memcpy(to, tensor_at(self, offset, length), length);
}

static void call_write(struct collective *self, uint64_t offset, const void *from, size_t length)
{
	memcpy(tensor_at(self, offset, length), from, length);
}

static void call_done(struct collective *self, enum wire_fault fault UNUSED)
{
	struct call *call = CONTAINER_OF(self, struct call, collective);

	require(!call->done);
	call->done = true;
}

static void submit(struct world *world)
{
	if (world->call_count == CALLS_MAX)
		return;

	struct call *call = &world->calls[world->call_count++];
	unsigned choice = script_byte(&world->script);
	enum element_type type = choice / 8 % ELEMENT_TYPE_COUNT;
	uint64_t bytes = UINT64_C(64) * script_byte(&world->script);

	call->exchanges[1] = (struct exchange){bytes, bytes, bytes, bytes};
	call->collective = (struct collective){
		.kind = choice % 8 % WIRE_KIND_COUNT,
		.type = type,
		.count = bytes / element_size(type),
		.root = choice >> 7,
		.exchanges = call->exchanges,
		.read = call_read,
		.write = call_write,
		.done = call_done,
	};
	member_submit(world->member, &call->collective, world->now_ns);
}

/* In a block of its own size, so that ASan sees a read past its end. */
static void deliver(struct world *world, const struct wire_message *message, size_t payload_bytes)
{
	uint8_t bytes[WIRE_CONTROL_MAX + MTU] = {0};
	size_t length = script_bend(&world->script, message, bytes) + payload_bytes;
	void *datagram = malloc(MAX(length, 1));

	require(datagram);
	member_receive(world->member, memcpy(datagram, bytes, length), length, 0,
		       &(struct wire_endpoint){0}, world->now_ns);
	free(datagram);
}

/* The first WELCOME may have no lanes, which is the ring. Each assigns them to stripes anew. */
static void describe_tree(struct world *world, struct wire_message *message)
{
	struct wire_control *welcome = &message->control;
	unsigned choice = script_byte(&world->script);

	if (!welcome->positions.lanes) {
		welcome->positions.lanes = welcome->positions.groups = choice % 16;
		world->deep = choice & 16;
	}

	unsigned groups = welcome->positions.groups, stripes = MIN(1 + choice / 64, groups);

	/* As if the path had become longer. */
	if (choice % 5 == 0 && welcome->positions.lanes < 8 * groups)
		welcome->positions.lanes += groups;

	message->flags = world->deep ? WIRE_FLAG_DEEP : 0;
	welcome->lease_ms = 1000;
	welcome->target_delay_ns = welcome->ack_delay_ns = 50000;
	welcome->stripe_count = stripes;
	for (unsigned i = 0; i < stripes; i++)
		welcome->stripes[i] = (struct wire_stripe){
			IPV4(198, 19, 0, 1 + i), choice & 32 ? 0 : i,
			(groups + i) / stripes * (welcome->positions.lanes / groups)};
	/* As if another rank lacked a last chunk. */
	if (groups && welcome->positions.ahead[choice % groups])
		welcome->positions.ahead[choice % groups]--;
}

static void answer_control(struct world *world)
{
	static const enum wire_type types[] = {
		WIRE_WELCOME, WIRE_WELCOME, WIRE_WELCOME, WIRE_WELCOME, WIRE_PEERS,  WIRE_PEERS,
		WIRE_PEERS,   WIRE_PEERS,   WIRE_TICKET,  WIRE_WAIT,    WIRE_REJOIN, WIRE_REJOIN,
		WIRE_LEASE,   WIRE_LEASE,   WIRE_FAULT,   WIRE_CLOSED};
	unsigned choice = script_byte(&world->script);
	enum wire_type type = types[choice % ARRAY_SIZE(types)];
	struct wire_message message;

	wire_start(&message, type, world->epoch = world->control.attempt, 0);
	message.control = world->control;
	message.control.ticket = 7;
	message.control.finished = choice < 224 ? UINT64_MAX : choice / 16 % 2;
	message.control.fault = type == WIRE_FAULT ? WIRE_FAULT_PEER : WIRE_FAULT_NONE;
	message.control.peer_count = 1 + (choice >> 4 & 1);
	if (type == WIRE_WELCOME)
		describe_tree(world, &message);
	deliver(world, &message, 0);
}

/* What rank 0 is due for a chunk. It has no count of where its call began, so it guesses. */
static size_t result_bytes(const struct world *world, const struct wire_chunk *up, bool is_last)
{
	const struct wire_collective *call = &up->collective;
	uint32_t full = wire_part_bytes(call, MTU, world->deep);

	if (up->span > 1 || !wire_takes(call->kind, wire_owner(call, up->number, RANKS) == 0))
		return 0;
	if (up->payload_bytes)
		return up->payload_bytes;
	return is_last ? call->count * element_size(call->type) % full : full;
}

static void answer_chunk(struct world *world, enum wire_type type)
{
	unsigned choice = script_byte(&world->script);
	struct wire_message message;

	if (!world->up_count)
		return;

	const struct up *up =
		&world->ups[(world->up_count - 1 - choice % 8 % world->up_count) % UPS_KEPT];

	wire_start(&message, type, world->epoch, 0);
	message.stripe = up->stripe;
	if (type == WIRE_DOWN) {
		message.chunk = up->chunk;
		message.chunk.payload_bytes = result_bytes(world, &up->chunk, choice & 16);
	} else {
		message.flags = choice >> 4 & (WIRE_FLAG_POLLED | WIRE_FLAG_FLUSH);
		message.feedback = (struct wire_feedback){.stamp = up->chunk.stamp};
		message.feedback.ranges[message.feedback.range_count++] =
			(struct wire_range){0, 1 + up->chunk.number % 256};
	}
	deliver(world, &message, type == WIRE_DOWN ? message.chunk.payload_bytes : 0);
}

static void act(struct world *world)
{
	unsigned choice = script_byte(&world->script) % 16;

	if (choice < 3)
		answer_control(world);
	else if (choice < 11)
		answer_chunk(world, choice < 8 ? WIRE_DOWN : WIRE_ACK);
	else if (choice == 11)
		submit(world);
	else if (choice == 12)
		world->full = !world->full;
	else if (choice == 13 && script_byte(&world->script) < 32)
		member_close(world->member, world->now_ns);
	else
		world->now_ns += script_pause_ns(&world->script);
}

/* With nobody answering any more, its own deadlines must end it. */
static void run_out(struct world *world)
{
	world->full = false;
	member_close(world->member, world->now_ns);
	/* Each step is a little late, but not so late that the member takes it for a breakpoint. */
	for (uint64_t end_ns = world->now_ns + 100 * NS_PER_S; world->now_ns < end_ns;) {
		uint64_t deadline_ns = member_step(world->member, world->now_ns);

		world->now_ns = MAX(deadline_ns, world->now_ns + 200 * NS_PER_MS);
	}
	require(member_state(world->member) == MEMBER_CLOSED);
	for (unsigned i = 0; i < world->call_count; i++)
		require(world->calls[i].done);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct member_config config = {
		.name = "fuzz",
		.job = 1,
		.nonce = 2,
		.size = RANKS,
		.mtu = MTU,
		.timeout_ns = 10 * NS_PER_S,
	};
	struct world world = {.script = script_of(data, size), .now_ns = NS_PER_S};
	struct error err;

	world.member = member_create(
		&config,
		&(struct datagram_io){.claim = claim, .send = note_sent, .context = &world},
		world.now_ns, &err);
	require(world.member);
	while (world.script.at < world.script.end) {
		member_step(world.member, world.now_ns);
		act(&world);
	}
	run_out(&world);
	member_destroy(world.member);
	return 0;
}
