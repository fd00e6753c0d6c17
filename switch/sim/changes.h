/*
 * What --link and --degrade ask for: links that are degraded, cut or mended, from the start or at a
 * virtual time. The caller owns the struct, which starts zeroed. One thread.
 */
#pragma once

#include "switch/virtual/sim.h"

#define CHANGE_TEXT_SIZE 512

struct change {
	const char *option;
	char text[CHANGE_TEXT_SIZE]; /* as typed */
	uint64_t at_ns; /* after the origin, or TIME_NEVER for one that holds from the start */
	uint32_t link;
	struct link_params result; /* once it has been made */
};

struct changes {
	struct change *list; /* by time, and then as typed */
	size_t count, next;
	struct topology *topology;
	uint64_t origin_ns; /* 0 until the clock is started */
};

/* `text` is "A:B,rate=50G,down,at=100us". A failure is wrong usage. */
bool changes_add(struct changes *changes, const char *option, const char *text, struct error *err);
/* The same for several, joined by '+'. */
bool changes_add_joined(struct changes *changes, const char *option, const char *text,
			struct error *err);
void changes_free(struct changes *changes);

/* Finds the links, and makes the changes that hold from the start. */
bool changes_bind(struct changes *changes, struct topology *topology, struct error *err);
/* Times count from the first call of this. */
void changes_start_clock(struct changes *changes, uint64_t now_ns);

/* sim_run, with each change made at its time. */
bool changes_run(struct changes *changes, struct sim *sim, uint64_t end_ns,
		 bool (*done)(void *context), void *context);
/* The first change whose time has not come, or NULL. */
const struct change *changes_pending(const struct changes *changes);
