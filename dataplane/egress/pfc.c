#include "dataplane/egress/pfc.h"

#include "dataplane/egress/budget.h"
#include "dataplane/egress/queue.h"
#include "dataplane/shard/shard.h"

#define RETRY_NS (50 * NS_PER_US)

/* The value of a HANDOFF_PFC_RELEASE. */
union release {
	struct {
		uint64_t priority : 3, buffers : 24, bytes : 37;
	};
	uint64_t value;
};

static void refresh_by(struct port *port, uint64_t time_ns)
{
	port->pfc.refresh_ns = MIN(port->pfc.refresh_ns, time_ns);
	port_set_pfc_timer(port);
}

/* A frame that is still queued is rewritten, so a port never has more than one. */
static void send_pauses(struct port *port, uint8_t priorities, uint64_t now_ns)
{
	struct node *node = port->node;
	struct rte_mbuf *queued = port->queues[CLASS_PAUSE].head;
	struct pfc_message message = {0};

	if (queued)
		pfc_frame_read(rte_pktmbuf_mtod(queued, void *), queued->data_len, &message);
	message.priorities |= priorities;
	for (unsigned i = 0; i < PFC_PRIORITIES; i++)
		message.quanta[i] = port->status.pfc.pausing >> i & 1 ? PFC_QUANTA_MAX : 0;
	if (port->status.pfc.pausing)
		refresh_by(port, now_ns + pfc_quanta_ns(port, PFC_QUANTA_MAX) / 2);
	if (!port->status.up || port->no_carrier)
		return;

	struct rte_mbuf *frame = queued ? queued : rte_pktmbuf_alloc(node->pools.small);

	if (!frame)
		return;
	pfc_frame_write(rte_pktmbuf_mtod(frame, uint8_t *), node->endpoint.mac, &message);
	if (queued)
		return;
	frame->pkt_len = frame->data_len = PFC_FRAME_BYTES;
	*frame_meta(frame) = node_own_meta(node, node->config.index, 0, CLASS_FEEDBACK);
	frame_meta(frame)->probe = PROBE_PAUSE;
	TRACE(node, frame, "PFC for port %s, with priorities %#04x paused", port->status.name,
	      port->status.pfc.pausing);
	queue_append_one(port, frame, CLASS_PAUSE, now_ns);
	port->wake(port, now_ns); /* also if its other frames wait for room on the link */
}

/*
 * A dynamic threshold, as in a switch with a shared buffer: the more that all ports hold, the less
 * each may. What keeps the port's own link busy is always allowed.
 */
static uint64_t xoff_bytes(const struct port *in, unsigned priority)
{
	const struct node *node = in->node;
	uint32_t fixed = node->config.settings.qos.classes[CLASS_TC0 + priority].buffer_bytes;
	uint64_t shared = MIN(PFC_SHARED_BDPS * (uint64_t)in->pfc.accounts[priority].bdp_bytes,
			      budget_shared_bytes(&node->config));
	uint64_t held = node->qos.held_bytes[priority];

	return fixed ? fixed : MAX(in->pfc.floor_bytes, shared - MIN(held, shared));
}

static bool may_resume(const struct port *in, unsigned priority)
{
	uint64_t bytes = in->pfc.accounts[priority].bytes, xoff = xoff_bytes(in, priority);

	return !bytes || bytes + MAX(2U * in->node->config.mtu, xoff / 4) <= xoff ||
	       !(in->node->qos.lossless >> priority & 1);
}

bool pfc_charge(struct port *in, const struct port *out, struct rte_mbuf *frame,
		enum egress_class class, uint64_t now_ns)
{
	struct node *node = in->node;
	unsigned priority = class - CLASS_TC0;
	struct pfc_account *account = &in->pfc.accounts[priority];
	bool is_pausing = in->status.pfc.pausing >> priority & 1;
	uint32_t bytes = MAX(frame->pkt_len, frame->nb_segs * budget_cell_bytes(node->config.mtu));

	if (is_pausing && account->buffers + frame->nb_segs >
				  account->buffers_at_pause + in->pfc.headroom_buffers)
		return false;
	queue_entry(frame)->pfc_port = in->id;
	queue_entry(frame)->pfc_bytes = bytes;
	account->bdp_bytes = out->bdp_bytes;
	account->bytes += bytes;
	account->buffers += frame->nb_segs;
	node->qos.held_bytes[priority] += bytes;
	if (is_pausing || account->bytes < xoff_bytes(in, priority))
		return true;
	TRACE(node, frame, "%" PRIu64 " bytes of class %s from port %s are queued: it is paused",
	      account->bytes, egress_class_name(class), in->status.name);
	account->buffers_at_pause = account->buffers;
	in->status.pfc.pausing |= 1U << priority;
	send_pauses(in, in->status.pfc.pausing, now_ns);
	return true;
}

static void release_here(struct port *in, union release release)
{
	struct pfc_account *account = &in->pfc.accounts[release.priority];
	uint8_t bit = 1U << release.priority;

	account->bytes -= release.bytes;
	account->buffers -= release.buffers;
	in->node->qos.held_bytes[release.priority] -= release.bytes;
	if (!(in->status.pfc.pausing & bit) || !may_resume(in, release.priority))
		return;
	in->status.pfc.pausing &= ~bit;
	send_pauses(in, bit, in->node->now_ns);
}

/* A proxy's account is what the real port has yet to be told. It is kept if the ring is full. */
static void report(struct port *proxy, unsigned priority)
{
	struct node *node = proxy->node;
	struct pfc_account *account = &proxy->pfc.accounts[priority];
	const union release release = {{priority, account->buffers, account->bytes}};
	const struct handoff update = {.value = release.value,
				       .port = proxy->id,
				       .node = node->config.index,
				       .kind = HANDOFF_PFC_RELEASE};

	if (!account->buffers || shard_send(node->config.shard, proxy->status.worker, &update))
		*account = (struct pfc_account){0};
	else
		refresh_by(proxy, node->now_ns + RETRY_NS);
}

void pfc_release(struct node *node, struct pfc_charge charge)
{
	struct port *in = charge.port ? node_port(node, charge.port) : NULL;

	if (!in)
		return;
	if (!in->is_proxy) {
		release_here(in, (union release){{charge.priority, charge.buffers, charge.bytes}});
		return;
	}
	in->pfc.accounts[charge.priority].bytes += charge.bytes;
	in->pfc.accounts[charge.priority].buffers += charge.buffers;
	report(in, charge.priority);
}

void pfc_apply_release(struct port *in, uint64_t value)
{
	release_here(in, (union release){.value = value});
}

void pfc_refresh(struct port *in, uint64_t now_ns)
{
	uint8_t were_pausing = in->status.pfc.pausing;

	in->pfc.refresh_ns = TIME_NEVER;
	for (unsigned priority = 0; priority < PFC_PRIORITIES; priority++)
		if (in->is_proxy)
			report(in, priority);
		else if (were_pausing >> priority & 1 && may_resume(in, priority))
			in->status.pfc.pausing &= ~(1U << priority);
	if (were_pausing)
		send_pauses(in, were_pausing, now_ns);
}

void pfc_forget(struct port *in)
{
	for (unsigned priority = 0; !in->is_proxy && priority < PFC_PRIORITIES; priority++)
		in->node->qos.held_bytes[priority] -= in->pfc.accounts[priority].bytes;
	memset(in->pfc.accounts, 0, sizeof(in->pfc.accounts));
	in->status.pfc.pausing = 0;
}
