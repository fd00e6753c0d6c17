/*
 * Gives the shards what differs between two topologies. What can fail is done first, and the
 * workers neither allocate nor free. For commit.c only.
 */
#pragma once

#include "switch/running/running.h"

/* The new tables, or NULL for those that stay. Afterwards, the old ones. */
struct push_tables {
	struct network *networks[WORKERS_MAX];
	struct policy *policy; /* one for all */
};

/* `tables` starts zeroed. Free it either way. */
bool push_build(struct push_tables *tables, struct running *running, json_t *changes,
		struct error *err);
void push_free(struct push_tables *tables);

/* The running topology is the new one already. */
void push_changes(struct running *running, const struct topology *before, json_t *changes,
		  struct push_tables *tables);

/*
 * Replaces the static addresses of `from`, which may be NULL, with those of `to`. One whose port is
 * absent is left out. A failure leaves some of them.
 */
bool push_addresses(struct running *running, const struct topology *from, const struct topology *to,
		    struct error *err);
