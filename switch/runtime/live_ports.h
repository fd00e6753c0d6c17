/*
 * The daemon's open ports, kept in line with its topology. `struct live` embeds this. The control
 * thread only.
 */
#pragma once

#include "control/lab/hosts.h"
#include "switch/ports/carrier.h"
#include "switch/ports/port.h"
#include "switch/running/running.h"

struct live_ports {
	/* Set these, which are borrowed, and zero the rest. */
	struct running *running;
	struct event_base *loop;
	struct tap_store *taps; /* NULL in a lab */
	struct workers *workers;

	struct port_list list;
	struct carrier_watch carriers;
	uint32_t ethdevs_max;
	bool is_started;
};

/* Pools for the topology, and for `more_ethdevs` dpdk ports than it has. */
struct pool_sizes live_ports_pool_sizes(const struct topology *topology, unsigned worker_count,
					uint32_t more_ethdevs);
/*
 * The EAL's pools cannot grow, so they have room for this many more dpdk ports than the topology
 * lists, or for longer links.
 */
#define ETHDEVS_SPARE 4

/* Opens the topology's ports and each host's. `hosts` is NULL outside a lab. */
bool live_ports_start(struct live_ports *ports, struct lab_hosts *hosts, struct error *err);
/* It may not have started. */
void live_ports_stop(struct live_ports *ports);

/* The two steps of a change of the topology's ports, as in struct running_driver. */
bool live_ports_prepare(struct live_ports *ports, struct error *err);
void live_ports_finish(struct live_ports *ports);

/* After the topology's links have changed: a lab host's tap has a carrier while one is up. */
void live_ports_follow_links(struct live_ports *ports);
void live_ports_count_drops(struct live_ports *ports);
/* As device_allow_spreading, for every device. */
void live_ports_allow_spreading(struct live_ports *ports, bool is_allowed);
/* The device behind a port, or NULL if there is none. */
json_t *live_ports_describe(struct live_ports *ports, uint32_t node, const char *name);
unsigned live_ports_worker(struct live_ports *ports, const struct topology_port *port);
/* One connection, or a port with all its present and future connections. False if absent. */
bool live_ports_set(struct live_ports *ports, uint32_t node, const char *name, bool up);
