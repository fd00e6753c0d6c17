/*
 * A script as it runs: its parsed commands by time, and how far it has got. It reads no clock. The
 * caller owns the struct, which starts zeroed. One thread.
 */
#pragma once

#include "base/clock.h"
#include "control/cli/script.h"

struct timeline_step {
	uint64_t at_ns;
	char *command;
	struct script_call call;
	bool is_option; /* it comes from the command line, and not from the topology */
};

struct timeline {
	struct timeline_step *steps; /* by time, and then as they were added */
	uint32_t count, next;
	bool is_started;
	uint64_t origin_ns; /* what the times count from, modulo 2^64 */
};

/* Adds the topology's script. */
bool timeline_load(struct timeline *timeline, const struct topology *topology, struct error *err);
bool timeline_add_option(struct timeline *timeline, const struct topology *topology, uint64_t at_ns,
			 const char *command, struct error *err);
void timeline_free(struct timeline *timeline);

static inline void timeline_start(struct timeline *timeline, uint64_t origin_ns)
{
	timeline->is_started = true;
	timeline->origin_ns = origin_ns;
}

/* The first step that has not run, or NULL. */
static inline const struct timeline_step *timeline_pending(const struct timeline *timeline)
{
	return timeline->next < timeline->count ? &timeline->steps[timeline->next] : NULL;
}

/* When that step is due: `now_ns` if it is late, and TIME_NEVER if there is none to wait for. */
uint64_t timeline_deadline(const struct timeline *timeline, uint64_t now_ns);
