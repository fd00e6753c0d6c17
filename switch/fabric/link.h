/*
 * A link between two nodes. Each end dequeues from its port as fast as its cable takes frames, and
 * delivers them to the far node when they arrive. Private to the fabric.
 */
#pragma once

#include "switch/fabric/cable.h"
#include "switch/fabric/policy.h"
#include "switch/fabric/sizing.h"

/* A timer that the link sets once, when it next sends a frame. */
struct link_alarm {
	struct fabric_timer *timer; /* or NULL */
	uint64_t delay_ns;
};

struct link_end {
	struct port_backend backend;
	struct link *link;
	struct link_end *far;
	struct tunnel *tunnel;   /* NULL unless this end is here and the far one is not */
	_Atomic uint32_t *depth; /* publishes its queue depth to its proxy ports, or NULL */
	struct link_alarm alarm;
	struct cable cable; /* from here to the far end */
};

struct link {
	struct link_params params;
	struct link_end ends[2];
};

/* Joins two of the fabric's nodes as the topology's link `index` does. Then call link_set_path. */
bool link_connect(struct link *link, const struct topology *topology, uint32_t index,
		  struct fabric_node *all_nodes, struct error *err);
/* A zeroed link may be disconnected too. */
void link_disconnect(struct link *link, uint64_t now_ns);
void link_configure(struct link *link, const struct link_params *params, uint64_t now_ns);

/* Then call link_set_path. */
void link_set_policy(struct link *link, const struct policy *policy, uint64_t now_ns);

/* Gives its ports the link's current rate and latency, and what port_set_path takes. */
void link_set_path(struct link *link, uint64_t rtt_ns, uint64_t pause_ns);

/* When a probe that is sent now may arrive without overtaking a frame. */
uint64_t link_end_drained_ns(const struct link_end *end, uint64_t now_ns);

static inline struct link_end *link_end_of_port(const struct port *port)
{
	return CONTAINER_OF(port, struct link_end, backend.port);
}
