/* A job's directory: its ranks' addresses and places, the networks between them and the order of
 * the folds. */
#pragma once

#include "control/manager/state.h"

/* Call it once the job has its MTU. It also sends the addresses to the ranks' first nodes. */
bool directory_publish(struct manager *manager, struct job *job, struct error *err);
/* Sends them again. False without memory. */
bool directory_send(struct manager *manager, const struct job *job);
/* Fills a node's FDB, so that the first packets to a rank are not flooded. */
void directory_send_to_node(struct manager *manager, const struct job *job, uint32_t node);
/* Fills the PEERS message that answers a LOCATE. */
void directory_describe(const struct job *job, const struct wire_control *locate,
			struct wire_control *page);
