/*
 * Three ranks' host-to-host transport on a network that the input runs: it loses, repeats, delays,
 * marks, trims and bends datagrams. They stay within their buffers whatever comes, and if nothing
 * was bent, every call ends soon after the network heals.
 */
#include "base/clock.h"
#include "reduce/algorithms/hosts.h"
#include "reduce/wire/peer.h"
#include "tests/fuzz/script.h"

#define RANKS 3
#define CALLS 2
#define MTU WIRE_MTU_MIN
#define FLYING_MAX 64
#define PART_MAX 4096 /* bytes for each rank */
#define TRIMMED_BYTES 86
#define HEALING_NS (NS_PER_S / 2)

struct call {
	struct collective collective;
	struct exchange exchanges[RANKS];
	uint8_t tensor[RANKS * PART_MAX];
};

struct datagram {
	unsigned to;
	size_t length;
	uint8_t bytes[MTU - WIRE_IP_UDP_BYTES];
};

struct world {
	struct script script;
	uint64_t now_ns;
	bool bent;
	struct wire_peer directory[RANKS];
	struct rank_config configs[RANKS];
	struct executor *ranks[RANKS];
	struct call calls[RANKS][CALLS];
	unsigned flying_count;
	struct datagram flying[FLYING_MAX];
};

static void *claim(void *context)
{
	struct world *world = context;

	return world->flying_count < FLYING_MAX ? world->flying[world->flying_count].bytes : NULL;
}

static void launch(void *context, const struct wire_endpoint *to, size_t length)
{
	struct world *world = context;
	struct datagram *datagram = &world->flying[world->flying_count++];
	struct peer_packet packet;

	require(to->ip < RANKS && length <= sizeof(datagram->bytes));
	require(peer_decode(datagram->bytes, length, &packet));
	datagram->to = to->ip;
	datagram->length = length;
}

static uint8_t *part_at(struct collective *self, uint64_t offset, size_t length)
{
	require(!self->finished &&
		offset + length <= RANKS * self->count * element_size(self->type));
	return CONTAINER_OF(self, struct call, collective)->tensor + offset;
}

static void read_part(struct collective *self, uint64_t offset, void *to, size_t length)
{
	memcpy(to, part_at(self, offset, length), length);
}

static void write_part(struct collective *self, uint64_t offset, const void *from, size_t length)
{
	memcpy(part_at(self, offset, length), from, length);
}

static void submit(struct world *world, unsigned sequence)
{
	unsigned what = script_byte(&world->script), how = script_byte(&world->script);
	enum element_type type = how % ELEMENT_TYPE_COUNT;
	size_t bytes = script_byte(&world->script) * (size_t)(PART_MAX / 256);

	for (unsigned rank = 0; rank < RANKS; rank++) {
		struct call *call = &world->calls[rank][sequence];

		for (unsigned other = 0; other < RANKS; other++)
			call->exchanges[other] =
				(struct exchange){other * bytes, bytes, other * bytes, bytes};
		call->collective = (struct collective){
			.kind = what % WIRE_KIND_COUNT,
			.type = type,
			.op = how / ELEMENT_TYPE_COUNT %
			      (element_is_integer(type) ? ELEMENT_OP_COUNT : ELEMENT_BAND),
			.count = bytes / element_size(type),
			.root = what / WIRE_KIND_COUNT % RANKS,
			.exchanges = call->exchanges,
			.read = read_part,
			.write = write_part,
			.sequence = sequence,
		};
		world->ranks[rank]->ops->submit(world->ranks[rank], &call->collective,
						world->now_ns);
	}
}

static struct datagram take(struct world *world, unsigned index)
{
	struct datagram datagram = world->flying[index];

	world->flying[index] = world->flying[--world->flying_count];
	return datagram;
}

/* In a block of its own size, so that ASan sees a read past its end. */
static void deliver(struct world *world, const struct datagram *datagram, unsigned marks)
{
	void *bytes = malloc(MAX(datagram->length, 1));
	struct peer_packet packet;

	require(bytes);
	memcpy(bytes, datagram->bytes, datagram->length);
	if (peer_decode(bytes, datagram->length, &packet))
		hosts_receive(world->ranks[datagram->to], &packet, marks, world->now_ns);
	free(bytes);
}

static void meddle(struct world *world, unsigned choice)
{
	struct datagram datagram = take(world, script_byte(&world->script) % world->flying_count);
	unsigned marks = choice == 1 ? WIRE_MARK_CONGESTED : 0;

	if (choice == 2)
		return;
	if (choice == 3)
		world->flying[world->flying_count++] = datagram;
	if (choice == 4 && datagram.bytes[3] == PEER_DATA && datagram.length > TRIMMED_BYTES) {
		datagram.length = TRIMMED_BYTES;
		marks = WIRE_MARK_TRIMMED;
	}
	if (choice == 5) {
		datagram.length =
			script_bend_bytes(&world->script, datagram.bytes, datagram.length);
		world->bent = true;
	}
	deliver(world, &datagram, marks);
}

/* Returns the next deadline. */
static uint64_t send_all(struct world *world)
{
	uint64_t deadline_ns = TIME_NEVER;

	for (unsigned rank = 0; rank < RANKS; rank++) {
		world->ranks[rank]->ops->send(world->ranks[rank], world->now_ns);

		uint64_t own_ns = world->ranks[rank]->ops->deadline(world->ranks[rank]);

		deadline_ns = MIN(deadline_ns, own_ns);
	}
	return deadline_ns;
}

static bool is_done(const struct world *world)
{
	for (unsigned rank = 0; rank < RANKS; rank++)
		if (!world->calls[rank][CALLS - 1].collective.finished)
			return false;
	return true;
}

/* The script may have taught the ranks that a round trip takes half a minute. That must not last.
 */
static void heal(struct world *world)
{
	uint64_t end_ns = world->now_ns + HEALING_NS;

	for (int round = 0; round < (world->bent ? 10 : 1000) && !is_done(world); round++) {
		uint64_t deadline_ns = send_all(world);

		if (!world->flying_count && deadline_ns != TIME_NEVER)
			world->now_ns = MAX(world->now_ns, deadline_ns);
		while (world->flying_count) {
			struct datagram datagram = take(world, 0);

			deliver(world, &datagram, 0);
		}
		world->now_ns += NS_PER_US;
	}
	require(world->bent || (is_done(world) && world->now_ns <= end_ns));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct fold_step order[RANKS] = {{1, 0}, {0, 0}, {2, 2}};
	static const struct wire_networks networks[] = {
		{.domains = 1, .scale_up = {.rate_bps = 1000000000, .delay_ns = 5 * NS_PER_US}},
		{.domains = 2, .scale_up.rate_bps = 1000000000, .scale_out.rate_bps = 100000000},
	};
	static const struct wire_place places[][RANKS] = {{{0, 0, 0}, {0, 1, 1}, {0, 2, 2}},
							  {{0, 0, 0}, {1, 0, 1}, {0, 1, 1}}};
	static struct world world;
	unsigned algorithm = 1 + size % (WIRE_ALGORITHM_COUNT - 1);
	unsigned fabric = size / (WIRE_ALGORITHM_COUNT - 1) % ARRAY_SIZE(networks);
	struct peer_channel_config config = {
		.size = RANKS,
		.mtu = MTU,
		.path = {.rate_bps = 1000000000, .rtt_ns = 10 * NS_PER_US},
		.directory = world.directory,
		.networks = &networks[fabric],
		.places = places[fabric],
	};

	world = (struct world){.script = script_of(data, size), .now_ns = NS_PER_S};
	for (; config.rank < RANKS; config.rank++) {
		world.directory[config.rank] =
			(struct wire_peer){.endpoint.ip = config.rank, .nonce = 7 + config.rank};
		world.configs[config.rank] = (struct rank_config){.rank = config.rank,
								  .size = RANKS,
								  .mtu = MTU,
								  .order = order,
								  .networks = &networks[fabric],
								  .places = places[fabric]};
		world.ranks[config.rank] = hosts_create(
			algorithm, &world.configs[config.rank], &config,
			&(struct datagram_io){.claim = claim, .send = launch, .context = &world});
		require(world.ranks[config.rank]);
	}
	for (unsigned sequence = 0; sequence < CALLS; sequence++)
		submit(&world, sequence);
	while (world.script.at < world.script.end) {
		unsigned choice = script_byte(&world.script) % 8;

		send_all(&world);
		if (choice == 7 || !world.flying_count)
			world.now_ns += script_pause_ns(&world.script);
		else
			meddle(&world, choice);
	}
	heal(&world);
	for (unsigned rank = 0; rank < RANKS; rank++)
		hosts_destroy(world.ranks[rank]);
	return 0;
}
