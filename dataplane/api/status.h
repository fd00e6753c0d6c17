/* What a switch or a host's NIC reports of itself. Plain copies, owned by whoever asked. */
#pragma once

#include <stdint.h>

#include "base/address.h"
#include "base/name.h"
#include "dataplane/api/drop.h"

#define NODE_PORTS_MAX 1024
#define FDB_VLAN_MAX 4094 /* IEEE 802.1Q reserves 4095 */
#define PORT_SPEC_SIZE 256

enum egress_class {
	CLASS_FEEDBACK, /* the reduction protocol's acknowledgements and control messages */
	CLASS_REDUCE,   /* chunks */
	CLASS_DEFAULT,
	CLASS_COUNT,
};

static inline const char *egress_class_name(enum egress_class class)
{
	static const char *const names[] = {"feedback", "reduce", "default"};

	return names[class];
}

struct node_status {
	uint64_t drops[DROP_REASON_COUNT];
	uint64_t flooded;
	uint64_t chunks_reduced, elements_saturated, results_resent;
	uint32_t ports, addresses, trees;
	uint32_t tree_buffers_reserved, tree_buffers_held;
	uint32_t class_buffers_used[CLASS_COUNT], class_buffers_budget[CLASS_COUNT];
};

struct port_status {
	char name[NAME_SIZE];
	char spec[PORT_SPEC_SIZE]; /* "tap:NAME" and the like, or "link" */
	bool up;
	uint64_t rx_frames, rx_bytes, tx_frames, tx_bytes, drops;
	uint32_t queued_frames[CLASS_COUNT];
};

struct fdb_status {
	struct mac mac;
	uint16_t vlan;
	bool is_static;
	uint64_t age_ns;
	char port[NAME_SIZE]; /* or the host or other switch where it is */
};

struct tree_status {
	uint64_t chunks_reduced, elements_saturated, results_resent;
	uint32_t lanes_waiting; /* those that hold some children's chunks but not all */
};
