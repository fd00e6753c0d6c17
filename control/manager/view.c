/* The manager's trees as the control methods see them. */
#include <stdlib.h>

#include "control/manager/job.h"

struct viewer {
	void (*visit)(void *context, const struct tree_view *tree);
	void *context;
	const char *hosts[WIRE_RANKS_MAX];
	struct tree_member_view members[WIRE_RANKS_MAX];
};

static void add_job(struct viewer *viewer, struct tree_view *view, const struct job *job)
{
	view->state = job->phase == JOB_RUNNING ? TREE_RUNNING : TREE_JOINING;
	view->job = job->id;
	view->size = job->size;
	view->epoch = job->phase == JOB_RUNNING ? job->epoch : 0;
	for (unsigned rank = 0; rank < job->size; rank++) {
		const struct seat *seat = &job->seats[rank];

		if (!seat->taken)
			continue;
		viewer->members[view->member_count++] = (struct tree_member_view){
			rank, seat->host, seat->at.endpoint, seat->closing};
		if (!view->reserved)
			viewer->hosts[view->host_count++] = seat->host;
	}
}

/* One of the two may be NULL. */
static void visit_tree(struct viewer *viewer, const struct reservation *reservation,
		       const struct job *job)
{
	const struct plan *plan =
		reservation && !(job && job->epoch) ? &reservation->plan : &job->plan;
	struct tree_view view = {
		.name = reservation ? reservation->name : job->name,
		.state = TREE_RESERVED,
		.reserved = reservation,
		.node = plan->node,
		.size = reservation ? reservation->host_count : 0,
		.lanes = plan->lanes,
		.mtu = plan->mtu,
		.buffers = reservation ? reservation->buffers : job->buffers,
		.hosts = viewer->hosts,
		.members = viewer->members,
	};

	for (; reservation && view.host_count < reservation->host_count; view.host_count++)
		viewer->hosts[view.host_count] = reservation->hosts[view.host_count];
	if (job)
		add_job(viewer, &view, job);
	viewer->visit(viewer->context, &view);
}

bool manager_visit_trees(const struct manager *manager,
			 void (*visit)(void *context, const struct tree_view *tree), void *context,
			 struct error *err)
{
	struct viewer *viewer = malloc(sizeof(*viewer));
	const struct reservation *reservation;
	const struct job *job;

	if (!viewer)
		return error_set(err, "no memory to list the trees");
	viewer->visit = visit;
	viewer->context = context;
	TAILQ_FOREACH(reservation, &manager->reservations, siblings)
		visit_tree(viewer, reservation, job_holding(manager, reservation->name));
	TAILQ_FOREACH(job, &manager->jobs, siblings)
		if (job_holds_name(job) && !reservation_find(manager, job->name))
			visit_tree(viewer, NULL, job);
	free(viewer);
	return true;
}
