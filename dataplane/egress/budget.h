/*
 * Buffer limits: how many each egress class of a node is guaranteed, and the pool sizes that
 * follow.
 */
#pragma once

#include "dataplane/state/node.h"

/* A longer path has the thresholds of this one. Flow filters count in 16 bits. */
#define BDP_MAX_FRAMES 16384
/* Hosts' pauses raise a BDP only this far. It is also that of a port with no rate. */
#define BDP_USUAL_FRAMES 512

/* What ports share of a lossless class. One alone gets half: where a last hop would trim. */
#define PFC_SHARED_BDPS 3

/* Limits in bytes come with buffers for frames of this length. PFC counts a shorter one as this. */
static inline uint32_t budget_cell_bytes(uint16_t mtu)
{
	return mtu / 8;
}

/* The buffers that one queue needs for the limit and the ECN thresholds that the user has set. */
uint32_t budget_queue_buffers(const struct node_config *config, enum egress_class class);
/* The most that a shard's ports share of a lossless class, beyond what each has for itself. */
uint64_t budget_shared_bytes(const struct node_config *config);

/*
 * Sets the limits, but none below what is in use. `uplinks` is for a NIC's links, and `ports` for
 * others.
 */
void budgets_set(const struct node_config *config, struct budget ports[CLASS_COUNT],
		 struct budget uplinks[CLASS_COUNT]);

/* What it may hold while it waits for earlier TCP segments. */
uint32_t budget_for_resequencing(const struct node_config *config);

/*
 * These add the most buffers that such a node holds of each pool: in one shard's queues, and in its
 * trees.
 */
void budgets_count_queues(const struct node_config *config, uint64_t *frames, uint64_t *small);
void budgets_count_trees(const struct node_config *config, bool has_other_switches,
			 uint64_t *frames, uint64_t *small);
