/*
 * Keeps each job within its tenant (tenant.h). JOINs from different tenants never share a job, so a
 * launch that spans tenants shows as several jobs that each wait for the others' ranks.
 */
#pragma once

#include "control/manager/state.h"

/* Whether the job is a part of such a launch, as far as can be told. `why` then says so. */
bool isolation_is_split(const struct manager *manager, const struct job *job, struct error *why);
/* Whether `other` is another part of the launch that `job` is of. It is one itself. */
bool isolation_is_part(const struct job *job, const struct job *other);

/* Notes what a new member's place is now, for isolation_review. */
void isolation_note_member(const struct topology *topology, struct job_member *member);
/* The least MTU of its members' VLANs. Fails if that is too small for a job. */
bool isolation_find_mtu(const struct topology *topology, const struct job *job, uint16_t *mtu,
			struct error *err);
/* After a change of the topology. Fails if the job cannot go on, and else updates its tenant. */
bool isolation_review(const struct topology *topology, struct job *job, struct error *err);
