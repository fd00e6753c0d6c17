/* Replay cases: folders that hold captures, an expectation and maybe a topology. */
#pragma once

#include "switch/offline/replay/replay.h"

/*
 * Adds {"name", "captures", "expect"} and its other files to `cases` for the folder if it is a
 * case, and for each case beneath it, in order of name. It is a failure to find none.
 */
bool cases_find(const char *folder, json_t *cases, struct error *err);

/* The replay of one, with the options of `common`. It borrows from both. */
struct replay_request cases_request(const json_t *found, const struct replay_request *common);

/*
 * Runs that. Returns its summary's JSON, with "name" and "passed", and
 * with "error" if it could not be run.
 */
json_t *cases_run(const json_t *found, const struct replay_request *common);
