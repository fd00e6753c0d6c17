/* A topology's links: their names and their parameters as text. No state. */
#pragma once

#include "control/topology/topology.h"

#define PARALLEL_NAME_MAX (NAME_SIZE - 1 - 5) /* leaves a port's name room for "/1024" */

/* The keys of struct link_params that a port on a device has too. */
#define LINK_PARAM_KEYS "rate", "delay", "jitter", "loss", "duplicate", "mtu"

/* "A:B/2", taken apart. */
struct link_name {
	char ends[2][NAME_SIZE + 1];
	uint16_t parallel;
};

bool link_name_parse(const char *text, struct link_name *name, struct error *err);

/* Equal for two names of one link. */
static inline uint64_t link_key(const struct topology_link *link)
{
	return (uint64_t)MIN(link->ends[0], link->ends[1]) << 32 |
	       MAX(link->ends[0], link->ends[1]) << 16 | link->parallel;
}

/* `name` is "A:B" in either order, or "A:B/2" for the second of several. */
bool topology_find_link(const struct topology *topology, const char *name, uint32_t *link,
			struct error *err);

/* The link that has a port of this name at `node`. */
bool topology_find_link_port(const struct topology *topology, uint32_t node, const char *name,
			     uint32_t *link);

/* "leaf1:spine2", or "leaf1:spine2/2". */
struct link_text topology_link_name(const struct topology *topology, uint32_t link);
/* The port at the link's ends[end], which is named after the far node: "spine2", "spine2/2". */
struct name_text topology_port_name(const struct topology *topology, uint32_t link, unsigned end);

static inline bool link_params_equal(const struct link_params *a, const struct link_params *b)
{
	return a->rate_bps == b->rate_bps && a->delay_ns == b->delay_ns &&
	       a->jitter_ns == b->jitter_ns && a->loss == b->loss && a->duplicate == b->duplicate &&
	       a->mtu == b->mtu && a->down == b->down;
}

/* `key` is rate, delay, jitter, loss, duplicate, mtu or up, and `value` is as typed. */
bool link_params_set(struct link_params *params, const char *key, const char *value,
		     struct error *err);
/* By key. Those that equal `base` are left out, unless that is NULL. */
json_t *link_params_to_json(const struct link_params *params, const struct link_params *base);
