/*
 * The life cycle of a node: one switch, or one host's NIC. input.c has a frame's way through it.
 *
 * A node reads no clock, does no I/O and has no globals. After node_init it neither locks nor
 * allocates, except mbufs. The driver owns it and its ports, and calls it from one worker at a
 * time.
 */
#pragma once

#include "dataplane/input.h"

bool node_init(struct node *node, const struct node_config *config, const struct pools *pools);
/* Its ports must be detached. A zeroed node may be freed too. */
void node_free(struct node *node);

bool node_attach(struct node *node, struct port *port, struct error *err);
void node_detach(struct node *node, struct port *port, uint64_t now_ns);

/* Runs the timers that are due. After any call into the node, node_deadline gives the next. */
void node_expire(struct node *node, uint64_t now_ns);
uint64_t node_deadline(const struct node *node);

void node_configure(struct node *node, const struct settings *settings, uint64_t now_ns);
/* It keeps what it has learned and the network does not contradict. Then free the old one. */
void node_set_network(struct node *node, const struct network *network, uint64_t now_ns);
/* Sizes its budgets, once its links have their rates. `rtt_ns` is the fabric's longest. */
void node_set_path(struct node *node, uint64_t rtt_ns, uint32_t path_buffers);
/* It keeps its ports, its settings and its static entries, and loses the rest. */
void node_restart(struct node *node, uint64_t now_ns);
