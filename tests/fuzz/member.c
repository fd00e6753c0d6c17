/* A member under any answers at any times. It stays within its buffers, and every call ends once.
 */
#include "reduce/host/member.h"
#include "base/clock.h"
#include "tests/fuzz/script.h"

#define MTU WIRE_MTU_MIN
#define CALLS_MAX 8
#define UPS_KEPT 16

struct call {
	struct collective collective;
	uint8_t tensor[255 * 64];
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
	struct wire_chunk ups[UPS_KEPT];
	uint8_t sent[MTU - WIRE_IP_UDP_BYTES];
};

static void *claim(void *context)
{
	struct world *world = context;

	return world->full ? NULL : world->sent;
}

static void note_sent(void *context, const struct wire_endpoint *to UNUSED, size_t length)
{
	struct world *world = context;
	struct wire_message message;

	require(length <= sizeof(world->sent));
	require(wire_decode(world->sent, length, &message) == WIRE_VALID);
	if (message.type == WIRE_UP)
		world->ups[world->up_count++ % UPS_KEPT] = message.chunk;
	else if (message.type >= WIRE_JOIN)
		world->control = message.control;
}

static uint8_t *tensor_at(struct collective *collective, uint64_t offset, size_t length)
{
	struct call *call = CONTAINER_OF(collective, struct call, collective);

	require(!call->done && offset + length <= collective->count * sizeof(float));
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
	struct collective *collective;

	if (world->call_count == CALLS_MAX)
		return;
	collective = &world->calls[world->call_count++].collective;
	*collective = (struct collective){
		.type = ELEMENT_F32,
		.count = script_byte(&world->script) * 16,
		.read = call_read,
		.write = call_write,
		.done = call_done,
	};
	member_submit(world->member, collective, world->now_ns);
}

/* In a block of its own size, so that ASan sees a read past its end. */
static void deliver(struct world *world, const struct wire_message *message, size_t payload_bytes)
{
	uint8_t bytes[WIRE_CONTROL_MAX + MTU] = {0};
	size_t length = script_bend(&world->script, message, bytes) + payload_bytes;
	void *datagram = malloc(MAX(length, 1));

	require(datagram);
	member_receive(world->member, memcpy(datagram, bytes, length), length, 0, world->now_ns);
	free(datagram);
}

static void answer_control(struct world *world)
{
	unsigned choice = script_byte(&world->script);
	enum wire_type type = WIRE_TICKET + choice % (WIRE_CLOSED - WIRE_TICKET + 1);
	struct wire_message message;

	world->epoch += type == WIRE_WELCOME;
	wire_start(&message, type, world->epoch, 0);
	message.control = world->control;
	message.control.ticket = 7;
	message.control.lease_ms = 1000;
	message.control.target_delay_ns = message.control.ack_delay_ns = 50000;
	if (!message.control.positions.lanes)
		message.control.positions.lanes = 1 + choice / 16;
	deliver(world, &message, 0);
}

static void answer_chunk(struct world *world, enum wire_type type)
{
	unsigned choice = script_byte(&world->script);
	const struct wire_chunk *up = &world->ups[choice % UPS_KEPT];
	struct wire_message message;

	wire_start(&message, type, world->epoch, 0);
	if (type == WIRE_DOWN) {
		message.chunk = *up;
	} else {
		message.flags = choice >> 4 & (WIRE_FLAG_POLLED | WIRE_FLAG_FENCE);
		message.feedback = (struct wire_feedback){.stamp = up->stamp};
		wire_ranges_add(&message.feedback, up->number);
	}
	deliver(world, &message, type == WIRE_DOWN ? up->payload_bytes : 0);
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
	else if (choice == 13)
		member_close(world->member, world->now_ns);
	else
		world->now_ns += script_pause_ns(&world->script);
}

/* With nobody answering any more, its own deadlines must end it. */
static void run_out(struct world *world)
{
	world->full = false;
	member_close(world->member, world->now_ns);
	for (int i = 0; i < 20; i++, world->now_ns += 5 * NS_PER_S)
		member_step(world->member, world->now_ns);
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
		.size = 2,
		.mtu = MTU,
		.timeout_ns = 10 * NS_PER_S,
	};
	struct world world = {.script = script_of(data, size), .now_ns = NS_PER_S};
	struct error err;

	world.member = member_create(&config, &(struct member_io){claim, note_sent, &world},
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
