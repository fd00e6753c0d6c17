/*
 * The fabric: a topology's running nodes (the switches and each host's NIC) and the links between
 * them. Frames enter and leave by access ports, behind which a driver puts its devices.
 *
 * Like its nodes it reads no clock and does no I/O, so real and virtual time share it. Only its
 * worker calls it, except where a function says otherwise, and nothing that the worker calls
 * allocates. Nodes and links have their indices in the topology. After any call that takes the
 * time, call fabric_advance. The time never runs backwards.
 */
#pragma once

#include "dataplane/admin.h"
#include "switch/dpdk/eal.h"
#include "switch/fabric/access_port.h"
#include "switch/fabric/network.h"
#include "switch/fabric/policy.h"
#include "switch/fabric/sizing.h"

struct fabric;

struct shard;

struct fabric_hooks {
	/* Sends a copy of the event to the manager. False if its ring is full. */
	bool (*event)(void *context, const struct node_event *event);
	void *context;
};

/* Any thread, while no worker runs. Unplug every access port before destroying. */
struct fabric *fabric_create(const struct topology *topology, const struct pools *pools,
			     const struct fabric_hooks *hooks, struct error *err);
void fabric_destroy(struct fabric *fabric);

/*
 * One shard (dataplane/shard/shard.h): a copy of the fabric for one worker. The driver makes every
 * change to all shards, and plugs a switch's access ports into all, in the same order. It
 * has no policy yet: give all the same one.
 */
struct fabric *fabric_create_shard(const struct topology *topology, const struct pools *pools,
				   const struct fabric_hooks *hooks, struct shard *shard,
				   struct error *err);
/* Processes the handoffs from the other shards. Returns whether there were any. */
bool fabric_take_handoffs(struct fabric *fabric, uint64_t now_ns);
/*
 * A real host may be descheduled for this long and then send a burst, which is not congestion. It
 * is added to the RTT from which the ECN and trimming thresholds are set. Initially 0.
 */
void fabric_set_host_pause(struct fabric *fabric, uint64_t pause_ns);

/* Runs every timer that is due by `now_ns`, each at its own time, and returns the next deadline. */
uint64_t fabric_advance(struct fabric *fabric, uint64_t now_ns);

/* A node, to read or change until the next call here. The fabric then reschedules its timer. */
struct node *fabric_node(struct fabric *fabric, uint32_t index, uint64_t now_ns);

/* Access ports. */

bool fabric_plug(struct fabric *fabric, uint32_t node, struct access_port *access, uint64_t now_ns,
		 struct error *err);
/* Drops its queued frames, flushes its FDB entries and tells the manager. */
void fabric_unplug(struct fabric *fabric, struct access_port *access, uint64_t now_ns);

/* Takes up to FRAME_BURST frames. A frame within the MTU should be in one segment. */
void fabric_receive(struct fabric *fabric, struct access_port *access, struct rte_mbuf **frames,
		    unsigned count, uint64_t now_ns);
/*
 * Tunnels: links between daemons. If the topology has a `here`, only that daemon's nodes run. A
 * link to another daemon is down until the access port with its device is plugged in, and after
 * fabric_unplug.
 */

/* The MTU that a tunnel's device needs, given the fabric's. Any thread. */
uint32_t fabric_tunnel_mtu(uint16_t mtu);
bool fabric_plug_tunnel(struct fabric *fabric, uint32_t link, struct access_port *access,
			uint64_t now_ns, struct error *err);
/* While it is plugged in. */
void fabric_set_carrier(struct fabric *fabric, uint32_t link, bool has_carrier, uint64_t now_ns);
/* Reports the state of every link's ends here, for a manager that does not know it. */
void fabric_announce_links(struct fabric *fabric, uint64_t now_ns);

/* The manager's commands take three steps, so that the worker neither allocates nor frees. */

/* Any thread. Takes the command. */
void fabric_stage(struct staged_command *staged, struct node_command *command);
void fabric_apply(struct fabric *fabric, struct staged_command *staged, uint64_t now_ns);
/* Any thread. Frees what is left. */
void fabric_unstage(struct staged_command *staged);

/* Settings and status. The lists copy up to `max` entries and return how many they copied. */

/* Budgets follow the change, so first make the pools as large as fabric_pool_sizes then says. */
void fabric_set_link(struct fabric *fabric, uint32_t link, const struct link_params *params,
		     uint64_t now_ns);
/* The same for a node's settings, QoS and PFC among them, and a switch's ageing and buffers. */
void fabric_set_settings(struct fabric *fabric, uint32_t node, const struct topology_node *config,
			 uint64_t now_ns);
/*
 * The same for rules, and for ports' rates and faults, also of ports that are plugged in later.
 * Returns the policy before, for the caller to destroy once every shard has the new one. The last
 * is destroyed with the first shard.
 */
struct policy *fabric_set_policy(struct fabric *fabric, struct policy *policy, uint64_t now_ns);
/* Any thread that does not race with that. */
const struct policy *fabric_policy(const struct fabric *fabric);
/* Makes the topology's static multicast groups the only ones. */
void fabric_set_groups(struct fabric *fabric, const struct topology *topology, uint64_t now_ns);
/* Takes what fabric_build_network has made, and returns the one before it, to be destroyed. */
struct network *fabric_set_network(struct fabric *fabric, struct network *network, uint64_t now_ns);
/* Clears all of a switch but its ports and its configuration, and tells the manager. */
void fabric_restart(struct fabric *fabric, uint32_t node, uint64_t now_ns);
/* Every port that is named `port` or whose `host` that is. False if there is none. */
bool fabric_set_port(struct fabric *fabric, uint32_t node, const char *port, bool up,
		     uint64_t now_ns);
void fabric_lose_device(struct fabric *fabric, uint32_t node, const char *port, uint64_t now_ns);
bool fabric_add_address(struct fabric *fabric, uint32_t node, struct mac mac, uint16_t vlan,
			const char *port, uint64_t now_ns, struct error *err);
bool fabric_delete_address(struct fabric *fabric, uint32_t node, struct mac mac, uint16_t vlan,
			   struct error *err);

/* The port at a link's ends[end], to be read and not changed. It lasts as long as the fabric. */
const struct port *fabric_link_port(const struct fabric *fabric, uint32_t link, unsigned end);
struct node_status fabric_node_status(const struct fabric *fabric, uint32_t node);
size_t fabric_list_ports(const struct fabric *fabric, uint32_t node, struct port_status *ports,
			 size_t max);
bool fabric_link_is_silent(const struct fabric *fabric, uint32_t link);
size_t fabric_list_addresses(const struct fabric *fabric, uint32_t node,
			     struct fdb_status *addresses, size_t max, uint64_t now_ns);
