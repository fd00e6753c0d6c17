/* Reads the nodes' ports from the shards. See cleared.h for `params`. The control thread only. */
#pragma once

#include "switch/rpc/common.h"

/* An array of the node's ports, as port.list has them. NULL without memory. */
json_t *port_status_list(struct running *running, const json_t *params, uint32_t node);
/* By port and then by reason, the node's drops that are not at 0. */
json_t *port_status_drops(struct running *running, const json_t *params, uint32_t node);

/* What keeps a link that is set up from working, at one of its ends. */
struct link_faults {
	bool silent, no_carrier;
};

/* Fills one for each link. False without memory. */
bool port_find_link_faults(struct running *running, struct link_faults *faults);
