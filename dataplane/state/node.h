/*
 * The state of one switch, or of one host's NIC, which every stage reads. A stage's own tables are
 * behind a pointer, so that only it and the stages before it see them. node.c allocates them. Only
 * the node's worker uses any of this.
 */
#pragma once

#include "base/rng.h"
#include "dataplane/api/message.h"
#include "dataplane/api/settings.h"
#include "dataplane/packet/entropy.h"
#include "dataplane/packet/pools.h"
#include "dataplane/state/node_table.h"
#include "dataplane/state/port.h"
#include "dataplane/state/port_set.h"

struct shard;
struct node_tables;
struct fdb;
struct fibs;
struct ecmp;
struct resequencer;
struct groups;
struct group_table;
struct mcast_vlans;
struct trees;
struct loops;
struct router;
struct network;
struct capture_set;

struct node_config {
	uint32_t index; /* in the topology */
	bool is_nic;
	bool has_transit; /* a NIC that passes frames on between its host's two networks */
	bool timing_only; /* frames with elements are snapped: see packet/snap.h */
	const struct node_table *node_table;
	struct shard *shard; /* NULL unless several workers run the fabric */
	uint32_t ip;
	uint16_t mtu;
	uint64_t ageing_ns;
	uint32_t tree_buffers;
	uint64_t seed;
	uint32_t link_count;
	uint32_t path_buffers; /* its links' bandwidth-delay products, in frames of the MTU */
	/* Sends a copy to the manager. False if there is no room. */
	bool (*send_event)(void *context, const struct node_event *event);
	void *context;
	struct settings settings;                  /* its QoS and what follows are seldom read */
	uint32_t lossless_buffers[PFC_PRIORITIES]; /* that its ports may be charged with */
};

/* See egress/qos.h. The masks of 16 bits have one for each class. */
struct node_qos {
	uint16_t limited;   /* admitted frame by frame */
	uint16_t scheduled; /* dequeued frame by frame, and by the user's settings */
	uint16_t strict;
	uint8_t lossless;                    /* a bit for each priority */
	bool is_active;                      /* a traffic class is in use, or a class has a limit */
	uint8_t class_of_dscp[DSCP_COUNT];   /* a traffic class, or 0 */
	uint64_t held_bytes[PFC_PRIORITIES]; /* the sums of this shard's ports' accounts */
	const uint64_t *auto_watchdog_ns;    /* the driver's */
};

struct node {
	struct node_config config;
	struct pools pools;
	struct wire_endpoint endpoint; /* a switch's own addresses */
	const struct network *network; /* the driver's; NULL in a fabric without VLANs */
	struct node_tables *tables;    /* the one allocation that holds the next ten */
	struct fdb *fdb;
	struct fibs *fibs;
	struct ecmp *ecmp;
	struct resequencer *resequencer;
	struct groups *groups;
	struct group_table *group_table;
	struct mcast_vlans *mcast_vlans;
	struct trees *trees;
	struct loops *loops;
	struct router *router;
	int32_t *deficits;          /* by target and link, in ecmp's block: see fabric/spray.h */
	struct frame_list loopback; /* what the switch has sent to itself */
	uint64_t loopback_ns;       /* when it last did */
	uint64_t event_retry_ns;    /* when to resend the events that the manager had no room for */
	bool restart_pending;
	struct rng rng;
	uint64_t rtt_ns;              /* the longest RTT of the empty fabric */
	uint64_t salt;                /* of its hashes */
	struct capture_set *captures; /* NULL unless a capture or a trace is running */
	uint64_t now_ns;              /* of the call in progress */
	struct node_status status;
	/* A NIC's uplinks have their own, so that a stuck receiver cannot stop its host sending. */
	struct budget budgets[CLASS_COUNT], uplink_budgets[CLASS_COUNT];
	uint16_t link_count;   /* links have the first slots, in the order of the topology */
	uint16_t shaped_links; /* those that take no GSO frames */
	bool has_hosts;        /* on links of its own */
	bool is_owner; /* this shard's copy of the node is the main one: see shard/shard.h */
	struct port_set access_ports;
	TAILQ_HEAD(, port) ports;
	uint16_t attachments; /* how many ports have ever been attached */
	struct port *slots[NODE_PORTS_MAX];
	struct fragment_cache fragments;
	struct node_qos qos;
};

/* NULL if that port has been detached. */
static inline struct port *node_port(const struct node *node, uint32_t id)
{
	struct port *port = node->slots[id % NODE_PORTS_MAX];

	return port && port->id == id ? port : NULL;
}

/* Whether this node is the ToR of `other`: the first with a choice of paths from it. */
static inline bool node_is_tor_of(const struct node *node, uint16_t other)
{
	return node->config.node_table->tors[other] == node->config.index;
}

/* Such a NIC needs no FIB, and leaves looking addresses up to its switch. */
static inline bool node_has_one_uplink(const struct node *node)
{
	return node->config.is_nic && node->link_count == 1;
}

static inline bool port_leads_to_switch(const struct port *port)
{
	return port->is_link && port->far < port->node->config.node_table->switch_count;
}

/* The initial metadata of a frame that the node itself makes. */
static inline struct frame_meta node_own_meta(const struct node *node, uint16_t target,
					      uint32_t target_port, enum egress_class class)
{
	return (struct frame_meta){.origin = node->config.index,
				   .target = target,
				   .target_port = target_port,
				   .class = class};
}
