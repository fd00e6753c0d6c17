/* The manager's trees, for the control methods to list. A view lasts until `visit` returns. */
#pragma once

#include "control/trees/plan.h"

struct job;
struct manager;
struct reservation;

enum tree_state {
	TREE_RESERVED, /* created ahead, and no job is using it */
	TREE_JOINING,
	TREE_RUNNING,
	TREE_FAILED, /* as it was when its job failed; `note` is the cause */
};

struct tree_member_view {
	uint16_t rank;
	const char *host;
	struct wire_endpoint endpoint;
	bool closing;
};

struct tree_view {
	const char *name;
	const char *tenant; /* its VRF or its VLAN's number; empty outside VLANs */
	enum tree_state state;
	bool reserved;
	enum wire_algorithm algorithm;
	const char *note;        /* why it fell back, or who is cut off; else empty */
	const struct plan *plan; /* NULL until there is one, and if the hosts compute */
	uint64_t job, epoch;
	uint16_t size, mtu;
	uint32_t host_count, member_count;
	const char *const *hosts; /* those that may join a reserved tree, else those that have */
	const struct tree_member_view *members; /* the ranks that have joined, in order */
};

typedef void tree_visitor(void *context, const struct tree_view *tree);

bool manager_visit_trees(const struct manager *manager, tree_visitor *visit, void *context,
			 struct error *err);
/* The last failed job of each name, oldest first. Only so many are kept. */
bool manager_visit_failed(const struct manager *manager, tree_visitor *visit, void *context,
			  struct error *err);
/*
 * Visits the tree of that name or else its last failed job, if there is one. It fails if several
 * tenants have the name, unless that is "TENANT/NAME".
 */
bool manager_visit_tree(const struct manager *manager, const char *name, tree_visitor *visit,
			void *context, struct error *err);

/* For this folder. */

struct named_tree {
	struct reservation *reservation;
	struct job *job; /* live, or one of the failures */
};

/* As manager_visit_tree. Both are NULL if there is none. */
bool view_find_tree(const struct manager *manager, const char *name, struct named_tree *tree,
		    struct error *err);
/* One of `reservation` and `job` may be NULL. */
bool view_tree(const struct reservation *reservation, const struct job *job, tree_visitor *visit,
	       void *context, struct error *err);
