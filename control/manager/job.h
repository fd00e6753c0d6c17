/*
 * A job's state machine. Only job.c changes a job's phase.
 *
 *   From            Cause                                               To
 *   (none)          a JOIN for a new name and id (requests.c)           FORMING
 *   FORMING         all ranks have joined, and a tree is planned        PREPARING
 *   FORMING         all ranks have joined, and the hosts compute        RUNNING
 *   PREPARING       every switch has answered PREPARE                   COMMITTING
 *   COMMITTING      every switch has answered COMMIT                    RUNNING
 *   COMMITTING      a switch refuses, since it has restarted            FORMING
 *   PREPARING,      a switch does not answer in time                    FORMING
 *     COMMITTING
 *   any but ENDED   a rank rejoins, a switch restarts or is flushed,    FORMING
 *                   or changed links call for another tree or path
 *   any but ENDED   all ranks are done; a rank is lost or gives up;     ENDED
 *                   ranks disagree; the tree is refused or deleted;
 *                   ranks are in VLANs that do not reach each other
 *   any but ENDED   all ranks are silent for longer than any waits      (destroyed)
 *   ENDED           late ranks have had time to ask how it ended        (destroyed)
 */
#pragma once

#include "control/manager/state.h"

/* For a forming job. It starts if every rank has an unused attempt. */
void job_try_start(struct manager *manager, struct job *job, uint64_t now_ns);
/* A switch has prepared, committed or refused the job's tree. */
void job_switch_answered(struct manager *manager, struct job *job, const struct node_event *event,
			 uint64_t now_ns);
/* Removes the tree and has the ranks rejoin. The job keeps its plan, and so its buffers. */
void job_restart(struct manager *manager, struct job *job);
/*
 * The same when a switch has lost the tree. Once a rank has left, no tree could be formed and no
 * further collective could run, so the job runs on for its messages.
 */
void job_replace_tree(struct manager *manager, struct job *job);
/* New routes are in use. Restarts the job if its tree or its path would now be another. */
void job_review(struct manager *manager, struct job *job, uint64_t now_ns);
/* The topology has changed. Ends the job if that has cut its ranks apart. */
void job_reconfigure(struct manager *manager, struct job *job, uint64_t now_ns);
/* For a forming job. Ends it, and its other parts, if its launch spans tenants (isolation.h). */
void job_end_if_split(struct manager *manager, struct job *job, uint64_t now_ns);
/* Its timer is due. This may destroy the job. */
void job_expire(struct manager *manager, struct job *job, uint64_t now_ns);

/* Frees the tree and tells every rank. WIRE_FAULT_NONE means that all have closed. */
void job_end(struct manager *manager, struct job *job, uint64_t now_ns, enum wire_fault fault,
	     const char *format, ...) PRINTF_LIKE(5, 6);
/* Fails it for the operator, who then wants no record of it. */
void job_delete(struct manager *manager, struct job *job, uint64_t now_ns);
/* Ends the job if every rank is done with its calls. */
void job_end_if_done(struct manager *manager, struct job *job, uint64_t now_ns);
void job_member_closing(struct manager *manager, struct job *job, uint16_t rank, uint64_t now_ns);
/* Unless the rank was closing, this ends the job: "rank 2 (h3) `how`". */
void job_member_lost(struct manager *manager, struct job *job, uint16_t rank, const char *how,
		     uint64_t now_ns);
/* Whether another job may have the name. One whose ranks are all silent for a lease gives it up. */
bool job_free_name(struct manager *manager, const struct tenant *tenant, const char *name);
