/* The tree planner: a pure function from a topology and a tree's hosts to its plan. */
#pragma once

#include "control/topology/topology.h"

struct plan_request {
	const char *const *hosts; /* of each rank: hosts, or ports of the switch */
	uint32_t size;
	uint16_t mtu;           /* the least of the members'; 0 for the fabric's */
	uint16_t lanes;         /* 0 to choose */
	uint32_t spare_buffers; /* on the switch */
	uint64_t host_pause_ns;
};

struct plan {
	uint32_t node; /* the switch that folds */
	uint16_t lanes, mtu;
	uint32_t target_delay_ns, ack_delay_ns;
};

/* The switch on which trees are placed. */
uint32_t plan_switch(const struct topology *topology);

/* Whether `size` ranks could fit at all; `hosts` is not looked at. */
bool plan_check_room(const struct topology *topology, const struct plan_request *request,
		     struct error *err);
bool plan_tree(const struct topology *topology, const struct plan_request *request,
	       struct plan *plan, struct error *err);
