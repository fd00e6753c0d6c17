/*
 * The sink of one capture or trace: which frames it selects, and the ring that it copies them to.
 * It keeps no mbuf and never waits: records that do not fit are counted as missed. The driver owns
 * it and the ring. Once it is in a `struct capture_set`, use it only under that lock.
 */
#pragma once

#include "dataplane/api/capture.h"
#include "dataplane/state/node.h"

#define CAPTURE_PORTS_MAX 64

enum capture_nodes {
	CAPTURE_SWITCHES,
	CAPTURE_ALL_NODES,
	CAPTURE_ONE_NODE,
};

struct capture_config {
	bool traces;    /* what it selects is followed through every node */
	bool at_edge;   /* on links it takes only drops */
	unsigned kinds; /* bits by RECORD_IN, _OUT and _DROP */
	enum capture_nodes nodes;
	uint32_t node;
	unsigned port_count; /* 0 for all */
	char ports[CAPTURE_PORTS_MAX][NAME_SIZE];
	uint32_t snap_bytes;
	uint64_t count, until_ns; /* it selects no more after either */
	/* NULL for every frame. */
	bool (*matches)(const void *filter, const void *bytes, uint32_t captured, uint32_t length);
	const void *filter;
};

struct capture_sink {
	struct capture_config config;
	struct capture_ring *ring;
	/* Our own copies, as the reader can write to the ring. */
	uint64_t capacity, head;
	uint64_t time_ns; /* of the last record: each worker reads the clock for itself */
	uint32_t place_count;
	struct capture_bucket {
		uint16_t node, place; /* the place counts from 1 */
		char port[NAME_SIZE];
	} buckets[2 * CAPTURE_POINTS_MAX];
	uint8_t gathered[CAPTURE_SNAP_MAX]; /* a chain in one piece, for the filter */
};

/* A frame at a port, or at a node with no port. */
struct capture_sample {
	const struct node *node;
	const struct port *port;
	const struct rte_mbuf *frame;
};

/* Both must be zeroed. The ring has `capacity` bytes, a power of two from CAPTURE_RING_MIN. */
void capture_sink_init(struct capture_sink *sink, const struct capture_config *config,
		       struct capture_ring *ring, uint64_t capacity);

bool capture_covers_node(const struct capture_config *config, const struct node *node);
/* The name of a vhost port stands for all its connections. */
bool capture_names_port(const char *name, const struct port *port);

/* Lists the node's ports that it covers in the ring, ahead of their first frames. */
void capture_sink_list_ports(struct capture_sink *sink, const struct node *node);

bool capture_sink_selects(struct capture_sink *sink, const struct capture_sample *sample,
			  enum record_kind kind);

/* Adds the place and the time. The bytes are `text` unless that is NULL, or else the frame's. */
bool capture_sink_write(struct capture_sink *sink, const struct capture_sample *sample,
			struct capture_record *record, const char *text);
/* A RECORD_NOTE that belongs to no frame and no place. */
bool capture_sink_note(struct capture_sink *sink, uint64_t time_ns, const char *text);
void capture_sink_miss(struct capture_sink *sink, const struct capture_sample *sample,
		       unsigned count);
