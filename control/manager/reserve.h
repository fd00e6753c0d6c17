/* `sumwire tree create`: sets a tree's buffers aside, and fixes which hosts may join it. */
#pragma once

#include "control/manager/view.h"

/* Reserves a tree for one rank on each of `hosts`, which are hosts or ports. 0 lanes: default. */
bool manager_reserve(struct manager *manager, const char *name, const char *const *hosts,
		     uint32_t host_count, uint16_t lanes, struct error *err);
/*
 * Makes the reservations those of the topology's `trees`, all or nothing. It ends the job of one
 * that goes or changes. A new one is placed on the links that work, or failing that as if more did.
 */
bool manager_set_reservations(struct manager *manager, uint64_t now_ns, struct error *err);
/* Shows what manager_reserve would make, and changes nothing. */
bool manager_preview(const struct manager *manager, const char *name, const char *const *hosts,
		     uint32_t host_count, uint16_t lanes, tree_visitor *visit, void *context,
		     struct error *err);

/* For this folder, after a change of the topology. */
void reservations_update_tenants(struct manager *manager);
