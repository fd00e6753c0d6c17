/*
 * What a replay is held to beyond its packets: a case's stored paths and its assert.yaml. The
 * caller owns the struct, which starts zeroed. One thread.
 */
#pragma once

#include "switch/offline/replay/assertions.h"
#include "switch/offline/replay/request.h"

struct checks {
	const struct replay_request *request;
	struct assertions assertions;
	struct output_paths output; /* the request's, less what the case does not hold */
	json_t *stored_paths;       /* or NULL */
	bool writes_paths;
};

/* Reads the files. The request is borrowed. Free it either way. */
bool checks_load(struct checks *checks, const struct replay_request *request,
		 const struct topology *topology, struct error *err);
void checks_free(struct checks *checks);

/* Whether checks_finish has any use for the paths. */
bool checks_need_paths(const struct checks *checks);
/* False for an update that breaks a bound: it must write nothing. Appends to `differences`. */
bool checks_allow_update(const struct checks *checks, const struct topology *topology,
			 json_t *paths, json_t *differences);
/* Compares or writes the paths (case_paths.h), and appends to `differences`. */
bool checks_finish(const struct checks *checks, const struct topology *topology, json_t *paths,
		   json_t *differences, struct error *err);
