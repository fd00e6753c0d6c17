/*
 * Ports and their devices. A port is what the user configured, and owns its devices. A vhost port
 * has a device for each connection, and every other port has one. Every port type builds on this
 * file and device.h.
 */
#pragma once

#include <stdio.h>
#include <sys/queue.h>

#include "switch/workers/workers.h"

struct carrier_watch;
struct device;
struct device_info;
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
	bool is_on_trial;            /* for a change that may yet be refused, so nothing is read */
	uint32_t link;
	struct rte_mempool *pool;
	struct tap_store *taps; /* NULL in a lab */
	struct workers *workers;
	struct worker *worker; /* its owner */
	uint8_t worker_index;
	struct port_list *list;
	struct event_base *loop;
	void *driver;
};

/*
 * A port type. To add one, give it a row in PORT_KINDS (control/topology/topology.h), and define
 * NAME_port_type in a file of this folder. iface.c is an example.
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
	/* Fills in what it knows of one of the port's devices. `info` starts as zero. */
	void (*describe)(struct device *device, struct device_info *info);
};

/* The error for a tunnel's device that has only `mtu`. On entry `err` holds the type's remedy. */
bool port_refuse_mtu(const struct live_port *port, uint32_t mtu, struct error *err);
/* Logs a problem that has no call to fail. */
#define port_warn(port, format, ...) \
	fprintf(stderr, "sumwired: port \"%s\" (%s): " format "\n", (port)->config.name, \
		(port)->config.spec, ##__VA_ARGS__)
