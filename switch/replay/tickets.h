/*
 * The tickets that the live manager drew, for the replayed one to draw again. A member's first JOIN
 * has none, so it is found in that member's next. The newest few thousand are kept. One thread.
 */
#pragma once

#include "switch/replay/inputs.h"

struct tickets;

struct tickets *tickets_create(void);
void tickets_destroy(struct tickets *tickets);

/* For every frame that is seen ahead of its turn. */
void tickets_notice(struct tickets *tickets, const struct capture_packet *packet);
/* For a datagram to the switch, in its turn. It may look ahead in the inputs. */
void tickets_prepare(struct tickets *tickets, const void *datagram, size_t length,
		     struct inputs *inputs);

/* A sim_ticket_finder. */
uint64_t tickets_find(void *tickets, const char *name, uint64_t job);
