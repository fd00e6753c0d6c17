#include "switch/offline/runner/rank.h"

#include "dataplane/packet/snap.h"
#include "reduce/wire/frame.h"
#include "reduce/wire/layout.h"
#include "switch/offline/runner/host_costs.h"

#define HEADER_BYTES (WIRE_ETHERNET_BYTES + WIRE_IP_UDP_BYTES)

struct injection {
	struct runner_event event;
	LIST_ENTRY(injection) siblings;
	struct runner_rank *rank;
	enum runner_direction direction;
	size_t length;
	uint8_t datagram[];
};

struct runner_rank {
	struct runner *runner;
	struct member *member;
	struct access_port *access;
	struct wire_endpoint endpoint;
	uint32_t node;
	uint64_t stopped_ns; /* until when */
	struct runner_event step, node_resumes;
	struct host_costs costs;
	runner_submitter *submit;
	struct collectives delayed; /* calls that have yet to reach the member */
	struct runner_event call_starts, may_send;
	/* Its TX ring. `claim` fills the next slot before that is counted. */
	struct rte_mbuf *ring[RUNNER_RANK_BUFFERS];
	unsigned ring_count;
	bool ring_was_full;
	bool is_paused; /* by backpressure: off the list until its NIC has room */
	TAILQ_ENTRY(runner_rank) sending;
	uint64_t sent_bytes, received_bytes;
	runner_tap *tap;
	void *tap_context;
	LIST_HEAD(, injection) injections;
};

static void *claim(void *context)
{
	struct runner_rank *rank = context;
	uint64_t send_ns = host_costs_send_ns(&rank->costs);
	struct rte_mbuf *frame = NULL;

	if (send_ns > rank->runner->now_ns) {
		runner_schedule(rank->runner, &rank->may_send, send_ns);
		return NULL;
	}
	if (rank->ring_count < RUNNER_RANK_BUFFERS)
		frame = rank->ring[rank->ring_count] =
			rte_pktmbuf_alloc(rank->runner->pools.frames);
	rank->ring_was_full |= !frame;
	return frame ? rte_pktmbuf_mtod_offset(frame, void *, HEADER_BYTES) : NULL;
}

/* Whether the simulation leaves out the payload of that frame. Short ones stay whole. */
static bool is_snapped(const struct runner *runner, const struct rte_mbuf *frame, size_t offset)
{
	return runner->topology->timing_only && frame->pkt_len > SMALL_BUFFER_BYTES &&
	       layout_has_elements(rte_pktmbuf_mtod_offset(frame, const void *, offset));
}

static void post(struct runner_rank *rank, const struct wire_endpoint *to, size_t length)
{
	struct rte_mbuf *frame = rank->ring[rank->ring_count];

	wire_frame_write(rte_pktmbuf_append(frame, HEADER_BYTES + length), &rank->endpoint, to,
			 length);
	rank->sent_bytes += frame->pkt_len;
	if (to->udp_port == WIRE_UDP_PORT)
		host_costs_count(&rank->costs, length, rank->runner->now_ns);
	if (is_snapped(rank->runner, frame, HEADER_BYTES))
		frame->data_len = SNAP_BYTES;
	rank->ring[rank->ring_count] = size_classes_fit(&rank->runner->size_classes, frame);
	if (rank->ring_count++ == 0)
		TAILQ_INSERT_TAIL(&rank->runner->sending, rank, sending);
}

static bool passes_tap(struct runner_rank *rank, enum runner_direction direction,
		       const void *datagram, size_t length)
{
	return !rank->tap || rank->tap(rank->tap_context, rank, direction, datagram, length);
}

static void send_datagram(void *context, const struct wire_endpoint *to, size_t length)
{
	struct runner_rank *rank = context;
	struct rte_mbuf *frame = rank->ring[rank->ring_count];

	if (passes_tap(rank, RUNNER_UP, rte_pktmbuf_mtod_offset(frame, void *, HEADER_BYTES),
		       length))
		post(rank, to, length);
	else
		rte_pktmbuf_free(frame);
}

static bool node_is_stopped(void *context)
{
	const struct runner_rank *rank = context;

	return rank->runner->now_ns < rank->runner->nodes[rank->node].stopped_ns;
}

/* Until when nothing reaches its member. */
static uint64_t rx_stopped_until_ns(const struct runner_rank *rank)
{
	return MAX(rank->stopped_ns, rank->runner->nodes[rank->node].stopped_ns);
}

bool runner_flush_ranks(struct runner *runner)
{
	struct runner_rank *rank;
	bool took = false;

	while ((rank = TAILQ_FIRST(&runner->sending))) {
		TAILQ_REMOVE(&runner->sending, rank, sending);
		if (node_is_stopped(rank))
			runner_schedule(runner, &rank->node_resumes,
					runner->nodes[rank->node].stopped_ns);
		rank->is_paused = node_is_stopped(rank) || !access_port_has_room(rank->access);
		if (rank->is_paused)
			continue;
		fabric_receive(runner->fabric, rank->access, rank->ring, rank->ring_count,
			       runner->now_ns);
		rank->ring_count = 0;
		if (rank->ring_was_full)
			runner_schedule(runner, &rank->step, runner->now_ns);
		rank->ring_was_full = false;
		took = true;
	}
	return took;
}

static void resume(void *device)
{
	struct runner_rank *rank = device;

	if (rank->is_paused)
		TAILQ_INSERT_TAIL(&rank->runner->sending, rank, sending);
	rank->is_paused = false;
}

static void resume_with_node(struct runner *runner UNUSED, struct runner_event *event)
{
	resume(CONTAINER_OF(event, struct runner_rank, node_resumes));
}

/* Returns it in one piece, which may be `room`. Of a snapped frame only the header is there. */
static const void *gather(const struct runner *runner, const struct rte_mbuf *frame,
			  const struct wire_datagram *found, uint8_t room[WIRE_MTU_MAX])
{
	if (!is_snapped(runner, frame, found->offset))
		return rte_pktmbuf_read(frame, found->offset, found->length, room);
	return memcpy(room, rte_pktmbuf_mtod_offset(frame, const void *, found->offset),
		      SNAP_BYTES - HEADER_BYTES);
}

static unsigned receive_frames(void *device, struct rte_mbuf **frames, unsigned count)
{
	struct runner_rank *rank = device;
	uint8_t gathered[WIRE_MTU_MAX];

	if (rank->runner->now_ns < rx_stopped_until_ns(rank))
		return 0;
	for (unsigned i = 0; i < count; i++) {
		struct rte_mbuf *frame = frames[i];
		struct wire_datagram found;

		if (wire_frame_read(rte_pktmbuf_mtod(frame, void *), frame->data_len,
				    frame->pkt_len, &found) >= WIRE_FRAME_OURS &&
		    wire_endpoint_equal(&found.to, &rank->endpoint)) {
			const void *datagram = gather(rank->runner, frame, &found, gathered);

			rank->received_bytes += frame->pkt_len;
			if (found.from.udp_port == WIRE_UDP_PORT)
				host_costs_count(&rank->costs, found.length, rank->runner->now_ns);
			if (passes_tap(rank, RUNNER_DOWN, datagram, found.length))
				member_receive(runner_rank_member(rank), datagram, found.length,
					       found.marks, &found.from, rank->runner->now_ns);
		}
		rte_pktmbuf_free(frame);
	}
	return count;
}

static void step(struct runner *runner, struct runner_event *event)
{
	struct runner_rank *rank = CONTAINER_OF(event, struct runner_rank, step);
	uint64_t deadline_ns = rank->stopped_ns;

	if (runner->now_ns >= deadline_ns)
		deadline_ns = member_step(rank->member, runner->now_ns);
	runner_schedule(runner, event, deadline_ns);
}

static void step_to_send(struct runner *runner, struct runner_event *event)
{
	runner_schedule(runner, &CONTAINER_OF(event, struct runner_rank, may_send)->step,
			runner->now_ns);
}

static uint64_t call_delay_ns(const struct runner_rank *rank, const struct collective *call)
{
	if (!rank->costs.calibration->given)
		return 0;
	return host_costs_call_ns(&rank->costs, call,
				  member_stats(rank->member).algorithm == WIRE_ALGORITHM_SWITCH);
}

static void delay_first_call(struct runner_rank *rank)
{
	runner_schedule(rank->runner, &rank->call_starts,
			rank->runner->now_ns + call_delay_ns(rank, STAILQ_FIRST(&rank->delayed)));
}

static void start_call(struct runner *runner, struct runner_event *event)
{
	struct runner_rank *rank = CONTAINER_OF(event, struct runner_rank, call_starts);
	struct collective *call = STAILQ_FIRST(&rank->delayed);

	STAILQ_REMOVE_HEAD(&rank->delayed, submitted);
	if (!STAILQ_EMPTY(&rank->delayed))
		delay_first_call(rank);
	rank->submit(runner_rank_member(rank), call, runner->now_ns);
}

void runner_rank_submit(struct runner_rank *rank, struct collective *call)
{
	bool is_first = STAILQ_EMPTY(&rank->delayed);

	host_costs_set_networks(&rank->costs, member_rank_config(rank->member).networks);
	if (is_first && !call_delay_ns(rank, call)) {
		rank->submit(runner_rank_member(rank), call, rank->runner->now_ns);
		return;
	}
	STAILQ_INSERT_TAIL(&rank->delayed, call, submitted);
	if (is_first)
		delay_first_call(rank);
}

struct runner_rank *runner_rank_create(struct runner *runner, uint32_t node,
				       const struct member_config *config, struct error *err)
{
	struct runner_rank *rank = calloc(1, sizeof(*rank));
	const struct datagram_io io = {
		.claim = claim,
		.send = send_datagram,
		.context = rank,
		.is_unread = node_is_stopped,
		.shared_payload = runner->topology->timing_only ? runner->shared_payload : NULL};
	const struct access_port_config access = {
		.name = "bypass",
		.spec = "virtual",
		.transmit = receive_frames,
		.resume = resume,
		.device = rank,
	};
	uint64_t random = rng_next(&runner->rng);

	if (!rank) {
		error_format(err, "no memory for a rank");
		return NULL;
	}
	rank->runner = runner;
	rank->node = node;
	rank->submit = member_submit;
	rank->step.run = step;
	rank->node_resumes.run = resume_with_node;
	rank->call_starts.run = start_call;
	rank->may_send.run = step_to_send;
	rank->costs = host_costs_of(runner->topology, node, config->rank, config->size);
	STAILQ_INIT(&rank->delayed);
	rank->endpoint.ip = runner->topology->nodes[node].ip;
	rank->endpoint.udp_port = 0xc000 | random >> 48;
	memcpy(&rank->endpoint.mac, &random, sizeof(rank->endpoint.mac));
	rank->endpoint.mac.bytes[0] = 0x06;
	if ((rank->member = member_create(config, &io, runner->now_ns, err)) &&
	    (rank->access = access_port_create(&access, err)) &&
	    fabric_plug(runner->fabric, node, rank->access, runner->now_ns, err)) {
		runner_schedule(runner, &rank->step, runner->now_ns);
		return rank;
	}
	access_port_destroy(rank->access);
	member_destroy(rank->member);
	free(rank);
	return NULL;
}

void runner_rank_destroy(struct runner_rank *rank)
{
	struct runner *runner = rank->runner;
	struct injection *next;

	fabric_unplug(runner->fabric, rank->access, runner->now_ns);
	runner_schedule(runner, &rank->step, TIME_NEVER);
	runner_schedule(runner, &rank->node_resumes, TIME_NEVER);
	runner_schedule(runner, &rank->call_starts, TIME_NEVER);
	runner_schedule(runner, &rank->may_send, TIME_NEVER);
	for (struct injection *injection = LIST_FIRST(&rank->injections); injection;
	     injection = next) {
		next = LIST_NEXT(injection, siblings);
		runner_schedule(runner, &injection->event, TIME_NEVER);
		free(injection);
	}
	if (rank->ring_count && !rank->is_paused)
		TAILQ_REMOVE(&runner->sending, rank, sending);
	rte_pktmbuf_free_bulk(rank->ring, rank->ring_count);
	access_port_destroy(rank->access);
	member_destroy(rank->member);
	free(rank);
}

struct member *runner_rank_member(struct runner_rank *rank)
{
	runner_schedule(rank->runner, &rank->step, rank->runner->now_ns);
	return rank->member;
}

const struct member *runner_rank_peek(const struct runner_rank *rank)
{
	return rank->member;
}

uint64_t runner_rank_now_ns(const struct runner_rank *rank)
{
	return rank->runner->now_ns;
}

uint64_t runner_rank_sent_bytes(const struct runner_rank *rank)
{
	return rank->sent_bytes;
}

uint64_t runner_rank_received_bytes(const struct runner_rank *rank)
{
	return rank->received_bytes;
}

void runner_rank_stop(struct runner_rank *rank, uint64_t until_ns)
{
	rank->stopped_ns = MAX(rank->stopped_ns, until_ns);
}

void runner_rank_set_submitter(struct runner_rank *rank, runner_submitter *submit)
{
	rank->submit = submit;
}

void runner_rank_set_tap(struct runner_rank *rank, runner_tap *tap, void *context)
{
	rank->tap = tap;
	rank->tap_context = context;
}

static void run_injection(struct runner *runner, struct runner_event *event)
{
	struct injection *injection = CONTAINER_OF(event, struct injection, event);
	struct runner_rank *rank = injection->rank;
	struct wire_endpoint group = wire_group();
	void *datagram;

	if (runner->now_ns < rx_stopped_until_ns(rank)) {
		runner_schedule(runner, event, rx_stopped_until_ns(rank));
		return;
	}
	if (injection->direction == RUNNER_DOWN) {
		member_receive(runner_rank_member(rank), injection->datagram, injection->length, 0,
			       &group, runner->now_ns);
	} else if ((datagram = claim(rank))) {
		memcpy(datagram, injection->datagram, injection->length);
		post(rank, &group, injection->length);
	} else {
		runner_schedule(runner, event, runner->now_ns + NS_PER_US);
		return;
	}
	LIST_REMOVE(injection, siblings);
	free(injection);
}

bool runner_rank_inject(struct runner_rank *rank, enum runner_direction direction,
			const void *datagram, size_t length, uint64_t time_ns)
{
	struct injection *injection = malloc(sizeof(*injection) + length);

	if (!injection)
		return false;
	*injection = (struct injection){
		.event.run = run_injection, .rank = rank, .direction = direction, .length = length};
	memcpy(injection->datagram, datagram, length);
	LIST_INSERT_HEAD(&rank->injections, injection, siblings);
	runner_schedule(rank->runner, &injection->event, time_ns);
	return true;
}
