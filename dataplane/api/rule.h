/*
 * A rule: a place, a filter, a selector and an action (docs/rules.md). Plain data: a topology has
 * the list, and a fabric takes a copy.
 */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/clock.h"
#include "base/name.h"

#define RULES_MAX 1024
#define RULE_FILTER_SIZE 1024 /* with the terminator */
#define RULE_BURST_MAX 1000000
#define RULE_DELAY_MAX_NS (10 * NS_PER_S)

/* As the rule's node sees them. */
enum rule_direction {
	RULE_IN,
	RULE_OUT,
	RULE_DIRECTION_COUNT,
};

#define RULE_BOTH_DIRECTIONS (1U << RULE_IN | 1U << RULE_OUT)

/* Which of the frames that pass the filter start a burst. */
enum rule_selector {
	RULE_ALL,
	RULE_NTH,   /* number `n`, counted from 1 */
	RULE_EVERY, /* numbers `n`, 2 `n` and so on */
	RULE_SHARE, /* drawn from the seed, so that `share` of them are in a burst */
};

enum rule_action {
	RULE_DROP,
	RULE_DELAY,
	RULE_CORRUPT,
	RULE_MIRROR,
};

struct rule_place {
	uint32_t node;
	/* A link's port is named after its far end. A vhost port stands for its connections too. */
	char port[NAME_SIZE];
};

struct rule {
	char name[NAME_SIZE];
	/* A rule on a link is a rule on the port at one end. That end's daemon runs it. */
	struct rule_place place;
	bool is_on_link;               /* it was given as a link, and not as a port */
	uint8_t directions;            /* a bit for each enum rule_direction */
	char filter[RULE_FILTER_SIZE]; /* empty for every frame */

	enum rule_selector selector;
	uint64_t n;
	double share;
	uint32_t burst; /* frames in a row, from 1 */

	enum rule_action action;
	uint64_t delay_ns;
	/* A switch's port on a device, or a host and no port. In the same daemon as `place`. */
	struct rule_place mirror;
};

struct rule_counters {
	uint64_t matched; /* frames that passed the filter */
	uint64_t hits;    /* those of them that were selected */
};

static inline bool rule_place_equal(const struct rule_place *a, const struct rule_place *b)
{
	return a->node == b->node && strcmp(a->port, b->port) == 0;
}

static inline bool rule_equal(const struct rule *a, const struct rule *b)
{
	return strcmp(a->name, b->name) == 0 && rule_place_equal(&a->place, &b->place) &&
	       a->is_on_link == b->is_on_link && a->directions == b->directions &&
	       strcmp(a->filter, b->filter) == 0 && a->selector == b->selector && a->n == b->n &&
	       a->share == b->share && a->burst == b->burst && a->action == b->action &&
	       a->delay_ns == b->delay_ns && rule_place_equal(&a->mirror, &b->mirror);
}
