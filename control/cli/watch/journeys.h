/*
 * Sorts a trace's sightings into journeys: one JSON object for each packet, with the steps of all
 * its copies (docs/capture.md). The caller owns the struct; one thread at a time.
 */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/error.h"
#include "dataplane/api/sighting.h"

#define JOURNEYS_MAX 10000

struct journey {
	json_t *packet; /* NULL once it has been taken */
	uint32_t serial;
	int64_t underway;
	uint64_t start_ns;
	bool has_moved; /* since journeys_mark */
};

struct journeys {
	struct journey *all;
	uint32_t count, capacity;
	uint32_t oldest; /* all before it have been taken */
};

/* Which journeys to take. */
enum journeys_choice {
	JOURNEYS_ENDED,   /* no copy is underway. Right only while the worker is between bursts. */
	JOURNEYS_SETTLED, /* ended, and no step since journeys_mark */
	JOURNEYS_ALL,
};

bool journeys_init(struct journeys *journeys, uint32_t capacity, struct error *err);
void journeys_free(struct journeys *journeys);

/* Empties the ring. */
void journeys_read(struct journeys *journeys, struct sighting_ring *ring);
/* Returns whether any journey seems to have ended. */
bool journeys_mark(struct journeys *journeys);
/* Appends them to the array `packets`, in the order in which they started. */
void journeys_take(struct journeys *journeys, enum journeys_choice choice, json_t *packets);

void journeys_print(FILE *out, const json_t *packets);
