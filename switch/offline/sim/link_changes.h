/*
 * What --link and --degrade ask for: links that are degraded, cut or mended, from the start or at a
 * virtual time, which makes them steps of the script. The caller owns the struct, which starts
 * zeroed. One thread.
 */
#pragma once

#include "control/report/run.h"
#include "switch/offline/runner/driver.h"

/* `text` is "A:B,rate=50G,down,at=100us". A failure is wrong usage. */
bool link_changes_add(struct link_changes *changes, const char *option, const char *text,
		      struct error *err);
/* The same for several, joined by '+'. */
bool link_changes_add_joined(struct link_changes *changes, const char *option, const char *text,
			     struct error *err);
void link_changes_free(struct link_changes *changes);

/* Finds the links, and makes the changes that hold from the start. */
bool link_changes_bind(struct link_changes *changes, struct topology *topology, struct error *err);

/* A run's script. It starts zeroed. */
struct sim_script {
	struct runner_driver driver;
	struct link_changes *changes;
	struct link_params *before; /* each link's, before the last step */
};

/*
 * The topology's script, and a `link set` for each of the changes that has a time. What the former
 * does to links is added to `changes`, for the report. Free it either way.
 */
bool sim_script_init(struct sim_script *script, struct link_changes *changes, struct runner *runner,
		     struct error *err);
void sim_script_free(struct sim_script *script);
/* Tells standard error of the first step whose time has not come, if there is one. */
void sim_script_warn_of_missed(const struct sim_script *script);
