#include "control/manager/forming.h"

#include "base/rng.h"
#include "control/manager/admission.h"
#include "control/manager/directory.h"
#include "control/manager/isolation.h"
#include "control/manager/path_version.h"

/* The first rank whose JOIN had, or lacked, a flag. `size` if there is none. */
static unsigned find_flag(const struct job *job, enum wire_flag flag, bool has)
{
	unsigned rank = 0;

	while (rank < job->size && !(job->members[rank].flags & flag) == has)
		rank++;
	return rank;
}

/*
 * Of the ranks that have been in a tree, the one with the most lanes, or NULL. The new tree must
 * have its groups, its MTU and at least its lanes.
 */
static const struct job_member *find_rejoining(const struct job *job)
{
	const struct job_member *found = NULL;

	for (const struct job_member *member = job->members; member < job->members + job->size;
	     member++)
		if (member->positions &&
		    (!found || member->positions->lanes > found->positions->lanes))
			found = member;
	return found;
}

static enum plan_outcome make_plan(const struct manager *manager, const struct job *job,
				   struct plan *plan, struct error *err)
{
	const struct reservation *reservation = job->reservation;
	const struct job_member *rejoining = find_rejoining(job);
	uint16_t nodes[WIRE_RANKS_MAX];
	struct plan_request request = {.nodes = nodes, .size = job->size, .mtu = job->mtu};

	for (unsigned rank = 0; rank < job->size; rank++) {
		nodes[rank] = job->members[rank].at.node;
		request.lanes = MAX(request.lanes, job->members[rank].lanes);
	}
	request.has_no_groups = !job_has_path_versions(job);
	request.may_add_lanes =
		!request.lanes && !reservation && path_version_is_outdated(manager, job);
	if (rejoining && rejoining->positions->lanes > job->plan.lanes) {
		request.lanes = rejoining->positions->lanes;
		request.groups = rejoining->positions->groups;
	} else if (job->plan.lanes) {
		request.lanes = job->plan.lanes;
		request.groups = job->plan.groups;
	} else if (reservation) {
		request.lanes = reservation->plan.lanes;
	}
	return admission_plan(manager, job, request, plan, err);
}

/*
 * The direct algorithm gives the same bits as the tree, so it may take over at any time. Members
 * of the first release have only the ring, which gives other bits. They may fall back only at the
 * start, for lack of buffers.
 */
static bool may_fall_back(const struct job *job, enum plan_outcome outcome)
{
	if (outcome == PLAN_CUT_OFF || find_flag(job, WIRE_FLAG_STRICT, true) < job->size)
		return false;
	return job_has_direct(job) ||
	       (outcome == PLAN_NO_RESOURCES && !job->plan.lanes && !find_rejoining(job) &&
		find_flag(job, WIRE_FLAG_DIRECT, true) == job->size);
}

bool forming_check_placement(const struct manager *manager, struct job *job)
{
	struct plan plan;
	struct error err;
	enum plan_outcome outcome = make_plan(manager, job, &plan, &err);
	bool differs = job->plan.lanes && plan.signature != job->plan.signature;
	bool is_stuck = outcome == PLAN_CUT_OFF || (outcome == PLAN_NO_ROOT && job->plan.lanes);

	plan_free(&plan);
	text_format(job->outage, sizeof(job->outage), "%s", is_stuck ? err.text : "");
	if (is_stuck)
		return may_fall_back(job, outcome);
	return differs && (outcome == PLAN_MADE || !admission_plan_is_usable(manager, job));
}

static uint64_t round_of(const struct job_member *member, unsigned group)
{
	return member->positions ? member->positions->base + member->positions->ahead[group] : 0;
}

/* Each group of lanes resumes at the lowest of its members' positions. */
static bool merge_positions(struct job *job, struct error *err)
{
	struct wire_positions *merged = &job->positions;
	const struct job_member *rejoining = find_rejoining(job);
	bool has_lost_tree = job->fell_back && rejoining;

	merged->lanes = has_lost_tree ? rejoining->positions->lanes : job->plan.lanes;
	merged->groups = has_lost_tree ? rejoining->positions->groups : job->plan.groups;
	merged->base = UINT64_MAX;
	for (unsigned rank = 0; rank < job->size; rank++) {
		const struct wire_positions *own = job->members[rank].positions;

		if (own && (own->groups != merged->groups || own->lanes > merged->lanes))
			return error_set(err, "rank %u comes from a tree with other lanes", rank);
		merged->base = MIN(merged->base, own ? own->base : 0);
	}
	for (unsigned group = 0; group < merged->groups; group++) {
		uint64_t round = UINT64_MAX;

		for (unsigned rank = 0; rank < job->size; rank++)
			round = MIN(round, round_of(&job->members[rank], group));
		merged->ahead[group] = round - merged->base;
	}
	return true;
}

/* Marks each rank's attempt as used, and derives the epoch from them. */
static uint64_t use_attempts(struct job *job)
{
	uint64_t epoch = hash_add(job->ticket, (uint32_t)job->plan.lanes << 16 | job->mtu);

	for (struct job_member *member = job->members; member < job->members + job->size;
	     member++) {
		member->used_attempt = member->attempt;
		epoch = hash_add(hash_add(epoch, member->nonce), member->attempt);
	}
	return epoch ? epoch : 1;
}

static enum forming_result start(struct manager *manager, struct job *job, struct error *err)
{
	if (job->fell_back)
		plan_free(&job->plan);
	if (!merge_positions(job, err) || !directory_publish(manager, job, err))
		return FORMING_REFUSED;
	if (!path_version_choose(manager, job)) {
		error_format(err, "the manager is out of memory");
		return FORMING_REFUSED;
	}
	job->outage[0] = '\0';
	if (!job->plan.lanes)
		forming_check_placement(manager, job);
	job->epoch = use_attempts(job);
	return FORMING_READY;
}

static enum forming_result plan_and_start(struct manager *manager, struct job *job,
					  struct error *err)
{
	struct plan plan;
	enum plan_outcome outcome = make_plan(manager, job, &plan, err);

	if (outcome == PLAN_MADE) {
		plan_free(&job->plan);
		job->plan = plan;
		return start(manager, job, err);
	}
	if (outcome == PLAN_NO_RESOURCES && admission_plan_is_usable(manager, job))
		return start(manager, job, err);
	if (may_fall_back(job, outcome)) {
		text_format(job->cause, sizeof(job->cause), "%s", err->text);
		job->fell_back = true;
		return start(manager, job, err);
	}
	if (outcome != PLAN_NO_RESOURCES) {
		/* A link may come back. If none does, the ranks time out with this cause. */
		text_format(job->outage, sizeof(job->outage), "%s", err->text);
		return FORMING_WAITS;
	}
	if (find_rejoining(job))
		error_prepend(err, "the tree cannot be placed again");
	return FORMING_REFUSED;
}

static enum forming_result check_members(const struct manager *manager, struct job *job,
					 struct error *err)
{
	bool ready = true;
	uint16_t mtu;

	if (!isolation_find_mtu(manager->topology, job, &mtu, err))
		return FORMING_REFUSED;
	/* Its chunks keep their size, also if a VLAN's MTU has been raised. */
	job->mtu = job->epoch ? job->mtu : mtu;
	for (unsigned rank = 0; rank < job->size; rank++) {
		const struct job_member *member = &job->members[rank];

		if (member->gone) {
			error_format(err, "the tree was lost after rank %u (%s) had closed", rank,
				     member->host);
			return FORMING_MEMBER_GONE;
		}
		ready &= member->attempt > member->used_attempt;
		job->mtu = member->attempt ? MIN(job->mtu, member->mtu) : job->mtu;
	}
	return ready ? FORMING_READY : FORMING_WAITS;
}

enum forming_result forming_complete(struct manager *manager, struct job *job, struct error *err)
{
	enum forming_result members = check_members(manager, job, err);

	if (members != FORMING_READY)
		return members;

	enum wire_algorithm asked = job->members[0].algorithm;
	unsigned other = 1;

	while (other < job->size && job->members[other].algorithm == asked)
		other++;
	job->fell_back |= find_flag(job, WIRE_FLAG_FELL_BACK, true) < job->size;
	if (other < job->size) {
		error_format(err,
			     "ranks differ in algorithm: rank 0 asks for %s, but rank %u for %s",
			     wire_algorithm_name(asked), other,
			     wire_algorithm_name(job->members[other].algorithm));
		return FORMING_MISMATCH;
	}
	if (asked != WIRE_ALGORITHM_SWITCH || job->fell_back)
		return start(manager, job, err);
	return plan_and_start(manager, job, err);
}
