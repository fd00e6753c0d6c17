#include "switch/replay/tickets.h"

#include "base/rng.h"
#include "reduce/wire/message.h"

#define SETS 4096
#define WAYS 8
/* How much other traffic may lie between a member's first two JOINs. */
#define LOOK_AHEAD_BYTES (64u << 20)

struct entry {
	uint64_t key, ticket;
};

/* Keys are of a member, for what it will show, or of a job, for what the manager is to draw. */
struct tickets {
	struct entry sets[SETS][WAYS]; /* newest first */
};

struct tickets *tickets_create(void)
{
	return calloc(1, sizeof(struct tickets));
}

void tickets_destroy(struct tickets *tickets)
{
	free(tickets);
}

static uint64_t job_key(const char *name, uint64_t job)
{
	return hash_add(hash_text(name), job);
}

static uint64_t member_key(const struct wire_control *join)
{
	return hash_add(job_key(join->name, join->job), join->nonce);
}

static uint64_t recall(const struct tickets *tickets, uint64_t key)
{
	for (unsigned way = 0; way < WAYS; way++)
		if (tickets->sets[key % SETS][way].key == key)
			return tickets->sets[key % SETS][way].ticket;
	return 0;
}

static void remember(struct tickets *tickets, uint64_t key, uint64_t ticket)
{
	struct entry *set = tickets->sets[key % SETS];

	if (!ticket || recall(tickets, key) == ticket)
		return;
	memmove(set + 1, set, (WAYS - 1) * sizeof(*set));
	set[0] = (struct entry){key, ticket};
}

static bool decode_join(const void *datagram, size_t length, struct wire_message *message)
{
	return !wire_is_bulk(datagram, length) &&
	       wire_decode(datagram, length, message) == WIRE_VALID && message->type == WIRE_JOIN;
}

void tickets_notice(struct tickets *tickets, const struct capture_packet *packet)
{
	struct wire_datagram datagram;
	struct wire_message message;

	if (wire_frame_read(packet->bytes, packet->captured, packet->captured, &datagram) ==
		    WIRE_FRAME_OURS &&
	    decode_join(packet->bytes + datagram.offset, datagram.length, &message) &&
	    !recall(tickets, member_key(&message.control)))
		remember(tickets, member_key(&message.control), message.control.ticket);
}

void tickets_prepare(struct tickets *tickets, const void *datagram, size_t length,
		     struct inputs *inputs)
{
	struct wire_message message;
	const struct wire_control *join = &message.control;
	const struct input *later;

	if (!decode_join(datagram, length, &message))
		return;

	uint64_t member = member_key(join);

	remember(tickets, member, join->ticket);
	while (!recall(tickets, member) && (later = inputs_look_ahead(inputs, LOOK_AHEAD_BYTES)))
		tickets_notice(tickets, &later->packet);
	remember(tickets, job_key(join->name, join->job), recall(tickets, member));
}

uint64_t tickets_find(void *tickets, const char *name, uint64_t job)
{
	return recall(tickets, job_key(name, job));
}
