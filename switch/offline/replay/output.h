/*
 * What leaves the fabric: written to a file, compared with an expectation, or both, packet by
 * packet. One thread.
 */
#pragma once

#include "switch/offline/replay/expect.h"

struct output;

struct output_paths {
	const char *out, *expect; /* either may be NULL; "-" is a standard stream */
	bool update;              /* replace the expectation, at the end, instead of comparing */
	struct tolerance tolerance;
};

/* The paths and the summary are borrowed. */
struct output *output_open(const struct output_paths *paths, struct replay_summary *summary,
			   struct error *err);
/* Unless it was finished or salvaged, the files stay as they were. */
void output_close(struct output *output);

/* NULL unless it compares. */
struct expectation *output_expectation(struct output *output);

/* Ports are numbered from 0 in the order of these calls. */
void output_add_port(struct output *output, const char *name);
/* `packet->interface` is the number of the port with that name. */
void output_write(struct output *output, const char *port, const struct capture_packet *packet);
/* True once a failure has made it useless to go on. */
bool output_has_failed(const struct output *output);

/* A difference from the expectation is no failure here. It goes to the summary. */
bool output_finish(struct output *output, struct error *err);
/*
 * In its place, after a damaged capture. What came before the damage goes to --out, unless that
 * would replace a file. Adds to the text of `damage`.
 */
void output_keep_partial(struct output *output, struct error *damage);
