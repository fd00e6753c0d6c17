/*
 * A node's port: an access port, where frames enter and leave the fabric, or a link to another
 * node. The driver embeds it in its port backend, and dequeues from it at that backend's rate. Only
 * the node's worker uses it.
 */
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>

#include "dataplane/api/quality.h"
#include "dataplane/api/status.h"
#include "dataplane/packet/meta.h"

#define FLOW_FILTER_BUCKETS 128

struct node;
struct port_vlans;

/*
 * The buffers that a node's queues of one class share. A frame is charged until it has left the
 * node.
 */
struct budget {
	uint32_t used, limit;
};

struct egress_queue {
	struct rte_mbuf *head, *tail;
	uint32_t frames, buffers, bytes;
	uint32_t tag_remainder; /* of dividing by a weight that the user has set */
	int64_t start_tag;
};

/* Queued frames that are in sequence, by their flow's hash. */
struct flow_filter {
	uint16_t priority[FLOW_FILTER_BUCKETS], others[FLOW_FILTER_BUCKETS];
};

/* A port of any node. An id of 0 is none. */
struct loop_end {
	uint16_t node;
	uint32_t port;
};

/* An access port's loop detection: see l2/loop/loop.h. */
struct port_loop {
	uint32_t floods; /* that have entered here */
	/* Token buckets: for probes that floods cause, other nodes' probes, and FDB flushes. */
	uint64_t flood_probes_ns, entries_ns, flushes_ns;
	/* While the port's status says that it is looped. */
	struct loop_end peer; /* where its probes come back */
	uint16_t vlan;        /* of the probes */
	uint64_t ticks, until_ns;
	uint64_t bpdus_ns, foreign_probes_ns; /* token buckets for what crosses it */
};

struct port;

/* A port's priority flow control: see egress/pfc.h and egress/pause.h. */
struct port_pfc {
	/* The driver sets these. */
	uint64_t rate_bps;    /* at which quanta are counted */
	uint64_t hold_ns;     /* the shortest that a pause lasts, unless it is ended */
	uint32_t floor_bytes; /* it may always bring in this much before it is paused */
	uint32_t headroom_buffers;
	/* Has qos_expire called at that time, and at no earlier one. */
	void (*set_timer)(struct port *port, uint64_t time_ns);

	uint64_t refresh_ns, expiry_ns; /* what the timer is for */
	uint64_t counted_ns;            /* up to when the status has the paused time */
	struct pfc_account {            /* what has come in here, and is still queued */
		uint64_t bytes;
		uint32_t buffers, buffers_at_pause;
		uint32_t bdp_bytes; /* of the port that the last frame was for */
	} accounts[PFC_PRIORITIES];
	struct pfc_pause { /* by the far end */
		uint64_t since_ns, until_ns;
	} pauses[PFC_PRIORITIES];
};

struct port {
	struct flow_filter flows;
	struct port_status status; /* the driver sets its name, spec, worker and `up` */
	uint32_t queued_bytes;
	/* The driver sets these. */
	bool is_link, no_carrier;
	bool is_tunnel;    /* a link to another daemon */
	uint16_t far;      /* a link's other node */
	uint64_t frame_ns; /* how long a link takes to send a frame of the MTU */
	bool is_nic_link;
	bool takes_checksums; /* partial ones */
	bool takes_gso;       /* GSO frames; once attached, use port_set_path */
	/* Called when a frame enters an empty egress, and for every PFC frame. */
	void (*wake)(struct port *port, uint64_t now_ns);
	const _Atomic uint32_t *remote_depth; /* a proxy link: the real port's queued bytes */
	char host[NAME_SIZE];

	struct node *node;
	bool is_proxy;      /* the real port is in another shard, and frames are handed off to it */
	uint32_t id;        /* the slot in the low 16 bits, and a generation above them */
	uint32_t bdp_bytes; /* bandwidth-delay product: the unit of its thresholds */
	bool is_last_hop;
	bool device_gone; /* its interface was deleted, and so it is down */
	/* Link events that have not reached the manager. */
	bool change_pending, quality_pending;
	uint16_t busy_classes; /* those that have frames, and are not paused */
	/* Copies from its node's `qos`. */
	uint16_t limited_classes, scheduled_classes;
	bool has_qos;
	bool has_flows; /* false only if `flows` is all zero */
	TAILQ_ENTRY(port) siblings;
	/* NULL in a fabric without VLANs, and on a link that leads to no host. */
	const struct port_vlans *vlans;
	struct budget *budgets; /* one for each class */
	int64_t served_tag;
	uint16_t offered_classes;      /* backpressure on a NIC: the classes of its last burst */
	const struct port *offered_to; /* and the fullest uplink that took some of it */
	uint32_t queue_buffers[CLASS_COUNT]; /* the most that each queue holds */
	struct egress_queue queues[CLASS_COUNT];
	uint64_t control_due_ns; /* rate limit of messages to the manager */
	struct link_quality quality;
	struct port_loop loop;
	uint64_t gateway_due_ns[6]; /* token buckets: see l3/state.h */
	struct port_pfc pfc;
};

static inline uint16_t port_slot(const struct port *port)
{
	return port->id & 0xffff;
}

static inline bool port_is_live(const struct port *port)
{
	return port->status.up && !port->status.silent && !port->no_carrier;
}

/*
 * An access port whose spec is KIND:TARGET. Behind any other, such as a capture file, nothing
 * answers.
 */
static inline bool port_is_on_a_device(const struct port *port)
{
	return !port->is_link && strchr(port->status.spec, ':');
}

static inline uint32_t port_depth_bytes(const struct port *port)
{
	return unlikely(port->remote_depth)
		       ? atomic_load_explicit(port->remote_depth, memory_order_relaxed)
		       : port->queued_bytes;
}

static inline void port_set_pfc_timer(struct port *port)
{
	port->pfc.set_timer(port, MIN(port->pfc.refresh_ns, port->pfc.expiry_ns));
}

/* That it may send now. */
static inline bool port_has_frames(const struct port *port)
{
	return port->busy_classes;
}
