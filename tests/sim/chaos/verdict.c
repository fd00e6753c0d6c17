/* A job may fail only for a cause that it was given, by name and in time. Nothing may be left. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "control/manager/view.h"
#include "control/topology/link.h"
#include "tests/sim/chaos/chaos.h"

/* A rank may hear that it must join again only at its next renewal, and its timeout starts then. */
#define GRACE_NS (1500 * NS_PER_MS)

static bool names_rank(const char *text, unsigned rank)
{
	char name[16];
	int length = snprintf(name, sizeof(name), "rank %u", rank);
	/* Whoever only passes the news on does not count. */
	const char *cause = strstr(text, " gave up: ");

	if (cause && !strstr(cause, "closed before all ranks had joined"))
		text = cause;
	for (; (text = strstr(text, name)); text += length)
		if (!isdigit((unsigned char)text[length]))
			return true;
	return false;
}

/* The nodes that a switch reaches over the links that are left. */
static uint64_t find_reach(const struct run *run, uint32_t start)
{
	const struct topology *topology = run->topology;
	uint64_t reach = UINT64_C(1) << start;

	for (uint64_t before = 0; before != reach;) {
		before = reach;
		for (uint32_t i = 0; i < 2 * topology->link_count; i++) {
			uint32_t near = topology->links[i / 2].ends[i % 2];

			if (!run->storm.severed[i / 2] &&
			    (near < topology->switch_count || topology_hosts_forward(topology)) &&
			    reach >> near & 1)
				reach |= UINT64_C(1) << topology->links[i / 2].ends[!(i % 2)];
		}
	}
	return reach;
}

/* For each rank, the ranks that it reaches by way of some switch. Returns whether one has all. */
static bool find_partners(const struct job *job, unsigned partners[RANKS_MAX])
{
	bool has_root = false;

	memset(partners, 0, RANKS_MAX * sizeof(*partners));
	for (uint32_t node = 0; node < job->run->topology->switch_count; node++) {
		uint64_t reach = find_reach(job->run, node);
		unsigned joined = 0;

		for (unsigned rank = 0; rank < job->config.size; rank++)
			joined |= (unsigned)(reach >> job->ranks[rank].node & 1) << rank;
		for (unsigned rank = 0; rank < job->config.size; rank++)
			partners[rank] |= joined >> rank & 1 ? joined : 0;
		has_root |= joined == (1U << job->config.size) - 1;
	}
	return has_root;
}

/* Whether every rank reaches every other. `has_root` says that one switch does. */
static bool is_connected(const struct job *job, bool *has_root)
{
	unsigned partners[RANKS_MAX];

	*has_root = find_partners(job, partners);
	for (unsigned rank = 0; rank < job->config.size; rank++)
		if (partners[rank] != (1U << job->config.size) - 1)
			return false;
	return true;
}

/* The ranks that lie outside a largest group that some switch still joins. */
static unsigned find_stranded(const struct job *job)
{
	unsigned stranded = 0;
	int fewest = RANKS_MAX;

	for (uint32_t node = 0; node < job->run->topology->switch_count; node++) {
		uint64_t reach = find_reach(job->run, node);
		unsigned outside = 0;

		for (unsigned rank = 0; rank < job->config.size; rank++)
			outside |= (unsigned)!(reach >> job->ranks[rank].node & 1) << rank;
		if (__builtin_popcount(outside) < fewest)
			stranded = 0;
		fewest = MIN(fewest, __builtin_popcount(outside));
		if (__builtin_popcount(outside) == fewest)
			stranded |= outside;
	}
	return stranded;
}

static bool has_struck(const struct run *run, unsigned kinds)
{
	for (unsigned i = 0; i < run->storm.begun; i++)
		if (kinds >> run->storm.faults[i].kind & 1)
			return true;
	return false;
}

static bool has_lost_links(const struct run *run)
{
	return has_struck(run, 1U << FAULT_LINK_DOWN | 1U << FAULT_LINK_SILENT |
				       1U << FAULT_LINK_DEGRADED | 1U << FAULT_SWITCH_DOWN |
				       1U << FAULT_SWITCH_STOPPED);
}

/* A job keeps the room that it has, unless it loses paths or the manager forgets it. */
static bool may_lose_room(const struct run *run)
{
	return run->is_tight &&
	       (has_lost_links(run) ||
		has_struck(run, 1U << FAULT_MANAGER_RESTART | 1U << FAULT_DAEMON_KILLED |
					1U << FAULT_TREE_DELETED | 1U << FAULT_ROOM_LOST));
}

static bool may_lack_room(const struct job *job)
{
	return job->reserved && !job->remote.has_multimem ? may_lose_room(job->run)
							  : job->run->is_tight;
}

/* Whether the text names a rank that really has left the others alone. */
static bool blames_an_absentee(const struct job *job, const char *text, unsigned stranded)
{
	for (const struct rank *rank = job->ranks; rank < job->ranks + job->config.size; rank++) {
		bool is_absent = rank->killed || rank->gave_up_closing || rank->judged ||
				 rank->call_count < job->call_count || stranded >> rank->index & 1;

		if (is_absent && names_rank(text, rank->index))
			return true;
	}
	return false;
}

static bool has_absentee(const struct job *job)
{
	for (unsigned rank = 0; rank < job->config.size; rank++)
		if (job->ranks[rank].gave_up_closing)
			return true;
	return false;
}

/* Whether the text names a link that really has that MTU. */
static bool blames_a_small_mtu(const struct topology *topology, const char *text)
{
	struct error phrase;

	for (uint32_t link = 0; link < topology->link_count; link++) {
		error_format(&phrase, "link %s has an MTU of %u,",
			     topology_link_name(topology, link).text,
			     topology->links[link].params.mtu);
		if (strstr(text, phrase.text))
			return true;
	}
	return false;
}

static bool has_cause(const struct rank *rank, const char *text)
{
	const struct job *job = rank->job;
	bool has_root, connected = is_connected(job, &has_root);
	unsigned stranded = connected ? 0 : find_stranded(job);

	if (strstr(text, "cannot be placed again"))
		return job->config.strict && may_lose_room(job->run) &&
		       strstr(text, "has room for");
	if (strstr(text, "has room for"))
		return job->config.strict && may_lack_room(job);
	/* A tree is not given up once a rank has gone, which might be needed to finish a call. */
	if (strstr(text, "no switch has working links"))
		return !has_root && (job->config.strict || has_absentee(job));
	/* A shorter call has fewer chunks, so its successor may be the first to meet the others'.
	 */
	if (strstr(text, "ranks differ in length") || strstr(text, "ranks differ in their calls") ||
	    strstr(text, "ranks disagree on call"))
		return job->odd_rank != NOBODY;
	if (strstr(text, "deleted by the operator"))
		return job->deleted;
	if (strstr(text, "no switch answers"))
		return stranded >> rank->index & 1;
	if (strstr(text, "closed before all ranks had joined") && !rank->call_count)
		return true;
	return blames_an_absentee(job, text, stranded) ||
	       (!connected && blames_a_small_mtu(job->run->topology, text));
}

void verdict_on_fault(struct rank *rank, uint64_t since_ns)
{
	struct job *job = rank->job;
	struct run *run = job->run;
	const char *text = member_fault_text(runner_rank_peek(rank->process));
	uint64_t due_ns = MAX(MAX(since_ns, job->doomed_ns), run->storm.calm_ns) +
			  job->config.timeout_ns + GRACE_NS;

	if (rank->judged)
		return;
	run_say(run, "%s rank %u says: %s", job->config.name, rank->index, text);
	if (!has_cause(rank, text))
		run_fail(run, "rank %u fails without cause: %s", rank->index, text);
	else if (run_now_ns(run) > due_ns)
		run_fail(run, "rank %u fails %" PRIu64 " ms too late: %s", rank->index,
			 (uint64_t)((run_now_ns(run) - due_ns) / NS_PER_MS), text);
	rank->judged = true;
	run->tally->failed_ranks++;
}

static bool may_fall_back(const struct job *job, const char *why)
{
	if (job->config.strict)
		return false;
	if (strstr(why, "no switch has working links"))
		return has_lost_links(job->run);
	return strstr(why, "has room for") &&
	       (job->seen_on_tree ? may_lose_room(job->run) : may_lack_room(job));
}

bool verdict_on_path(struct rank *rank)
{
	struct job *job = rank->job;
	const struct member *member = runner_rank_peek(rank->process);
	const char *why = member_fallback_text(member);
	struct member_stats stats = member_stats(member);
	bool on_hosts = stats.algorithm != WIRE_ALGORITHM_SWITCH;

	if (why && !on_hosts && job->remote.has_multimem) {
		if (job->config.strict || !(job->run->is_tight || has_lost_links(job->run)))
			run_fail(job->run, "%s's multimem operations fall back without cause: %s",
				 job->config.name, why);
		why = NULL;
	}
	if (stats.algorithm != (why ? WIRE_ALGORITHM_DIRECT : job->config.algorithm))
		run_fail(job->run, "%s runs %s, and does not say why", job->config.name,
			 wire_algorithm_name(stats.algorithm));
	if (why && !job->seen_on_hosts) {
		if (!may_fall_back(job, why))
			run_fail(job->run, "%s falls back without cause: %s", job->config.name,
				 why);
		job->run->tally->fallbacks++;
		job->run->tally->takeovers += stats.rejoins > 0;
	}
	*(on_hosts ? &job->seen_on_hosts : &job->seen_on_tree) = true;
	return on_hosts;
}

void verdict_on_saturation(const struct rank *rank)
{
	const struct job *job = rank->job;
	const struct member *member = runner_rank_peek(rank->process);
	uint64_t counted = member_stats(member).saturated;

	if (counted != rank->saturated && !member_fault(member) && job->odd_rank == NOBODY &&
	    wire_algorithm_has_fold_order(job->config.algorithm))
		run_fail(job->run, "%s rank %u counts %" PRIu64 " saturated elements, not %" PRIu64,
			 job->config.name, rank->index, counted, rank->saturated);
}

static void check_tree(void *context, const struct tree_view *tree)
{
	if (tree->state != TREE_RESERVED)
		run_fail(context, "the manager still has the tree %s", tree->name);
}

void verdict_on_leftovers(struct run *run)
{
	struct error err;

	if (!manager_visit_trees(runner_manager(run->runner), check_tree, run, &err))
		run_fail(run, "%s", err.text);
	for (uint32_t node = 0; node < run->topology->node_count; node++) {
		struct node_status status = fabric_node_status(runner_fabric(run->runner), node);
		const char *name = run->topology->nodes[node].name;

		if (status.trees || status.tree_buffers_reserved || status.tree_buffers_held)
			run_fail(run, "%s still has a tree", name);
		if (status.drops[DROP_NO_BUFFER] || status.drops[DROP_MALFORMED])
			run_fail(run, "%s ran out of buffers, or took a message for malformed",
				 name);
		for (unsigned i = 0; i < CLASS_COUNT; i++)
			if (status.class_buffers_used[i])
				run_fail(run, "%s still counts buffers of class %u", name, i);
	}
}
