/*
 * One rank's messages and remote memory, against ranks that send whatever the input says. Nothing
 * may touch memory outside a window or a call's buffer, a call is done once, and a packet from a
 * rank that has not joined changes nothing.
 */
#include "reduce/remote/remote.h"
#include "tests/fuzz/script.h"

#define RANKS 3
#define MTU WIRE_MTU_MIN
#define WINDOW_BYTES 2048
#define BUFFER_BYTES 3000
#define CALLS_MAX 16
#define COLLECTIVES_MAX SCRIPT_BYTES_MAX
#define NONCE 77

struct call {
	struct remote_call remote;
	uint64_t capacity;
	bool is_done;
	uint8_t buffer[BUFFER_BYTES];
};

struct world {
	struct script script;
	uint64_t now_ns;
	uint16_t rank;
	struct remote *remote;
	struct remote_window window;
	bool has_window;
	uint64_t numbers[RANKS];
	struct call calls[CALLS_MAX];
	unsigned call_count;
	struct collective *collectives[COLLECTIVES_MAX];
	unsigned started, finished;
	uint8_t datagram[MTU];
};

static void *claim(void *context)
{
	return ((struct world *)context)->datagram;
}

static void check_sent(void *context, const struct wire_endpoint *to UNUSED, size_t length)
{
	const struct world *world = context;
	struct peer_packet packet;
	struct remote_packet inner;

	require(length <= MTU - WIRE_IP_UDP_BYTES && peer_decode(world->datagram, length, &packet));
	require(packet.type != PEER_DATA ||
		remote_decode(&packet.tag, packet.payload, packet.payload_bytes, &inner));
}

static uint8_t *in_window(struct remote_window *window, uint64_t offset, size_t length)
{
	require(CONTAINER_OF(window, struct world, window)->has_window);
	require(offset <= WINDOW_BYTES && length <= WINDOW_BYTES - offset);
	return window->base + offset;
}

static void read_window(struct remote_window *window, uint64_t offset, void *to, size_t length)
{
	memcpy(to, in_window(window, offset, length), length);
}

static void write_window(struct remote_window *window, uint64_t offset, const void *from,
			 size_t length)
{
	memcpy(in_window(window, offset, length), from, length);
}

static uint8_t *in_buffer(struct remote_call *remote, uint64_t offset, size_t length)
{
	struct call *call = CONTAINER_OF(remote, struct call, remote);

	require(!call->is_done && offset <= call->capacity && length <= call->capacity - offset);
	return call->buffer + offset;
}

static void read_buffer(struct remote_call *call, uint64_t offset, void *to, size_t length)
{
	memcpy(to, in_buffer(call, offset, length), length);
}

static void write_buffer(struct remote_call *call, uint64_t offset, const void *from, size_t length)
{
	memcpy(in_buffer(call, offset, length), from, length);
}

static void note_done(struct remote_call *remote, enum wire_fault fault UNUSED)
{
	struct call *call = CONTAINER_OF(remote, struct call, remote);

	require(!call->is_done);
	call->is_done = true;
}

static void start_collective(void *context, struct collective *collective, uint64_t now_ns UNUSED)
{
	struct world *world = context;

	require(element_op_is_defined(collective->type, collective->op) &&
		collective->root < RANKS);
	world->collectives[world->started++] = collective;
}

/* Moves the collective's last element, as far as this rank gives or takes any. */
static void finish_collective(struct world *world, enum wire_fault fault)
{
	if (world->finished == world->started)
		return;

	struct collective *call = world->collectives[world->finished++];
	size_t bytes = element_size(call->type);
	bool is_root = call->root == world->rank, reduces = call->kind == WIRE_REDUCE;
	uint64_t element = 0;

	if (call->count && !fault && (is_root || reduces))
		call->read(call, (call->count - 1) * bytes, &element, bytes);
	if (call->count && !fault && is_root == reduces)
		call->write(call, (call->count - 1) * bytes, &element, bytes);
	call->done(call, fault);
}

/* Small, about the window's size, or near the top of any field. */
static uint64_t pick_number(struct script *script)
{
	static const uint64_t bases[] = {0, 0, WINDOW_BYTES - 32, REMOTE_BYTES_MAX - 32,
					 UINT64_MAX - 63};
	unsigned byte = script_byte(script);

	return bases[byte % ARRAY_SIZE(bases)] + byte / ARRAY_SIZE(bases);
}

static void submit(struct world *world)
{
	struct script *script = &world->script;
	struct call *call = &world->calls[world->call_count];

	if (world->call_count == CALLS_MAX)
		return;
	world->call_count++;
	call->remote =
		(struct remote_call){.read = read_buffer, .write = write_buffer, .done = note_done};
	call->remote.kind = script_byte(script) % REMOTE_KIND_COUNT;
	call->remote.rank = (int)(script_byte(script) % RANKS);
	call->remote.bytes = call->capacity = script_byte(script) * 8;
	call->remote.offset = pick_number(script) & REMOTE_BYTES_MAX;
	call->remote.signal = script_byte(script) % (REMOTE_SIGNAL_ADD + 1);
	remote_submit(world->remote, &call->remote, world->now_ns);
	remote_await(world->remote, &call->remote, world->now_ns);
}

static struct remote_packet pick_packet(struct script *script)
{
	struct remote_packet packet = {.opcode = script_byte(script) % REMOTE_OP_COUNT};

	packet.handle = script_byte(script) % 4;
	packet.offset = pick_number(script);
	packet.value = pick_number(script);
	packet.type = script_byte(script) % ELEMENT_TYPE_COUNT;
	packet.op = script_byte(script) % ELEMENT_OP_COUNT;
	packet.request = script_byte(script) % 4;
	packet.origin = script_byte(script) % (RANKS + 1);
	if (packet.opcode < REMOTE_OP_GET || packet.opcode == REMOTE_OP_EAGER)
		packet.data_bytes = script_byte(script) * 4;
	return packet;
}

static void receive(struct world *world)
{
	struct script *script = &world->script;
	const struct remote_packet inner = pick_packet(script);
	unsigned from = script_byte(script) % RANKS, how = script_byte(script);
	uint8_t payload[MTU], datagram[MTU], before[WINDOW_BYTES];
	struct peer_packet packet = {
		.type = PEER_DATA,
		.channel = PEER_CHANNEL_REMOTE,
		.from = from,
		.nonce = NONCE + (how % 16 == 15),
		/* Now and then it swaps places with its neighbour. */
		.number = world->numbers[from]++ ^ (how / 16 == 15),
		.tag = remote_encode(&inner, memset(payload, 1, sizeof(payload))),
		.payload = payload,
		.payload_bytes = remote_parameter_bytes(inner.opcode) + inner.data_bytes,
	};
	size_t length = script_bend_bytes(script, datagram, peer_encode(datagram, &packet));

	memcpy(before, world->window.base, WINDOW_BYTES);
	if (!peer_decode(datagram, length, &packet))
		return;
	remote_receive(world->remote, &packet, 0, world->now_ns);
	if (packet.nonce != NONCE || packet.from >= RANKS || packet.from == world->rank)
		require(memcmp(before, world->window.base, WINDOW_BYTES) == 0);
}

/* Returns the fault. */
static enum wire_fault step(struct world *world)
{
	unsigned choice = script_byte(&world->script) % 16;
	const char *why;

	if (choice < 11) {
		receive(world);
	} else if (choice < 13) {
		submit(world);
	} else if (choice == 13) {
		finish_collective(world, WIRE_FAULT_NONE);
	} else if (choice == 14) {
		world->now_ns += script_pause_ns(&world->script);
	} else if (script_byte(&world->script) > 200) {
		remote_note_closed(world->remote, (world->rank + 1) % RANKS);
	} else if (world->has_window && script_byte(&world->script) > 200) {
		remote_remove_window(world->remote, &world->window);
		world->has_window = false;
	}
	remote_send(world->remote, world->now_ns);
	remote_watch(world->remote, 10 * NS_PER_S, "", world->now_ns);
	remote_end(world->remote, WIRE_FAULT_NONE);
	return remote_fault(world->remote, &why);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct wire_peer directory[RANKS] = {
		{.nonce = NONCE}, {.nonce = NONCE}, {.nonce = NONCE}};
	static const struct wire_networks networks = {.domains = 1};
	static const struct wire_place places[RANKS];
	struct world *world = calloc(1, sizeof(*world));

	world->script = script_of(data, size);
	world->now_ns = 1;
	world->rank = script_byte(&world->script) % RANKS;
	world->remote = remote_create(
		&(struct remote_config){world->rank, RANKS, false, start_collective, world});
	world->window = (struct remote_window){WINDOW_BYTES, calloc(1, WINDOW_BYTES), read_window,
					       .write = write_window};
	world->has_window = true;
	remote_add_window(world->remote, &world->window);
	remote_connect(world->remote,
		       &(struct peer_channel_config){PEER_CHANNEL_REMOTE,
						     world->rank,
						     RANKS,
						     MTU,
						     {.rtt_ns = 1000},
						     directory,
						     &networks,
						     places},
		       &(struct datagram_io){claim, check_sent, .context = world}, world->now_ns);
	while (world->script.at < world->script.end && step(world) == WIRE_FAULT_NONE)
		continue;
	remote_end(world->remote, WIRE_FAULT_LOCAL);
	while (world->finished < world->started)
		finish_collective(world, WIRE_FAULT_LOCAL);
	for (unsigned i = 0; i < world->call_count; i++)
		require(world->calls[i].is_done);
	remote_destroy(world->remote);
	free(world->window.base);
	free(world);
	return 0;
}
