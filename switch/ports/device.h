/*
 * A device: what is behind one access port of the fabric, with one queue pair or several. Its port
 * owns it, and the control thread calls these functions.
 *
 * Of N workers, counted from the port's owner, worker W transmits on the queues W, W + N and so on.
 * While the device is spread it also reads those, so a frame goes from one such device to another
 * on one core. Otherwise the owner reads every queue, and the others hand their frames off to it.
 */
#pragma once

#include "switch/ports/port.h"

#define DEVICE_QUEUES_MAX WORKERS_MAX

struct device {
	/* The driver sets these: the last two again whenever the device is stopped. */
	struct live_port *port;
	char name[NAME_SIZE];                           /* no other on its node has it */
	struct device_queue *queues[DEVICE_QUEUES_MAX]; /* all that it may ever use */
	unsigned queue_count;                           /* that it uses */
	struct device_offloads offloads;

	LIST_ENTRY(device) siblings;
	struct access_port *access_ports[WORKERS_MAX]; /* the owner's first */
	unsigned stride;                               /* the N above */
	bool is_started, is_spread, must_not_spread;
	bool down; /* by the user */
	bool no_carrier;
};

/* As the device or its kernel driver counts them. */
struct device_errors {
	uint64_t rx_missed;    /* its ring or FIFO was full */
	uint64_t rx_no_buffer; /* times that its ring could not be refilled */
	uint64_t rx_errors, tx_errors;
};

/* Zero is unknown. */
struct device_info {
	char driver[32];
	uint64_t speed_bps;
	unsigned rx_ring,
		tx_ring; /* descriptors of each queue, as the switch sees the directions */
	struct device_errors errors;
};

/* Sets up a queue that the driver has allocated, before the device is attached. */
void device_add_queue(struct device *device, struct device_queue *queue, uint16_t index,
		      const struct queue_ops *ops);
/* How many workers could each use a queue of the port's devices. */
unsigned port_count_workers(const struct live_port *port);

/* Plugs a device into its port's node. Frames for it wait until it is started. */
bool device_attach(struct device *device, struct error *err);
/* Stops it too. After this no worker touches the device. */
void device_detach(struct device *device);

/* Lends its queues to the workers. */
bool device_start(struct device *device, struct error *err);
/* Attaches and starts it, or does neither. That of a port on trial is only attached. */
bool device_open(struct device *device, struct error *err);
/* After this no queue is read, and none `is_started`. It may be stopped already. */
void device_stop(struct device *device);
/* Spreads it if that is allowed, and its rates, rules and QoS settings now permit. Or ends that. */
void device_allow_spreading(struct device *device, bool is_allowed);
/* How many workers read its queues. */
unsigned device_count_readers(const struct device *device);

/* An attached device is up while it has a carrier and is not set down. */
void device_set_down(struct device *device, bool down);
void device_set_carrier(struct device *device, bool has_carrier);
/* It was deleted or unplugged. It has no carrier until it is given one again. */
void device_set_gone(struct device *device);

/* For drops that no worker saw. */
void device_count_drops(struct device *device, enum drop_reason reason, uint64_t count);
/* The same from a running count, of which `last` keeps the value. */
void device_follow_counter(struct device *device, enum drop_reason reason, uint64_t *last,
			   uint64_t now);
