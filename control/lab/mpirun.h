/*
 * Runs a job through Open MPI. Its mpirun runs on the first host and reaches the others with
 * `sumwire lab rsh`, so MPI's own messages cross the fabric too. It changes the caller's
 * environment. The process must have one thread.
 */
#pragma once

#include "control/lab/job.h"

/* As lab_job_run, and nothing of the job remains. `offload` preloads the adapter into the ranks. */
bool lab_mpirun(struct lab_job *job, bool offload, struct error *err);
