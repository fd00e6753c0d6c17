/*
 * The one way to change a running fabric. A change is a draft: an edited copy of the topology. It
 * is checked whole, and then applied whole or not at all. Commands, scripts, `config apply`, the
 * saved state and other daemons all come through here. The control thread only.
 *
 * A commit moves the topology's arrays, all but `nodes` and `links`. Keep no pointer into the
 * others.
 */
#pragma once

#include "control/topology/diff.h"
#include "switch/running/changes.h"
#include "switch/running/running.h"

enum commit_mode {
	COMMIT_PLAN, /* only check the draft */
	COMMIT_TRY,  /* also open its new ports, and close them again */
	COMMIT_APPLY,
};

/* A copy of the topology, to edit. */
struct topology *commit_begin(const struct running *running, struct error *err);
/* Takes the draft. If it is NULL, `err` is set already. */
bool commit_draft(struct running *running, struct topology *draft, struct error *err);
/* Frees the draft and fails, unless `is_good`. */
bool commit_draft_if(bool is_good, struct running *running, struct topology *draft,
		     struct error *err);

/* Sets one item (diff.h), or with NULL removes it. `value` is borrowed. */
bool commit_item(struct running *running, const char *key, const json_t *value, struct error *err);

/* Applies a difference, as topology_diff has it. Returns what changes, in the same form. */
json_t *commit_patch(struct running *running, const json_t *changes, enum commit_mode mode,
		     struct error *err);

/* Selects the items of a difference by their keys. */
struct commit_filter {
	bool (*selects)(const void *context, const char *key);
	const void *context;
};

/* The same to make the items that `filter` selects, or with NULL all, as they are in `wanted`. */
json_t *commit_match(struct running *running, const struct topology *wanted,
		     const struct commit_filter *filter, enum commit_mode mode, struct error *err);

/* Once the ports are open: installs the topology's static addresses and reserves its trees. */
bool commit_start(struct running *running, struct error *err);
/* Installs the static addresses of a vhost connection that has just opened. */
void commit_pin_addresses(struct running *running);
/* Removes those of one that has closed from the topology. */
void commit_unpin_addresses(struct running *running, uint32_t node, const char *port);
