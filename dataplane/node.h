/*
 * One switch, or one host's NIC: a learning bridge with queues, and on a switch the reduction
 * trees. node_receive in forward.c is the path that every frame takes.
 *
 * A node is a value. It reads no clock, does no I/O and has no globals, and once it is made it
 * neither locks nor allocates, beyond mbufs. Its driver owns it and its ports, and calls it from
 * one worker at a time.
 */
#pragma once

#include "dataplane/api/message.h"
#include "dataplane/fdb.h"
#include "dataplane/port.h"
#include "dataplane/trees.h"

struct node_config {
	uint32_t index; /* names it in reports */
	bool is_nic;
	uint32_t ip;
	uint16_t mtu;
	uint64_t ageing_ns;
	uint32_t tree_buffers;
	uint32_t link_buffers; /* what its links' delay keeps in flight, added to each budget */
	/* Carries a copy to the manager. False if there is no room. */
	bool (*report)(void *context, const struct report *report);
	void *context;
};

struct node {
	struct node_config config;
	struct pools pools;
	struct wire_endpoint endpoint; /* a switch's own */
	struct fdb fdb;
	struct trees trees;
	struct node_status status;
	/* A NIC's uplink has budgets of its own, so that a stuck reader cannot hold its host back.
	 */
	struct budget budgets[CLASS_COUNT], uplink_budgets[CLASS_COUNT];
	struct port *uplink;
	TAILQ_HEAD(, port) ports;
	uint16_t attachments; /* so far */
	struct port *slots[NODE_PORTS_MAX];
};

/* Adds the most that such a node holds of each pool. */
void node_count_buffers(const struct node_config *config, uint64_t *frames, uint64_t *small);

bool node_init(struct node *node, const struct node_config *config, const struct pools *pools);
/* Its ports must be detached. A zeroed node may be freed too. */
void node_free(struct node *node);

bool node_attach(struct node *node, struct port *port, struct error *err);
void node_detach(struct node *node, struct port *port, uint64_t now_ns);

/* NULL if that port has been detached. */
static inline struct port *node_port(const struct node *node, uint32_t id)
{
	struct port *port = node->slots[id % NODE_PORTS_MAX];

	return port && port->id == id ? port : NULL;
}

/* Takes up to FRAME_BURST frames. */
void node_receive(struct node *node, struct port *port, struct rte_mbuf **frames, unsigned count,
		  uint64_t now_ns);

/* False while a NIC's uplink is too full for more of what this edge last sent. */
static inline bool node_has_room(const struct node *node, const struct port *port)
{
	return !port->offered_classes || !port_is_backed_up(node->uplink, port->offered_classes);
}
