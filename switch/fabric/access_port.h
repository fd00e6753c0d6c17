/*
 * An access port: the port backend behind which a driver puts a device, such as a tap or a
 * vhost-user connection. The driver owns it. The worker only, except where a function says
 * otherwise.
 */
#pragma once

#include "control/topology/topology.h"
#include "dataplane/api/drop.h"

struct access_port;
struct rte_mbuf;

/* The requests (dataplane/packet/offload.h) that a device takes with the frames that it sends. */
struct device_offloads {
	bool checksums;
	bool segments; /* TSO; only with checksums */
};

struct access_port_config {
	const char *name, *spec;
	/*
	 * On a switch, the host name that the manager gives a rank behind it: the configured
	 * port's.
	 */
	const char *host;
	bool offloads; /* it takes both kinds from the start */
	bool down;
	uint8_t worker; /* its owner; in other shards it starts as a proxy */
	/*
	 * Takes the first frames that it has room for, and returns how many. The rest are retried
	 * with backoff. It may reorder frames of different flows first. Of the fabric it may call
	 * only access_port_count_unsent.
	 */
	unsigned (*transmit)(void *device, struct rte_mbuf **frames, unsigned count);
	void *device;
	/* May be NULL. Called when backpressure ends. It must not call the fabric. */
	void (*resume)(void *device);
};

/* Any thread, while it is not plugged in. */
struct access_port *access_port_create(const struct access_port_config *config, struct error *err);
void access_port_destroy(struct access_port *access);

/*
 * Backpressure: false while a queue of the NIC's uplink is full, or the port's own rate holds it
 * back. Only fabric_advance ends that.
 */
bool access_port_has_room(struct access_port *access);

/*
 * Whether each shard may have an egress and a queue of the device for itself. Rates, faults, rules
 * and QoS keep one account for the port, so with any of them only the owner may.
 */
bool access_port_may_spread(const struct access_port *access);

/* What a shard does with a port's frames. */
enum access_role {
	ACCESS_TRANSMITS,
	ACCESS_HANDS_OFF,    /* to the owner; it still transmits those that it has queued */
	ACCESS_HAS_NO_QUEUE, /* the same, but it drops those */
};

/* Frames that are queued for an offload that is now gone are dropped. */
void access_port_set_device(struct access_port *access, enum access_role role,
			    struct device_offloads offloads, uint64_t now_ns);

/* For a device that has been removed. */
void access_port_take_down(struct access_port *access, uint64_t now_ns);
/* For frames that the device itself has lost. */
void access_port_count_drop(struct access_port *access, enum drop_reason reason, unsigned count);
/* For a frame that `transmit` takes only to drop it. */
void access_port_count_unsent(struct access_port *access, const struct rte_mbuf *frame,
			      enum drop_reason reason);

/* The rest is private to the fabric. */

struct fabric_node;
struct policy;
struct port;
struct tunnel;

bool access_port_plug(struct access_port *access, struct fabric_node *owner, struct error *err);
/*
 * Gives the node's access ports their rates, faults and rules: all of them, or if `host` is not
 * NULL the connections of that port. Call it after one is plugged or unplugged, and with a new
 * policy.
 */
void access_ports_set_policy(struct fabric_node *owner, const char *host,
			     const struct policy *policy, uint64_t now_ns);
/* Sets their thresholds, after that and after a change of the node's RTT or settings. */
void access_ports_set_path(struct fabric_node *owner, uint64_t pause_ns);

struct device_path {
	const struct link_params *params;
	uint32_t flight_buffers; /* of all its port's connections together, in one direction */
	unsigned connections;
	bool is_first_connection;
};

struct device_path access_port_path(const struct port *port);
/* NULL if it is a tunnel's. */
struct port *access_port_port(struct access_port *access);

/* Gives its device to a tunnel. It is then not a port of any node. */
bool access_port_plug_tunnel(struct access_port *access, struct tunnel *tunnel, uint64_t now_ns,
			     struct error *err);
void access_port_unplug(struct access_port *access, uint64_t now_ns);
void access_port_receive(struct access_port *access, struct rte_mbuf **frames, unsigned count,
			 uint64_t now_ns);
/* Calls `resume` on the paused access ports that have room again. */
void access_ports_resume(struct fabric_node *owner);
