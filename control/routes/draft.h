/* A node's table while it is planned, and the two halves of the plan. For this folder only. */
#pragma once

#include "control/routes/graph.h"
#include "dataplane/api/routes.h"

struct draft_group {
	struct route_group group;
	uint64_t hash; /* of its hops */
};

struct draft {
	struct route_table *table; /* the counts and the routes; the rest is appended at the end */
	struct draft_group *groups;
	struct route_hop *hops;
	uint32_t group_room, hop_room;
	uint16_t *flood_ports; /* with room for all of the node's */
};

/* Each takes a draft for every node, and is false if memory ran out. */
bool plan_groups(struct graph *graph, struct draft *drafts);
bool plan_floods(struct graph *graph, struct draft *drafts);
