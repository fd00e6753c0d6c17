/* From a job whose ranks are all in to a tree on the switch: plan, prepare, commit, welcome. */
#include <stdlib.h>

#include "base/rng.h"
#include "control/manager/job.h"

static const char *switch_name(const struct manager *manager, const struct job *job)
{
	return manager->topology->nodes[job->plan.node].name;
}

/* Under a reservation the lanes and the buffers are the reserved ones. */
static struct plan_request request_for(const struct manager *manager, const struct job *job,
				       uint16_t lanes)
{
	const struct reservation *reservation = reservation_find(manager, job->name);

	return (struct plan_request){
		.size = job->size,
		.lanes = reservation ? reservation->plan.lanes : lanes,
		.spare_buffers =
			reservation ? reservation->buffers : manager->spare_buffers + job->buffers,
		.host_pause_ns = manager->io.host_pause_ns,
	};
}

bool install_check_room(const struct manager *manager, const struct job *job, uint16_t lanes,
			struct error *err)
{
	const struct reservation *reservation = reservation_find(manager, job->name);
	struct plan_request request = request_for(manager, job, lanes);

	if (reservation && job->size > reservation->host_count)
		return error_set(
			err, "it was created for %u ranks, not %u; delete it and create it anew",
			reservation->host_count, job->size);
	return plan_check_room(manager->topology, &request, err);
}

/* The lanes and the MTU of a tree that some rank has been in are fixed. */
static const struct seat *find_veteran(const struct job *job)
{
	for (unsigned rank = 0; rank < job->size; rank++)
		if (job->seats[rank].positions)
			return &job->seats[rank];
	return NULL;
}

static bool make_plan(struct manager *manager, struct job *job, struct error *err)
{
	const struct seat *veteran = find_veteran(job);
	const char **hosts = calloc(job->size, sizeof(*hosts));
	uint16_t lanes = 0, mtu = WIRE_MTU_MAX;

	if (!hosts)
		return error_set(err, "the manager is out of memory");
	for (unsigned rank = 0; rank < job->size; rank++) {
		hosts[rank] = job->seats[rank].host;
		lanes = MAX(lanes, job->seats[rank].lanes);
		mtu = MIN(mtu, job->seats[rank].mtu);
	}

	struct plan_request request = request_for(manager, job, lanes);

	request.hosts = hosts;
	request.mtu = mtu;
	if (veteran)
		request.lanes = veteran->positions->lanes;

	bool planned = plan_tree(manager->topology, &request, &job->plan, err);

	free(hosts);
	return planned;
}

static uint64_t round_of(const struct seat *seat, unsigned lane)
{
	return seat->positions ? seat->positions->base + seat->positions->ahead[lane] : 0;
}

/* Each lane resumes at the lowest of its members' positions. */
static bool merge_positions(struct job *job, struct error *err)
{
	struct wire_positions *merged = &job->positions;

	merged->lanes = job->plan.lanes;
	merged->base = UINT64_MAX;
	for (unsigned rank = 0; rank < job->size; rank++) {
		const struct wire_positions *own = job->seats[rank].positions;

		if (own && own->lanes != merged->lanes)
			return error_set(err, "rank %u comes from a tree with other lanes", rank);
		merged->base = MIN(merged->base, own ? own->base : 0);
	}
	for (unsigned lane = 0; lane < merged->lanes; lane++) {
		uint64_t round = UINT64_MAX;

		for (unsigned rank = 0; rank < job->size; rank++)
			round = MIN(round, round_of(&job->seats[rank], lane));
		merged->ahead[lane] = round - merged->base;
	}
	return true;
}

static uint64_t spend_attempts(struct job *job)
{
	uint64_t epoch =
		hash_add(job->ticket, (uint64_t)job->plan.node << 32 |
					      (uint32_t)job->plan.lanes << 16 | job->plan.mtu);

	for (struct seat *seat = job->seats; seat < job->seats + job->size; seat++) {
		seat->spent_attempt = seat->attempt;
		epoch = hash_add(hash_add(epoch, seat->nonce), seat->attempt);
	}
	return epoch ? epoch : 1;
}

static bool send_order(struct manager *manager, const struct job *job, enum order_kind kind)
{
	uint32_t children = kind == ORDER_PREPARE ? job->size : 0;
	struct order *order =
		order_create(kind, job->plan.node, children * sizeof(struct attachment));

	if (!order)
		return false;
	order->epoch = job->epoch;
	order->tree.mtu = job->plan.mtu;
	order->tree.ack_delay_ns = job->plan.ack_delay_ns;
	order->tree.positions = job->positions;
	for (unsigned rank = 0; rank < children; rank++)
		((struct attachment *)order_body(order))[rank] = job->seats[rank].at;
	manager->io.order(manager->io.context, order);
	return true;
}

static void enter(struct manager *manager, struct job *job, enum job_phase phase, uint64_t now_ns)
{
	job->phase = phase;
	if (!send_order(manager, job, phase == JOB_PREPARING ? ORDER_PREPARE : ORDER_COMMIT))
		job_end(manager, job, now_ns, WIRE_FAULT_REFUSED, "the manager is out of memory");
}

void install_if_ready(struct manager *manager, struct job *job, uint64_t now_ns)
{
	bool ready = true;
	struct error err;

	for (unsigned rank = 0; rank < job->size; rank++) {
		const struct seat *seat = &job->seats[rank];

		if (seat->gone) {
			job_end(manager, job, now_ns, WIRE_FAULT_PEER,
				"the tree was lost after rank %u (%s) had closed", rank,
				seat->host);
			return;
		}
		ready &= seat->attempt > seat->spent_attempt;
	}
	if (!ready)
		return;
	if (job->seats[0].wishes & WIRE_FLAG_RING) {
		job->plan = (struct plan){.mtu = manager->topology->mtu};
		for (unsigned rank = 0; rank < job->size; rank++)
			job->plan.mtu = MIN(job->plan.mtu, job->seats[rank].mtu);
		job->epoch = spend_attempts(job);
		job->phase = JOB_RUNNING;
		directory_publish(manager, job, &err);
		job_tell_all(manager, job, WIRE_WELCOME);
		return;
	}
	if (!make_plan(manager, job, &err) || !merge_positions(job, &err) ||
	    !directory_publish(manager, job, &err)) {
		job_end(manager, job, now_ns, WIRE_FAULT_REFUSED, "%s", err.text);
		return;
	}
	manager->spare_buffers += job->buffers;
	job->buffers = reservation_find(manager, job->name)
			       ? 0
			       : tree_buffer_count(job->plan.lanes, job->size);
	manager->spare_buffers -= job->buffers;
	job->epoch = spend_attempts(job);
	enter(manager, job, JOB_PREPARING, now_ns);
}

void install_advance(struct manager *manager, struct job *job, const struct report *report,
		     uint64_t now_ns)
{
	if (report->kind == REPORT_REFUSED) {
		job_end(manager, job, now_ns, WIRE_FAULT_REFUSED, "%s refused it: %s",
			switch_name(manager, job), report->refusal.text);
	} else if (report->kind == REPORT_PREPARED && job->phase == JOB_PREPARING) {
		enter(manager, job, JOB_COMMITTING, now_ns);
	} else if (report->kind == REPORT_COMMITTED && job->phase == JOB_COMMITTING) {
		job->phase = JOB_RUNNING;
		job_tell_all(manager, job, WIRE_WELCOME);
	}
}

void install_undo(struct manager *manager, struct job *job)
{
	if (job->phase != JOB_FORMING)
		send_order(manager, job, ORDER_ABORT);
	job->phase = JOB_FORMING;
}
