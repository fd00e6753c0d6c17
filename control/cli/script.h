/*
 * A script's commands, read by the table that reads the command line and never by a shell
 * (docs/configuration.md). No state; any thread.
 */
#pragma once

#include "control/topology/topology.h"

/* A call of a control method. */
struct script_call {
	const char *method; /* static */
	json_t *params;     /* the caller's */
};

/*
 * `command` is what follows `sumwire` on a command line, and must change the fabric. The switches
 * and links that it names must be in `topology`. Other names may come and go, and are not checked.
 */
bool script_parse(const struct topology *topology, const char *command, struct script_call *call,
		  struct error *err);

/* Parses each command of the topology's script. `source` names its file in the error. */
bool script_check(const struct topology *topology, const char *source, struct error *err);
/* topology_load, and then script_check. */
struct topology *script_load_topology(const char *name, const json_t *options, struct error *err);
