/*
 * One direction of a link, or of a port's connection to its device: its rate, delay, faults and
 * rules, and the frames in flight on it. Frames stay mbufs all the way. The rate counts each frame
 * plus 24 bytes, and an idle cable earns no credit. It has no timer: its owner sends when it may,
 * and takes what has arrived. Inline, for the fast path. The worker only. Private to the fabric.
 */
#pragma once

#include "control/topology/topology.h"
#include "switch/fabric/rules.h"

struct cable {
	const struct link_params *params;
	/* In flight: a FIFO list, and a heap of the frames that jitter or a rule has reordered. */
	struct rte_mbuf *first, *last;
	struct heap reordered;
	struct budget flight; /* their buffers. At its limit the sender waits, and so is slower. */
	uint64_t free_ns;     /* when the last frame will have been sent */
	uint64_t carry;       /* the remainder of that time below 1 ns, times the rate */
	bool has_faults;      /* or rules */
	bool is_ideal;        /* it has none of those, no rate and no delay */

	/* Drops count at these. They are the same port where the other end is not in this fabric.
	 */
	struct port *sender, *receiver;
	struct rng rng;
	uint32_t duplicates; /* that it has made of counted frames */
	uint32_t
		withheld; /* frames that a rule has dropped or is delaying: no loss of the link's */
	struct rule_list rules;
};

/* After a change of its parameters or rules. It may then have that many buffers in flight. */
void cable_configure(struct cable *cable, uint32_t flight_buffers);
/* What its rate and delay and its rules' delays need, at the rate of `params`. */
uint32_t cable_flight_buffers(const struct cable *cable, const struct link_params *params);
/* After a change of its rate. */
void cable_end_frame(struct cable *cable, uint64_t now_ns);
void cable_drop_in_flight(struct cable *cable, enum drop_reason reason);

void cable_send_with_faults(struct cable *cable, struct rte_mbuf *frame);
struct rte_mbuf *cable_take_reordered(struct cable *cable, uint64_t now_ns);

static inline bool cable_is_empty(const struct cable *cable)
{
	return !cable->first && !cable->reordered.root;
}

static inline bool cable_has_room(const struct cable *cable)
{
	return cable->flight.used < cable->flight.limit;
}

/* Whether the port has a frame that there is room for. A PFC frame must not wait for that. */
static inline bool cable_takes_from(const struct cable *cable, const struct port *port)
{
	return port_has_frames(port) &&
	       (likely(cable_has_room(cable)) || port->busy_classes >> CLASS_PAUSE);
}

static inline bool cable_may_send(const struct cable *cable, const struct port *port,
				  uint64_t now_ns)
{
	return cable->free_ns <= now_ns && cable_takes_from(cable, port);
}

static inline uint64_t cable_arrival_ns(struct rte_mbuf *frame)
{
	return frame ? queue_entry(frame)->arrival.time_ns : TIME_NEVER;
}

/* When a frame in flight next arrives, or TIME_NEVER. */
static inline uint64_t cable_next_arrival_ns(const struct cable *cable)
{
	return MIN(cable_arrival_ns(cable->first), heap_deadline(&cable->reordered));
}

/* When its owner next has something to send from the port, or to take. */
static inline uint64_t cable_deadline_ns(const struct cable *cable, const struct port *port,
					 uint64_t now_ns)
{
	uint64_t send_ns = cable_takes_from(cable, port) ? cable->free_ns : TIME_NEVER;
	uint64_t arrive_ns = cable_next_arrival_ns(cable);

	return MAX(MIN(send_ns, arrive_ns), now_ns);
}

static inline void cable_add_reordered(struct cable *cable, struct rte_mbuf *frame,
				       uint64_t time_ns, bool is_delayed)
{
	struct queue_entry *place = queue_entry(frame);

	cable->flight.used += place->buffers;
	place->is_delayed = is_delayed;
	place->arrival = (struct heap_node){0};
	heap_set(&cable->reordered, &place->arrival, time_ns);
}

static inline void cable_add_in_flight(struct cable *cable, struct rte_mbuf *frame,
				       uint64_t time_ns)
{
	struct queue_entry *place = queue_entry(frame);

	if (cable->first && unlikely(time_ns < cable_arrival_ns(cable->last))) {
		cable_add_reordered(cable, frame, time_ns, false);
		return;
	}
	cable->flight.used += place->buffers;
	place->next = NULL;
	place->arrival.time_ns = time_ns;
	*(cable->first ? &queue_entry(cable->last)->next : &cable->first) = frame;
	cable->last = frame;
}

/* Takes the frame, whose queue entry has its buffers. It starts when the one before it has ended.
 */
static __rte_always_inline void cable_send(struct cable *cable, struct rte_mbuf *frame,
					   uint64_t now_ns)
{
	uint64_t rate_bps = cable->params->rate_bps;

	if (now_ns > cable->free_ns) {
		cable->free_ns = now_ns;
		cable->carry = 0;
	}
	if (rate_bps) {
		uint64_t scaled =
			(uint64_t)(frame->pkt_len + FRAME_GAP_BYTES) * 8 * NS_PER_S + cable->carry;

		cable->free_ns += scaled / rate_bps;
		cable->carry = scaled % rate_bps;
	}
	if (unlikely(cable->has_faults))
		cable_send_with_faults(cable, frame);
	else
		cable_add_in_flight(cable, frame, cable->free_ns + cable->params->delay_ns);
}

/* The next frame that has arrived, or NULL. */
static inline struct rte_mbuf *cable_take(struct cable *cable, uint64_t now_ns)
{
	struct rte_mbuf *frame = cable->first;

	if (!frame || cable_arrival_ns(frame) > MIN(now_ns, heap_deadline(&cable->reordered)))
		return cable->reordered.root ? cable_take_reordered(cable, now_ns) : NULL;
	cable->first = queue_entry(frame)->next;
	cable->flight.used -= queue_entry(frame)->buffers;
	return frame;
}

/* One burst of them, counted in buffers. Returns how many frames. */
static inline unsigned cable_take_burst(struct cable *cable, struct rte_mbuf *frames[FRAME_BURST],
					uint64_t now_ns)
{
	struct rte_mbuf *frame;
	unsigned count = 0;

	for (unsigned buffers = 0; buffers < FRAME_BURST && (frame = cable_take(cable, now_ns));) {
		buffers += frame->nb_segs;
		frames[count++] = frame;
	}
	return count;
}
