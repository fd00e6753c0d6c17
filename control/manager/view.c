#include "control/manager/view.h"

#include <stdlib.h>

#include "control/manager/state.h"

struct view_arrays {
	const char *hosts[WIRE_RANKS_MAX];
	struct tree_member_view members[WIRE_RANKS_MAX];
};

static enum wire_algorithm algorithm_of(const struct job *job)
{
	if (!job->epoch || job->plan.lanes)
		return WIRE_ALGORITHM_SWITCH;
	if (job->members[0].algorithm != WIRE_ALGORITHM_SWITCH)
		return job->members[0].algorithm;
	return job->fold_order ? WIRE_ALGORITHM_DIRECT : WIRE_ALGORITHM_RING;
}

static void add_job(struct view_arrays *arrays, struct tree_view *view, const struct job *job)
{
	view->state = job->phase == JOB_RUNNING ? TREE_RUNNING
		      : job->fault              ? TREE_FAILED
						: TREE_JOINING;
	view->algorithm = algorithm_of(job);
	view->note = job->fell_back || job->fault ? job->cause : job->outage;
	view->job = job->id;
	view->size = job->size;
	view->epoch = job->phase == JOB_RUNNING ? job->epoch : 0;
	for (unsigned rank = 0; rank < job->size; rank++) {
		const struct job_member *member = &job->members[rank];

		if (!member->joined)
			continue;
		arrays->members[view->member_count++] = (struct tree_member_view){
			rank, member->host, member->at.endpoint, member->closing};
		if (!view->reserved)
			arrays->hosts[view->host_count++] = member->host;
	}
}

bool view_tree(const struct reservation *reservation, const struct job *job, tree_visitor *visit,
	       void *context, struct error *err)
{
	struct view_arrays *arrays = malloc(sizeof(*arrays));
	const struct plan *plan =
		job && (job->epoch || !reservation) ? &job->plan : &reservation->plan;

	if (!arrays)
		return error_set(err, "no memory to list the trees");

	struct tree_view view = {
		.name = reservation ? reservation->name : job->name,
		.tenant = job ? job->tenant.name : reservation->tenant.name,
		.state = TREE_RESERVED,
		.reserved = reservation,
		.note = "",
		.plan = plan->lanes ? plan : NULL,
		.size = reservation ? reservation->host_count : 0,
		.mtu = job && job->epoch ? job->mtu : plan->mtu,
		.hosts = arrays->hosts,
		.members = arrays->members,
	};

	for (; reservation && view.host_count < reservation->host_count; view.host_count++)
		arrays->hosts[view.host_count] = reservation->hosts[view.host_count];
	if (job)
		add_job(arrays, &view, job);
	visit(context, &view);
	free(arrays);
	return true;
}

bool manager_visit_trees(const struct manager *manager, tree_visitor *visit, void *context,
			 struct error *err)
{
	const struct reservation *reservation;
	const struct job *job;

	TAILQ_FOREACH(reservation, &manager->reservations, entry)
		if (!view_tree(reservation, job_find_holder(manager, reservation), visit, context,
			       err))
			return false;
	TAILQ_FOREACH(job, &manager->jobs, entry)
		if (job_is_live(job) && !job->reservation &&
		    !view_tree(NULL, job, visit, context, err))
			return false;
	return true;
}

bool manager_visit_failed(const struct manager *manager, tree_visitor *visit, void *context,
			  struct error *err)
{
	const struct job *job;

	TAILQ_FOREACH(job, &manager->failures, entry)
		if (!view_tree(NULL, job, visit, context, err))
			return false;
	return true;
}

static bool refuse_ambiguous(const struct tenant *tenant, const char *name, struct error *err)
{
	return error_set(err, "several tenants have a tree \"%s\"; name one, as in %s/%s", name,
			 tenant->name[0] ? tenant->name : "0", name);
}

bool view_find_tree(const struct manager *manager, const char *name, struct named_tree *tree,
		    struct error *err)
{
	const char *slash = strchr(name, '/'), *bare = slash ? slash + 1 : name;
	struct job *job;

	if (!name_check("tree", bare, err))
		return false;
	*tree = (struct named_tree){.reservation = reservation_find(manager, bare)};
	if (tree->reservation)
		tree->job = job_find_holder(manager, tree->reservation);
	if (tree->reservation &&
	    !tenant_path_matches(tree->job ? &tree->job->tenant : &tree->reservation->tenant, bare,
				 name))
		*tree = (struct named_tree){0};
	TAILQ_FOREACH(job, &manager->jobs, entry) {
		if (!job_is_live(job) || job->reservation ||
		    !tenant_path_matches(&job->tenant, job->name, name))
			continue;
		if (!slash && (tree->job || tree->reservation))
			return refuse_ambiguous(&job->tenant, bare, err);
		*tree = (struct named_tree){.job = job};
	}
	if (tree->job || tree->reservation)
		return true;
	TAILQ_FOREACH(job, &manager->failures, entry) {
		if (!tenant_path_matches(&job->tenant, job->name, name))
			continue;
		if (tree->job && !tenant_equal(&tree->job->tenant, &job->tenant))
			return refuse_ambiguous(&job->tenant, bare, err);
		tree->job = job;
	}
	return true;
}

bool manager_visit_tree(const struct manager *manager, const char *name, tree_visitor *visit,
			void *context, struct error *err)
{
	struct named_tree tree;

	return view_find_tree(manager, name, &tree, err) &&
	       ((!tree.reservation && !tree.job) ||
		view_tree(tree.reservation, tree.job, visit, context, err));
}
