/*
 * Ports and their devices. A port is what the user configured, and owns its devices. A vhost port
 * has a device for each connection, and every other port has one. This file is what every port type
 * builds on.
 */
#pragma once

#include <stdio.h>
#include <sys/queue.h>

#include "switch/workers/workers.h"

struct carrier_watch;
struct event_base;
struct tap_store;

/* Called for a new vhost connection before its first frame, and after one has closed. */
struct connection_listener {
	void (*opened)(void *context, const struct device *device);
	void (*closed)(void *context, const struct device *device);
	void *context;
};

/* All the ports of a daemon. */
struct port_list {
	const struct topology *topology;
	LIST_HEAD(, live_port) ports;
	const struct connection_listener *listener; /* or NULL */
};

struct live_port {
	LIST_ENTRY(live_port) entry;
	struct topology_port config;
	LIST_HEAD(, device) devices; /* those that are attached */
	uint16_t mtu;                /* that its device should have */
	bool is_tunnel;              /* the device of `link`, which leads to another daemon */
	uint32_t link;
	struct rte_mempool *pool;
	struct tap_store *taps; /* NULL in a lab */
	struct workers *workers;
	struct worker *worker; /* the one that it is assigned to */
	uint8_t worker_index;
	struct port_list *list;
	struct event_base *loop;
	void *driver;
};

/*
 * A port type. To add one, give it a row in PORT_KINDS (control/topology/topology.h), and define
 * NAME_port_type in a file of this folder. ethdev.c is an example.
 */
struct port_type {
	/* Sets port->driver, and attaches the port's devices, now or as they appear. */
	bool (*open)(struct live_port *port, struct error *err);
	void (*close)(struct live_port *port);
	/* Both or neither. The second is carrier_listen or carrier_poll. */
	bool (*has_carrier)(struct live_port *port);
	bool (*watch_carrier)(struct carrier_watch *watch, struct error *err);
	/* May be NULL. Adds the drops of the kernel or the NIC, which no worker sees. */
	void (*count_drops)(struct live_port *port);
};

/* The control thread calls all that follow. */

/* Plugs a device into its port's node. Its `ops`, `port` and `name` are set. */
bool device_attach(struct device *device, struct error *err);
/* After this no worker touches the device. */
void device_detach(struct device *device);

/* An attached device is up while it has a carrier and is not set down. */
void device_set_down(struct device *device, bool down);
void device_set_carrier(struct device *device, bool has_carrier);
/* Its interface was deleted. It has no carrier until it is given one again. */
void device_set_gone(struct device *device);

/* For drops that no worker saw. */
void device_count_drops(struct device *device, enum drop_reason reason, uint64_t count);
/* The same from a running count, of which `last` keeps the value. */
void device_follow_counter(struct device *device, enum drop_reason reason, uint64_t *last,
			   uint64_t now);

/* The port's name, a dot and the lowest number that gives a name of its own. */
void port_name_connection(const struct live_port *port, char name[NAME_SIZE]);
/* After a connection's device was attached or detached. */
void port_announce_connection(const struct device *device, bool is_open);

/* The error for a tunnel's device that has only `mtu`. On entry `err` holds the type's remedy. */
bool port_refuse_mtu(const struct live_port *port, uint32_t mtu, struct error *err);
/* Logs a problem that has no call to fail. */
#define port_warn(port, format, ...) \
	fprintf(stderr, "sumwired: port \"%s\" (%s): " format "\n", (port)->config.name, \
		(port)->config.spec, ##__VA_ARGS__)
