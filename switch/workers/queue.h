/*
 * A device's queue pair, as a worker sees it: a source of frames, and a sink. Its device
 * (switch/ports/device.h) owns it, and lends it to the workers while it is started.
 */
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>

#include "dataplane/packet/offload.h"
#include "switch/fabric/fabric.h"

struct device;
struct device_queue;

/* A burst, whose last frame may be a UDP GSO frame that was segmented. */
#define DEVICE_RECEIVE_MAX (FRAME_BURST + OFFLOAD_SEGMENTS_MAX)

/* How the worker learns that a queue has frames. */
enum queue_wake {
	WAKE_READABLE, /* read only after its descriptor becomes readable */
	WAKE_KICK,     /* polled; asked for kicks when it or the worker is idle */
	WAKE_TIMER,    /* polled, with backoff: its sender waits while it is full */
	WAKE_BUSY,     /* polled, and the worker never sleeps: frames are lost while it is full */
};

/* The workers call these. */
struct queue_ops {
	enum queue_wake wake;
	unsigned (*receive)(struct device_queue *queue,
			    struct rte_mbuf *frames[DEVICE_RECEIVE_MAX]);
	/* As in struct access_port_config. It is given the calling worker's first queue. */
	unsigned (*transmit)(void *queue, struct rte_mbuf **frames, unsigned count);
	void (*ask_for_kicks)(struct device_queue *queue, bool wanted);
};

struct device_queue {
	/* The driver sets these. */
	const struct queue_ops *ops;
	struct device *device;
	int fd; /* whose events wake its reader, or -1 */
	uint16_t index;

	/* Of the worker that transmits on it. */
	bool is_started;
	struct access_port *tx_access;

	/* Of the worker that reads it, which may be another. */
	struct worker *reader;
	struct access_port *rx_access;
	TAILQ_ENTRY(device_queue) entry;
	_Atomic uint64_t rx_frames; /* any thread may read this */
	bool drained;    /* set by `receive` of WAKE_READABLE, until the descriptor's next event */
	bool is_removed; /* its device is gone, and its port is still to be taken down */
	bool is_idle;
	unsigned idle_polls; /* in a row */
};
