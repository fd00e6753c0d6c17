/* What the manager tells the log about jobs, and the failed jobs that it keeps for `tree show`. */
#pragma once

#include "control/manager/state.h"

/* The job has begun to run, for the first time or again. */
void history_job_runs(struct manager *manager, struct job *job);
/* Its `fault` and `cause` are set. If it failed, this takes its plan. */
void history_job_ended(struct manager *manager, struct job *job);
/* It is destroyed while it is live. */
void history_job_forgotten(struct manager *manager, const struct job *job);

/* `failure` is one of the manager's `failures`. */
void history_drop(struct manager *manager, struct job *failure);
/* Drops the failure that has the job's name, if there is one. */
void history_forget(struct manager *manager, const struct job *job);
