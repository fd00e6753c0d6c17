/*
 * The local end of a link between two daemons. Frames that the link has queued, shaped and delayed
 * are encapsulated and sent on a device. Frames from the device arrive as from any link. A full
 * device backpressures the link, so that frames wait in the per-class queues. Private to the
 * fabric.
 */
#pragma once

#include "control/topology/topology.h"
#include "switch/fabric/encap.h"
#include "switch/fabric/rx_cable.h"
#include "switch/fabric/tx_backlog.h"

/* Who is told of probes from the far end, and of the carrier's return. */
struct tunnel_listener {
	void (*receive_probe)(void *context, const struct link_probe *probe, uint64_t now_ns);
	void (*changed)(void *context, bool was_down, uint64_t now_ns);
	void *context;
};

struct tunnel {
	struct tunnel_listener listener;
	struct port_backend *backend; /* the link end's */
	struct encap_path out, in;
	struct tx_backlog backlog; /* its `transmit` is NULL while there is no device */
	uint64_t retry_ns;
	struct rx_cable rx; /* for rules alone: the far daemon applies the link's rate and faults */
};

/* NULL without memory. The caller frees it, once it has no carrier. */
struct tunnel *tunnel_create(struct port_backend *backend, const struct topology *topology,
			     uint32_t link, unsigned end);
void tunnel_set_carrier(struct tunnel *tunnel, bool has_carrier, uint64_t now_ns);

/* Retries the backlog. False if frames remain: try again at `retry_ns`. */
bool tunnel_flush(struct tunnel *tunnel, uint64_t now_ns);
/* The backlog must have room for them. */
void tunnel_send(struct tunnel *tunnel, struct rte_mbuf **frames, unsigned count, uint64_t now_ns);
void tunnel_send_probe(struct tunnel *tunnel, const struct link_probe *probe, uint64_t now_ns);
void tunnel_receive(struct tunnel *tunnel, struct rte_mbuf **frames, unsigned count,
		    uint64_t now_ns);
