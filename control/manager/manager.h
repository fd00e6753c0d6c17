/*
 * The fabric manager: it answers JOINs, admits and installs trees, and frees them when their
 * ranks close, die or fall silent. job.h shows the life of a job.
 *
 * It reads no clock and does no I/O. Its driver passes it events and the time, delivers its
 * commands, and calls manager_step after any other call and whenever the last deadline passes. One
 * thread at a time.
 */
#pragma once

#include <jansson.h>

#include "control/manager/io.h"
#include "control/topology/topology.h"

struct manager;

/* `topology` must outlive the manager. New trees are planned from it as it then stands. */
struct manager *manager_create(const struct topology *topology, const struct manager_io *io,
			       struct error *err);
void manager_destroy(struct manager *manager);
/* Raises its limit on jobs, for a simulation that knows how many it will have. */
void manager_allow_jobs(struct manager *manager, uint32_t count);

void manager_handle_event(struct manager *manager, const struct node_event *event, uint64_t now_ns);
/* Does what is due and returns the next deadline. */
uint64_t manager_step(struct manager *manager, uint64_t now_ns);

/* Removes every tree from a switch, and has the jobs that had one there join again. */
void manager_flush_switch(struct manager *manager, uint32_t node);
/*
 * A command to remove trees from this switch was lost, so the next step flushes it. The driver may
 * call this while it is being handed a command.
 */
void manager_mark_dirty(struct manager *manager, uint32_t node);

/* Sends a node its FIB and its jobs' addresses again, and has the jobs with a tree there rejoin. */
void manager_reload_node(struct manager *manager, uint32_t node);

/*
 * The topology has changed. Plans the routes again, and ends the jobs whose ranks it has cut apart,
 * moved to another VLAN or given another address. Other jobs go on undisturbed.
 */
void manager_reconfigure(struct manager *manager, uint64_t now_ns);

/*
 * A new object with a degraded link's `cause` (loss, delay or mtu), its `text`, what was measured
 * and the `share` of its load that it keeps. NULL for any other link, and without memory.
 */
json_t *manager_degraded_link(const struct manager *manager, uint32_t link);

/*
 * Removes a reservation and fails the job that uses the name, whichever exist, or else forgets a
 * failed job. `name` is as for manager_visit_tree.
 */
bool manager_delete(struct manager *manager, const char *name, uint64_t now_ns, struct error *err);
