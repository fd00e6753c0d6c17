/* How far, slow and wide the shortest paths from one node are. Its caller owns it. One thread. */
#pragma once

#include "control/routes/graph.h"
#include "reduce/wire/message.h"

/* An unlimited link is reckoned at this rate. */
#define SURVEY_UNLIMITED_BPS 10e9

/* All the shortest paths between two nodes. */
struct span {
	double delay_ns;    /* of the slowest, with its jitter */
	double ns_per_byte; /* to store and forward along the slowest */
	double rate_bps;    /* of all together */
};

struct survey {
	const struct topology *topology;
	struct graph graph;
	struct span *spans; /* by node, from where the last search began */
};

/* With NULL for `usable`, every link is. False if memory ran out; close it either way. */
bool survey_open(struct survey *survey, const struct topology *topology, const bool *usable);
void survey_close(struct survey *survey);

/* As graph_search, and fills `spans` for the nodes that it reaches. */
void survey_search(struct survey *survey, uint32_t from);

/* What the transport between the members at these nodes has to reckon with. */
bool survey_peers(const struct topology *topology, const uint16_t *nodes, uint32_t count,
		  uint16_t mtu, struct wire_path *path);

static inline double span_round_trip_ns(const struct span *span, uint16_t mtu)
{
	return 2 * span->delay_ns + mtu * span->ns_per_byte;
}
