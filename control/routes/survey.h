/* The shape of a fabric as it was built, links that are down included. A pure function. */
#pragma once

#include "control/topology/topology.h"

/* Some links of one tier. */
struct survey_side {
	uint32_t links, unlimited; /* how many there are, and how many of those have no rate */
	uint64_t rate_bps;         /* of the rest together, in one direction */
};

/* The switches that are equally far from the nearest host or port. */
struct survey_tier {
	uint32_t switches, first, last; /* how many, and the lowest and highest of them */
	struct survey_side down, across, up;
};

struct survey {
	uint32_t planes; /* connected sets of switches */
	/* in links, between the hosts that are farthest apart; else the switches */
	uint32_t diameter;
	uint32_t tier_count;
	struct survey_tier tiers[]; /* from the hosts upwards */
};

/* The caller frees it. */
struct survey *survey_take(const struct topology *topology, struct error *err);

/* Capacity down over capacity up, or 0 where a side has none or only some links have a rate. */
double survey_oversubscription(const struct survey_tier *tier);
