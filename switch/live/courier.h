/*
 * Runs the manager on the control thread's loop, and carries messages between it and the workers'
 * switches: reports through a ring for each, and orders by calls to the crew.
 */
#pragma once

#include <event2/event.h>

#include "control/manager/manager.h"
#include "switch/live/crew.h"

/* How long a live host may be off the CPU. */
#define HOST_PAUSE_NS (2 * NS_PER_MS)

struct courier;

struct courier *courier_create(struct event_base *loop, const struct topology *topology,
			       unsigned worker_count, struct error *err);
/* Once the workers have stopped. */
void courier_destroy(struct courier *courier);

/* Before the loop runs. */
void courier_connect(struct courier *courier, struct crew *crew);

/* They lead to the one function here that a worker calls. */
struct fabric_hooks courier_hooks(struct courier *courier, unsigned worker);

/* NULL if another daemon holds it. */
struct manager *courier_manager(struct courier *courier);
/* Steps the manager and carries its orders until it has no more. Not from within the manager. */
void courier_step(struct courier *courier);

/* For what is bound for another daemon: orders from a manager here, or reports to one elsewhere. */
struct courier_relay {
	void (*order)(void *context, const struct order *order);
	void (*report)(void *context, const struct report *report);
	void *context;
};

/* Until it is set, and with NULL, those are lost. */
void courier_set_relay(struct courier *courier, const struct courier_relay *relay);
/* Takes an order for a node here, which the next courier_step carries. */
void courier_take_order(struct courier *courier, struct order *order);
