#include "switch/fabric/cable.h"

#include "dataplane/capture/duplicate.h"
#include "dataplane/drop/drop.h"
#include "dataplane/packet/offload.h"
#include "dataplane/packet/snap.h"
#include "switch/fabric/faults.h"
#include "switch/fabric/sizing.h"

void cable_configure(struct cable *cable, uint32_t flight_buffers)
{
	const struct link_params *params = cable->params;

	cable->has_faults = params->jitter_ns || params->loss > 0 || params->duplicate > 0 ||
			    params->mtu || cable->rules.count ||
			    faults_last_hop_source(cable->sender);
	cable->is_ideal =
		!cable->has_faults && !params->rate_bps && !params->delay_ns && !params->down;
	/* After a delay is shortened, the frames that still have the long one hold up no others. */
	cable->flight.limit =
		MAX(flight_buffers, MIN(cable->flight.limit, flight_buffers + cable->flight.used));
}

uint32_t cable_flight_buffers(const struct cable *cable, const struct link_params *params)
{
	uint16_t mtu = cable->sender->node->config.mtu;
	uint32_t buffers = sizing_flight_buffers(cable->params, mtu);

	RULE_LIST_FOREACH(chain, &cable->rules)
	buffers += sizing_rule_buffers(&chain->running->rule, params, mtu);
	return buffers;
}

void cable_end_frame(struct cable *cable, uint64_t now_ns)
{
	cable->free_ns = MIN(cable->free_ns, now_ns);
	cable->carry = 0;
}

struct rte_mbuf *cable_take_reordered(struct cable *cable, uint64_t now_ns)
{
	struct heap_node *arrival = heap_pop(&cable->reordered, now_ns);
	struct rte_mbuf *frame = arrival ? frame_of_timer(arrival) : NULL;

	if (frame) {
		cable->flight.used -= queue_entry(frame)->buffers;
		cable->withheld -= queue_entry(frame)->is_delayed;
	}
	return frame;
}

void cable_drop_in_flight(struct cable *cable, enum drop_reason reason)
{
	struct rte_mbuf *frame;

	while ((frame = cable_take(cable, TIME_NEVER)))
		port_drop(cable->sender, frame, reason);
}

/* PFC frames all get the most jitter, since a resume that passed its pause would be lost. */
static void launch(struct cable *cable, struct rte_mbuf *frame, uint64_t rule_delay_ns)
{
	const struct link_params *params = cable->params;
	uint64_t jitter_ns = params->jitter_ns && frame_meta(frame)->probe != PROBE_PAUSE
				     ? rng_below(&cable->rng, params->jitter_ns + 1)
				     : params->jitter_ns;
	uint64_t time_ns = cable->free_ns + params->delay_ns + jitter_ns;

	if (rule_delay_ns) {
		cable->withheld++;
		cable_add_reordered(cable, frame, time_ns + rule_delay_ns, true);
	} else {
		cable_add_in_flight(cable, frame, time_ns);
	}
}

/* A deep copy, since the receiver may keep or change either. */
static void duplicate(struct cable *cable, struct rte_mbuf *frame, uint64_t rule_delay_ns)
{
	struct port *port = cable->sender;
	const struct pools *pools = &port->node->pools;
	struct rte_mempool *pool =
		frame->pkt_len <= SMALL_BUFFER_BYTES ? pools->small : pools->frames;
	struct rte_mbuf *copy = cable_has_room(cable) ? frame_copy(frame, pool) : NULL;

	if (!copy)
		return;
	*queue_entry(copy) = (struct queue_entry){.buffers = 1, .class = queue_entry(frame)->class};
	cable->duplicates += frame_is_counted(frame);
	TRACE(port->node, frame, "the link duplicates it");
	capture_duplicate(port->node, port, frame);
	capture_enqueue(port->node, port, copy);
	launch(cable, copy, rule_delay_ns);
}

/*
 * The receiver's check of the frame check sequence finds any damage, so a corrupted frame ends
 * there. It must: not every packet has a checksum of its own. Probes count it as the link's loss.
 */
static void lose(struct cable *cable, struct rte_mbuf *frame, const struct rule *rule)
{
	bool is_receivers =
		!rule->is_on_link && rule->place.node == cable->receiver->node->config.index;

	cable->receiver->node->now_ns = cable->sender->node->now_ns;
	if (rule->action == RULE_CORRUPT) {
		port_drop(cable->receiver, frame, DROP_BAD_FCS);
		return;
	}
	cable->withheld++;
	port_drop(is_receivers ? cable->receiver : cable->sender, frame, DROP_RULE);
}

static bool draw(struct cable *cable, const struct rte_mbuf *frame, enum fault_kind kind,
		 double share)
{
	bool takes = rng_chance(&cable->rng, share);

	if (share > 0)
		faults_override(&(struct fault){cable->sender, cable->receiver, frame, kind,
						.share = share},
				&takes);
	return takes;
}

/* DROP_REASON_COUNT if it crosses. */
static enum drop_reason find_loss(struct cable *cable, const struct rte_mbuf *frame)
{
	const struct link_params *params = cable->params;
	struct fault_source *source = faults_last_hop_source(cable->sender);

	if (params->mtu && offload_wire_bytes(frame) > params->mtu + (uint32_t)FRAME_OVERHEAD_BYTES)
		return DROP_LINK_MTU;
	if (draw(cable, frame, FAULT_LOSS, params->loss))
		return DROP_LINK_LOSS;
	return source && frame_is_counted(frame) ? source->last_hop(source, cable->sender, frame)
						 : DROP_REASON_COUNT;
}

/* Rules come first, so that random loss does not change which frame is the Nth. */
void cable_send_with_faults(struct cable *cable, struct rte_mbuf *frame)
{
	struct rule_verdict verdict = {0};
	enum drop_reason reason;

	if (cable->rules.count)
		verdict = rules_run(&cable->rules, cable->sender, cable->receiver, frame);
	if (verdict.loses) {
		lose(cable, frame, verdict.loses);
	} else if ((reason = find_loss(cable, frame)) != DROP_REASON_COUNT) {
		port_drop(cable->sender, frame, reason);
	} else {
		launch(cable, frame, verdict.delay_ns);
		if (draw(cable, frame, FAULT_DUPLICATE, cable->params->duplicate))
			duplicate(cable, frame, verdict.delay_ns);
	}
}
