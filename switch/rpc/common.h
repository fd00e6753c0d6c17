/*
 * Parameter and JSON helpers for the control methods. Each method's context is the `struct
 * running`. A method copies a worker's data out with running_call, into memory allocated
 * beforehand, and makes JSON on the control thread.
 */
#pragma once

#include "control/rpc/method.h"
#include "switch/running/running.h"

#define SWITCH_PARAM \
	{ \
		"switch", RPC_TEXT, RPC_OPTIONAL \
	}

/* Refuses a node that another daemon runs, and says which. */
bool methods_check_here(const struct topology *topology, uint32_t node, struct error *err);

/* The switch or host's NIC that the parameter "switch" names, or else the only switch here. */
bool methods_find_node(struct running *running, const json_t *params, uint32_t *node,
		       struct error *err);

typedef json_t *node_lister(struct running *running, const json_t *params, uint32_t node);

/*
 * {"switch": NAME, key: what `list` gives for that node}. Where there are several switches and none
 * is named, it has the items of them all, each with its own "switch".
 */
json_t *methods_list(struct running *running, const json_t *params, const char *key,
		     node_lister *list, struct error *err);

/* Leaves `count` as it is if the parameter was not given. */
bool methods_read_count(const json_t *params, const char *name, uint64_t min, uint64_t max,
			uint64_t *count, struct error *err);
