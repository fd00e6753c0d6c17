#include "switch/fabric/rules.h"

#include "base/units.h"
#include "control/pcap/filter.h"
#include "dataplane/capture/sink.h"
#include "dataplane/drop/drop.h"
#include "dataplane/egress/enqueue.h"
#include "dataplane/packet/parse.h"
#include "dataplane/packet/snap.h"
#include "dataplane/shard/shard.h"
#include "switch/fabric/faults.h"

#define ADDRESS_BYTES (2 * (size_t)RTE_ETHER_ADDR_LEN)
#define FRAME_BYTES_MAX (WIRE_MTU_MAX + FRAME_OVERHEAD_BYTES)
/* The origin of a mirror's copy. No rule sees one, so mirrors cannot feed each other. */
#define ORIGIN_MIRROR TARGET_FLOOD
/* Where a host gets a mirror's copies. A rank's own attachment never does. */
#define HOST_MIRROR_PORT "tap"

/* A frame in one piece, for filters. It is made when the first of them needs it. */
struct view {
	const uint8_t *bytes;
	uint32_t held, length;
	uint8_t gathered[FRAME_BYTES_MAX];
};

static void view_whole(struct view *view, const struct rte_mbuf *frame)
{
	view->held = 0;
	for (const struct rte_mbuf *segment = frame; segment; segment = segment->next)
		view->held += segment->data_len;
	view->held = MIN(view->held, FRAME_BYTES_MAX);
	view->length = frame->pkt_len;
	view->bytes = rte_pktmbuf_read(frame, 0, view->held, view->gathered);
}

static bool has_tag_at(const struct view *view, size_t offset)
{
	rte_be16_t type;

	if (view->held < offset + RTE_VLAN_HLEN + sizeof(type))
		return false;
	memcpy(&type, view->bytes + offset, sizeof(type));
	return is_vlan_type(type);
}

static void view_untagged(struct view *view, const struct rte_mbuf *frame)
{
	size_t tag_bytes = 0;

	view_whole(view, frame);
	while (has_tag_at(view, ADDRESS_BYTES + tag_bytes))
		tag_bytes += RTE_VLAN_HLEN;
	if (!tag_bytes)
		return;
	view->held -= tag_bytes;
	view->length -= tag_bytes;
	memmove(view->gathered, view->bytes, ADDRESS_BYTES);
	memmove(view->gathered + ADDRESS_BYTES, view->bytes + ADDRESS_BYTES + tag_bytes,
		view->held - ADDRESS_BYTES);
	view->bytes = view->gathered;
}

static bool passes_filter(const struct running_rule *running, struct view views[2],
			  const struct rte_mbuf *frame)
{
	struct view *view = &views[running->skips_tags];

	if (!running->filter)
		return true;
	if (!view->bytes)
		(running->skips_tags ? view_untagged : view_whole)(view, frame);
	return capture_filter_matches(running->filter, view->bytes, view->held, view->length);
}

/* There is one writer, so it takes no locked instruction. */
static uint64_t count_one(_Atomic uint64_t *counter)
{
	uint64_t count = atomic_load_explicit(counter, memory_order_relaxed) + 1;

	atomic_store_explicit(counter, count, memory_order_relaxed);
	return count;
}

static bool starts_burst(struct running_rule *running, uint64_t number)
{
	switch (running->rule.selector) {
	case RULE_NTH:
		return number == running->rule.n;
	case RULE_EVERY:
		return number % running->rule.n == 0;
	case RULE_SHARE:
		return !running->burst_left && rng_chance(&running->rng, running->burst_chance);
	case RULE_ALL:
		break;
	}
	return true;
}

static bool selects(struct running_rule *running, struct fault fault)
{
	const struct rule *rule = fault.rule = &running->rule;

	if (starts_burst(running, count_one(&running->matched)))
		running->burst_left = MAX(rule->burst, 1);

	bool is_selected = running->burst_left;

	running->burst_left -= is_selected;
	if (rule->selector != RULE_ALL &&
	    (rule->action == RULE_DROP || rule->action == RULE_CORRUPT))
		faults_override(&fault, &is_selected);
	if (is_selected)
		count_one(&running->hits);
	return is_selected;
}

void rule_find_mirror(struct running_rule *running, const struct node *node)
{
	const char *name =
		*running->rule.mirror.port ? running->rule.mirror.port : HOST_MIRROR_PORT;
	const struct port *port;

	TAILQ_FOREACH(port, &node->ports, siblings)
		if (!port->is_link && capture_names_port(name, port)) {
			atomic_store_explicit(&running->mirror,
					      (uint64_t)port->status.worker << 32 | port->id,
					      memory_order_relaxed);
			return;
		}
}

/* Straight to the port's queue, so that no node learns from the copy, routes it or reduces it. */
static void mirror(const struct running_rule *running, struct port *from,
		   const struct rte_mbuf *frame)
{
	struct node *node = from->node;
	struct node *target = &fabric_node_of(node)->all[running->rule.mirror.node].node;
	struct shard *shard = node->config.shard;
	uint64_t place = atomic_load_explicit(&running->mirror, memory_order_relaxed);
	struct handoff handoff = {.port = (uint32_t)place,
				  .node = target->config.index,
				  .kind = HANDOFF_TRANSMIT,
				  .class = CLASS_DEFAULT};
	bool is_handed_off = place && shard && place >> 32 != shard->index;
	struct port *port = is_handed_off ? NULL : node_port(target, handoff.port);

	if (!port && !is_handed_off) {
		port_count_drop(from, DROP_NO_PORT, 1);
		return;
	}
	if (!(handoff.frame = frame_copy(frame, node->pools.frames))) {
		port_count_drop(from, DROP_NO_BUFFER, 1);
		return;
	}
	*frame_meta(handoff.frame) =
		(struct frame_meta){.origin = ORIGIN_MIRROR, .hops = 1, .class = CLASS_DEFAULT};
	target->now_ns = node->now_ns;
	if (port)
		port_enqueue(port, handoff.frame, CLASS_DEFAULT, node->now_ns);
	else if (!shard_send(shard, place >> 32, &handoff))
		port_drop(from, handoff.frame, DROP_WORKER_BUSY);
}

static void act(const struct running_rule *running, struct port *port, const struct rte_mbuf *frame,
		struct rule_verdict *verdict)
{
	const struct rule *rule = &running->rule;
	const struct node *node = port->node;

	switch (rule->action) {
	case RULE_DROP:
	case RULE_CORRUPT:
		TRACE(node, frame, "rule \"%s\" %s it", rule->name,
		      rule->action == RULE_DROP ? "drops" : "corrupts");
		if (!verdict->loses)
			verdict->loses = rule;
		break;
	case RULE_DELAY:
		TRACE(node, frame, "rule \"%s\" delays it by %s", rule->name,
		      units_duration(rule->delay_ns).text);
		verdict->delay_ns += rule->delay_ns;
		break;
	case RULE_MIRROR:
		TRACE(node, frame, "rule \"%s\" mirrors it to %s%s%s", rule->name,
		      node->config.node_table->names[rule->mirror.node],
		      *rule->mirror.port ? ":" : "", rule->mirror.port);
		mirror(running, port, frame);
		break;
	}
}

struct rule_verdict rules_run(const struct rule_list *list, struct port *port,
			      const struct port *receiver, const struct rte_mbuf *frame)
{
	const struct fault fault = {port, receiver, frame, .kind = FAULT_RULE};
	struct rule_verdict verdict = {0};
	struct view views[2];

	if (!frame_is_counted(frame) || frame_meta(frame)->origin == ORIGIN_MIRROR)
		return verdict;
	views[0].bytes = views[1].bytes = NULL;
	RULE_LIST_FOREACH(chain, list)
	if (passes_filter(chain->running, views, frame) && selects(chain->running, fault))
		act(chain->running, port, frame, &verdict);
	return verdict;
}
