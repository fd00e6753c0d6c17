#include "reduce/host/lanes.h"

#include <stdlib.h>

#define POLL_GAP_NS (250 * NS_PER_US) /* polls that fall due this close together share a packet */
#define PATH_SAMPLE_NS (200 * NS_PER_MS)

enum lane_state {
	LANE_UNSENT, /* in `unsent`, whether or not its chunk has been submitted */
	LANE_FLIGHT,
	LANE_HELD,
};

/* A chunk's place in its collective. */
struct part {
	struct collective *collective;
	uint64_t offset;
	struct wire_collective header;
	uint32_t bytes;
};

struct lane {
	uint64_t next; /* its lowest unfinished chunk */
	enum lane_state state;
	/* What is being sent: `next`, or after a rejoin the one before, for a rank that lacks it.
	 */
	struct hop_packet packet;
	struct heap_node node;
	bool sent_before;
	unsigned polls;
	struct part part, kept; /* of `next` once sent, and of the chunk before */
};

void lanes_init(struct lanes *lanes, const struct member_io *io, bool no_saturate)
{
	*lanes = (struct lanes){.io = *io, .no_saturate = no_saturate};
	STAILQ_INIT(&lanes->queue);
}

void lanes_free(struct lanes *lanes)
{
	free(lanes->lane);
	free(lanes->kept_inputs);
}

static struct lane *lane_of(const struct lanes *lanes, uint64_t chunk)
{
	return &lanes->lane[chunk % lanes->count];
}

static uint8_t *kept_input(const struct lanes *lanes, const struct lane *lane)
{
	return lanes->kept_inputs + (size_t)(lane - lanes->lane) * lanes->chunk_bytes;
}

static bool is_repeating(const struct lane *lane)
{
	return lane->packet.number != lane->next;
}

static void set_unsent(struct lanes *lanes, struct lane *lane, uint64_t chunk, bool sent_before)
{
	lane->state = LANE_UNSENT;
	lane->packet.number = chunk;
	lane->sent_before = sent_before;
	heap_set(&lanes->unsent, &lane->node, chunk);
}

static uint64_t collective_bytes(const struct collective *collective)
{
	return collective->count * element_size(collective->type);
}

/* An empty collective still takes a chunk, so that ranks that disagree find out. */
static void number_chunks(struct lanes *lanes, struct collective *collective)
{
	collective->first_chunk = lanes->end;
	lanes->end += MAX(1, howmany(collective_bytes(collective), lanes->chunk_bytes));
	collective->end_chunk = lanes->end;
}

void lanes_submit(struct lanes *lanes, struct collective *collective, uint64_t now_ns)
{
	if (STAILQ_EMPTY(&lanes->queue))
		lanes->progress_ns = now_ns;

	STAILQ_INSERT_TAIL(&lanes->queue, collective, queued);
	number_chunks(lanes, collective);
}

static bool create_lanes(struct lanes *lanes, uint16_t count, uint16_t mtu, struct error *err)
{
	lanes->chunk_bytes = wire_chunk_bytes(mtu);
	lanes->lane = calloc(count, sizeof(*lanes->lane));
	lanes->kept_inputs = calloc(count, lanes->chunk_bytes);
	if (!lanes->lane || !lanes->kept_inputs)
		return error_set(err, "no memory for %u lanes", count);
	lanes->count = count;
	lanes->mtu = mtu;
	for (unsigned i = 0; i < count; i++)
		lanes->lane[i].next = i;

	return true;
}

bool lanes_resume(struct lanes *lanes, const struct wire_message *welcome, uint64_t now_ns,
		  struct error *err)
{
	const struct wire_control *control = &welcome->control;

	if (!lanes->count && !create_lanes(lanes, control->positions.lanes, control->mtu, err))
		return false;
	if (control->positions.lanes != lanes->count || control->mtu != lanes->mtu)
		return error_set(err, "the tree came back with other lanes or another MTU");
	lanes->epoch = welcome->epoch;
	lanes->child = welcome->child;
	lanes->parent = control->parent;
	lanes->unsent = lanes->held = (struct heap){0};
	lanes->seen = lanes->polled_ns = 0;
	lanes->progress_ns = now_ns;
	hop_sender_init(&lanes->sender, lanes->count, control->target_delay_ns,
			control->ack_delay_ns);
	for (unsigned i = 0; i < lanes->count; i++) {
		struct lane *lane = &lanes->lane[i];
		uint64_t chunk = wire_position(&control->positions, i);

		if (chunk != lane->next && chunk + lanes->count != lane->next)
			return error_set(err, "the tree came back at a chunk that this rank lacks");
		lane->node = (struct heap_node){0};
		set_unsent(lanes, lane, chunk, false);
	}
	return true;
}

void lanes_positions(const struct lanes *lanes, struct wire_positions *positions)
{
	positions->lanes = lanes->count;
	positions->base = lanes->count ? lanes->floor / lanes->count : 0;
	for (unsigned i = 0; i < lanes->count; i++)
		positions->ahead[i] = lanes->lane[i].next / lanes->count - positions->base;
}

static struct part find_part(const struct lanes *lanes, uint64_t chunk)
{
	struct collective *collective = STAILQ_FIRST(&lanes->queue);

	while (chunk >= collective->end_chunk)
		collective = STAILQ_NEXT(collective, queued);

	uint64_t offset = (chunk - collective->first_chunk) * lanes->chunk_bytes;

	return (struct part){
		.collective = collective,
		.offset = offset,
		.bytes = MIN(lanes->chunk_bytes, collective_bytes(collective) - offset),
		.header.count = collective->count,
		.header.sequence = collective->sequence,
		.header.kind = collective->kind,
		.header.type = collective->type,
		.header.op = collective->op,
		.header.no_saturate = lanes->no_saturate,
	};
}

static void read_part(const struct part *part, void *to)
{
	if (part->bytes)
		part->collective->read(part->collective, part->offset, to, part->bytes);
}

static void send_chunk(struct lanes *lanes, struct lane *lane, uint8_t *datagram, uint64_t now_ns)
{
	uint8_t *payload = datagram + WIRE_CHUNK_HEADER_BYTES;
	const struct part *part = is_repeating(lane) ? &lane->kept : &lane->part;
	struct wire_message up;

	if (is_repeating(lane)) {
		memcpy(payload, kept_input(lanes, lane), part->bytes);
	} else {
		lane->part = find_part(lanes, lane->next);
		read_part(part, payload);
	}
	lane->state = LANE_FLIGHT;
	lane->packet.small = part->bytes <= WIRE_SMALL_BYTES;
	hop_sender_send(&lanes->sender, &lane->packet, now_ns);
	wire_start(&up, WIRE_UP, lanes->epoch, lanes->child);
	up.flags = lane->sent_before ? WIRE_FLAG_REPEAT : 0;
	up.chunk = (struct wire_chunk){
		.number = lane->packet.number,
		.stamp = lane->packet.sent_ns,
		.collective = part->header,
	};
	lanes->retransmissions += lane->sent_before;
	lanes->io.send(lanes->io.context, &lanes->parent, wire_encode(datagram, &up) + part->bytes);
}

/* No lane gets further ahead than a position's one byte can tell. */
static uint64_t send_limit(const struct lanes *lanes)
{
	return MIN(lanes->end, (lanes->floor / lanes->count + UINT8_MAX) * lanes->count);
}

static bool send_chunks(struct lanes *lanes, uint64_t now_ns)
{
	uint64_t limit = send_limit(lanes);

	while (heap_deadline(&lanes->unsent) < limit) {
		struct lane *lowest = CONTAINER_OF(lanes->unsent.root, struct lane, node);

		if (!lowest->sent_before && !hop_sender_has_room(&lanes->sender))
			break;

		uint8_t *datagram = lanes->io.claim(lanes->io.context);

		if (!datagram)
			return false;
		heap_set(&lanes->unsent, &lowest->node, TIME_NEVER);
		send_chunk(lanes, lowest, datagram, now_ns);
	}
	return true;
}

static uint64_t poll_deadline(const struct lanes *lanes)
{
	uint64_t due_ns = heap_deadline(&lanes->held);

	/* Polls bypass the queue of chunks, so an occasional one measures the path beneath it. */
	if (lanes->sender.flight_count > 1)
		due_ns = MIN(due_ns, lanes->polled_ns + PATH_SAMPLE_NS);
	/* On a slow link, polls must not take the place of chunks. */
	return MAX(due_ns, lanes->polled_ns +
				   MAX(POLL_GAP_NS, hop_sender_few_frames_ns(&lanes->sender) / 2));
}

static bool send_poll(struct lanes *lanes, uint64_t now_ns)
{
	uint8_t *datagram = lanes->io.claim(lanes->io.context);
	struct wire_message poll;

	if (!datagram)
		return false;
	wire_start(&poll, WIRE_POLL, lanes->epoch, lanes->child);
	poll.feedback = (struct wire_feedback){.stamp = now_ns, .seen = lanes->seen};
	while (heap_deadline(&lanes->held) <= now_ns + POLL_GAP_NS) {
		struct lane *lane = CONTAINER_OF(lanes->held.root, struct lane, node);

		if (!wire_ranges_add(&poll.feedback, lane->packet.number))
			break;
		heap_set(&lanes->held, &lane->node,
			 now_ns + hop_sender_patience_ns(&lanes->sender, &lane->packet,
							 ++lane->polls));
	}
	lanes->polled_ns = now_ns;
	lanes->polls++;
	lanes->io.send(lanes->io.context, &lanes->parent, wire_encode(datagram, &poll));
	return true;
}

bool lanes_send(struct lanes *lanes, uint64_t now_ns)
{
	struct hop_packet *lost;

	while ((lost = hop_sender_take_lost(&lanes->sender, now_ns)))
		set_unsent(lanes, CONTAINER_OF(lost, struct lane, packet), lost->number, true);
	if (poll_deadline(lanes) <= now_ns && !send_poll(lanes, now_ns))
		return false;
	return send_chunks(lanes, now_ns);
}

uint64_t lanes_deadline(const struct lanes *lanes)
{
	return MIN(hop_sender_deadline(&lanes->sender), poll_deadline(lanes));
}

/* Brings a held chunk's next poll forward, to when a result that is merely reordered would be in.
 */
static void hurry(struct lanes *lanes, struct lane *lane, uint64_t now_ns)
{
	uint64_t due_ns = now_ns + POLL_GAP_NS + lanes->sender.window.variation_ns;

	if (lane->state == LANE_HELD && due_ns < lane->node.time_ns)
		heap_set(&lanes->held, &lane->node, due_ns);
}

static void note_stamp(struct lanes *lanes, const struct wire_chunk *result, uint64_t now_ns)
{
	if (result->stamp > lanes->seen + 1)
		for (unsigned i = 0; i < lanes->count; i++)
			if (lanes->lane[i].packet.number < result->number)
				hurry(lanes, &lanes->lane[i], now_ns);
	lanes->seen = MAX(lanes->seen, result->stamp);
}

static void finish_chunk(struct lanes *lanes, struct lane *lane, const void *result)
{
	const struct part *part = &lane->part;

	/* Another rank may still lack this chunk when the caller has its buffers back. */
	read_part(part, kept_input(lanes, lane));
	lane->kept = *part;
	if (part->bytes)
		part->collective->write(part->collective, part->offset, result, part->bytes);
	lane->next += lanes->count;
	while (lane_of(lanes, lanes->floor)->next > lanes->floor)
		lanes->floor++;
}

void lanes_receive_result(struct lanes *lanes, const struct wire_chunk *result, uint64_t now_ns)
{
	struct lane *lane = lane_of(lanes, result->number);
	const struct part *part = is_repeating(lane) ? &lane->kept : &lane->part;

	note_stamp(lanes, result, now_ns);
	if (result->number != lane->packet.number ||
	    (lane->state == LANE_UNSENT && !lane->sent_before) ||
	    result->payload_bytes != part->bytes ||
	    !wire_collective_equal(&result->collective, &part->header))
		return;
	if (lane->state == LANE_FLIGHT)
		hop_sender_settle(&lanes->sender, &lane->packet, now_ns);
	else if (lane->state == LANE_HELD)
		heap_set(&lanes->held, &lane->node, TIME_NEVER);
	if (!is_repeating(lane))
		finish_chunk(lanes, lane, result->payload);
	set_unsent(lanes, lane, lane->next, false);
	lanes->progress_ns = now_ns;
	lanes->absent_count = 0;
	while (!STAILQ_EMPTY(&lanes->queue) &&
	       STAILQ_FIRST(&lanes->queue)->end_chunk <= lanes->floor) {
		STAILQ_FIRST(&lanes->queue)->finished = true;
		STAILQ_REMOVE_HEAD(&lanes->queue, queued);
	}
}

/* The results that a fence names were sent before it. */
static void receive_fence(struct lanes *lanes, const struct wire_feedback *fence, uint64_t now_ns)
{
	lanes->seen = MAX(lanes->seen, fence->seen);
	for (unsigned i = 0; i < fence->range_count; i++)
		for (unsigned j = 0; j < fence->ranges[i].count; j++) {
			uint64_t chunk = fence->ranges[i].first + j;

			if (lane_of(lanes, chunk)->packet.number == chunk)
				hurry(lanes, lane_of(lanes, chunk), now_ns);
		}
}

/* An acknowledgement frees nothing: the chunk is asked after until its result comes. */
static void receive_acknowledged(struct lanes *lanes, const struct wire_feedback *ack,
				 uint64_t now_ns)
{
	struct hop_packets arrived = TAILQ_HEAD_INITIALIZER(arrived);
	struct hop_packet *packet;

	hop_sender_acknowledge(&lanes->sender, ack, &arrived, now_ns);
	TAILQ_FOREACH(packet, &arrived, flight) {
		struct lane *lane = CONTAINER_OF(packet, struct lane, packet);

		lane->state = LANE_HELD;
		lane->polls = 0;
		heap_set(&lanes->held, &lane->node,
			 now_ns + hop_sender_patience_ns(&lanes->sender, packet, 0));
	}
}

void lanes_receive_ack(struct lanes *lanes, const struct wire_message *ack, uint64_t now_ns)
{
	const struct wire_feedback *feedback = &ack->feedback;

	if (ack->flags & WIRE_FLAG_FENCE) {
		receive_fence(lanes, feedback, now_ns);
	} else if (!(ack->flags & WIRE_FLAG_POLLED)) {
		receive_acknowledged(lanes, feedback, now_ns);
	} else if (feedback->stamp <= now_ns) {
		hop_window_sample_path(&lanes->sender.window, now_ns - feedback->stamp, now_ns);
		if (feedback->absent_count) {
			lanes->absent_count = feedback->absent_count;
			lanes->absent_rank = feedback->absent_rank;
		}
	}
}

bool lanes_floor_is_unacknowledged(const struct lanes *lanes, size_t *payload_bytes)
{
	*payload_bytes = find_part(lanes, lanes->floor).bytes;
	return lane_of(lanes, lanes->floor)->state != LANE_HELD;
}
