/* One request of a client, passed on by the leader to its followers, and their answers. */
#pragma once

#include "switch/cluster/peer.h"

struct fanout {
	struct rpc_deferred waiting;
	unsigned pending;
	bool released;
	bool is_trial;  /* of config.apply, which another round is to follow */
	json_t *result; /* the leader's own; NULL if one follower is to give it all */
	uint32_t part_count;
	struct part {
		struct remote_request call;
		struct fanout *fanout;
		struct peer *peer;
		json_t *answer; /* NULL if it is out of reach */
	} parts[];
};

/*
 * Takes `result`, and asks the daemon `only`, or with NULL every follower. Return what it returns:
 * the request is deferred, and comes again when all have answered.
 */
json_t *fanout_start(struct cluster *cluster, struct peer *only, json_t *result, const char *method,
		     json_t *params, struct error *err);
/* The request's latest, or NULL. It lasts until the request is answered, or fanned out again. */
struct fanout *fanout_of_request(const struct cluster *cluster);

/* A follower's result, which is borrowed. */
json_t *fanout_result_of(const struct part *part, struct error *err);
/*
 * Takes `result`, and notes in it the daemons that are unreachable. With `merges` it adds the
 * others' results. Fails if one of them has.
 */
json_t *fanout_combine(const struct fanout *fanout, json_t *result, bool merges, struct error *err);
