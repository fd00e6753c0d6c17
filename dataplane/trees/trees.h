/*
 * The trees installed on a switch: the table by epoch, admission against its budget, the check of
 * who is speaking, and mbufs for the engines. A tree is built and freed off the worker, by any
 * thread; everything that takes the node is the worker's.
 */
#pragma once

#include <sys/queue.h>

#include "dataplane/api/message.h"
#include "dataplane/pools.h"

#define TREE_BUCKETS 64

struct node;
struct port;
struct tree;

struct trees {
	LIST_HEAD(, tree) buckets[TREE_BUCKETS];
	struct heap timers;
	uint64_t now_ns; /* of the call in progress, for the engines' output */
};

/* From a PREPARE. NULL without memory. */
struct tree *tree_create(const struct order *order);
void tree_destroy(struct tree *tree);

/* On success the node owns the tree. It takes no chunk before trees_commit. */
bool trees_prepare(struct node *node, struct tree *tree, struct error *err);
bool trees_commit(struct node *node, uint64_t epoch, struct error *err);
/* Releases a tree's packets and hands it back; NULL if there is none. */
struct tree *trees_remove(struct node *node, uint64_t epoch);
void trees_free(struct node *node);

/* Takes the frame, in which `message`, an UP or a POLL, lies. */
void trees_receive(struct node *node, struct port *port, const struct attachment *from,
		   struct rte_mbuf *frame, const struct wire_message *message, bool congested,
		   uint64_t now_ns);

void trees_expire(struct node *node, uint64_t now_ns);

static inline uint64_t trees_deadline(const struct trees *trees)
{
	return heap_deadline(&trees->timers);
}

bool trees_status(const struct node *node, uint64_t epoch, struct tree_status *status);
void trees_add_status(const struct node *node, struct node_status *status);
