/*
 * A call must end in a time that follows from the links and from what they lost. No constant is in
 * the bound until a fault strikes, so a timer that ignores the path fails on fast, short links.
 */
#include <inttypes.h>
#include <math.h>

#include "base/units.h"
#include "tests/sim/chaos/chaos.h"

#define HOPS_MAX 8         /* between two hosts of any fabric that a seed picks */
#define PARTIAL_RATIO 4    /* a partial's bytes, over its elements' */
#define REPAIR_RTTS 4      /* to find a loss and repair it; half as many more for each in a row */
#define UNLIMITED_BPS 1e10 /* what the product plans such a link for */
/* After a fault, a rank may hear that it must join again only at its next renewal. */
#define RECOVERY_NS (2.5 * NS_PER_S)

struct slowest {
	double frame_ns, delay_ns;
};

static struct slowest find_slowest(const struct run *run)
{
	struct slowest slowest = {0};

	for (uint32_t i = 0; i < run->topology->link_count; i++) {
		const struct link_params *link = &run->storm.worst[i];
		double rate_bps = link->rate_bps ? (double)link->rate_bps : UNLIMITED_BPS;

		slowest.frame_ns =
			fmax(slowest.frame_ns, 8e9 * (run->topology->mtu + 38) / rate_bps + 1);
		slowest.delay_ns =
			fmax(slowest.delay_ns, (double)(link->delay_ns + link->jitter_ns));
	}
	return slowest;
}

/* The most that one rank sends or receives for a call. */
static double count_frames(const struct job *job, const struct script *script)
{
	double bytes = (double)script->count * element_size(script->type) * PARTIAL_RATIO;

	return (ceil(bytes / 1024) + 2) * job->config.size;
}

static uint64_t count_lost(const struct run *run)
{
	uint64_t lost = run->storm.held;

	for (uint32_t node = 0; node < run->topology->node_count; node++) {
		struct node_status status = fabric_node_status(runner_fabric(run->runner), node);

		lost += status.drops[DROP_LINK_LOSS] + status.drops[DROP_QUEUE_FULL];
	}
	return lost;
}

void timing_note_submit(struct call *call)
{
	call->lost_before = count_lost(call->rank->job->run);
}

/* Its own trips, and then as if every frame of every job had to cross one link first. */
static double lossless_ns(const struct job *own, double own_frames, struct slowest slowest,
			  double rtt_ns)
{
	const struct run *run = own->run;
	double trips = own->config.size + own_frames / (own->config.lanes ?: 64);
	double frames = 0;

	for (const struct job *job = run->jobs; job < run->jobs + run->job_count; job++) {
		frames += remote_frames(job) * job->config.size;
		for (unsigned i = 0; i < job->call_count; i++)
			frames += count_frames(job, &job->scripts[i]) * job->config.size;
	}
	return (own->config.algorithm == WIRE_ALGORITHM_SWITCH ? trips : 2 * own->config.size) *
		       rtt_ns +
	       frames * slowest.frame_ns;
}

/* Waits grow by half with each loss in a row, and with the wait for other ranks, up to 32 ms. */
static double repairs_ns(uint64_t lost, double rtt_ns, double waited_ns)
{
	double first_ns = fmax(REPAIR_RTTS * rtt_ns, waited_ns);
	double most_ns = fmax(REPAIR_RTTS * rtt_ns, 64 * NS_PER_MS);

	return fmin(2 * first_ns * (pow(1.5, (double)lost) - 1), (double)lost * most_ns);
}

void timing_check(const struct call *call)
{
	const struct job *job = call->rank->job;
	struct run *run = job->run;
	size_t index = call->script - job->scripts;
	uint64_t first_ns = TIME_NEVER, ready_ns = 0, lost_before = call->lost_before;
	bool is_disturbed = run->storm.begun > 0 || index == 0; /* the first waits for the tree */

	/* It can start once all ranks have made it, and have returned from the one before. */
	for (const struct rank *rank = job->ranks; rank < job->ranks + job->config.size; rank++) {
		if (rank->submitted <= index || rank->returned < index)
			return;
		first_ns = MIN(first_ns, rank->calls[index].submitted_ns);
		ready_ns = MAX(ready_ns, rank->calls[index].submitted_ns);
		ready_ns = MAX(ready_ns, index ? rank->calls[index - 1].returned_ns : 0);
		lost_before = MIN(lost_before, rank->calls[index - !!index].lost_before);
		is_disturbed |=
			rank->process && member_stats(runner_rank_peek(rank->process)).rejoins;
	}

	struct slowest slowest = find_slowest(run);
	double rtt_ns = 2 * HOPS_MAX * (slowest.delay_ns + slowest.frame_ns);
	double allowed_ns = lossless_ns(job, count_frames(job, call->script), slowest, rtt_ns);

	if (is_disturbed) {
		ready_ns = MAX(ready_ns, MAX(run->storm.calm_ns, run->storm.stopped_ns));
		allowed_ns += RECOVERY_NS + REPAIR_RTTS * rtt_ns;
	} else {
		allowed_ns += repairs_ns(count_lost(run) - lost_before, rtt_ns,
					 (double)(ready_ns - first_ns));
		run->tally->timed++;
	}
	if (call->returned_ns > ready_ns + (uint64_t)allowed_ns)
		run_fail(run, "%s rank %u, call %zu: it took %s, and its links allow %s",
			 job->config.name, call->rank->index, index + 1,
			 units_duration(call->returned_ns - ready_ns).text,
			 units_duration((uint64_t)allowed_ns).text);
}

/* Their job is joined, and then that of their multimem operations. */
void timing_check_remote(const struct rank *rank, uint64_t ready_ns)
{
	const struct job *job = rank->job;
	struct run *run = job->run;
	struct slowest slowest = find_slowest(run);
	double rtt_ns = 2 * HOPS_MAX * (slowest.delay_ns + slowest.frame_ns);
	double allowed_ns = lossless_ns(job, remote_frames(job), slowest, rtt_ns) +
			    (1 + job->remote.has_multimem) * (RECOVERY_NS + REPAIR_RTTS * rtt_ns);

	ready_ns = MAX(ready_ns, MAX(run->storm.calm_ns, run->storm.stopped_ns));
	if (run_now_ns(run) > ready_ns + (uint64_t)allowed_ns)
		run_fail(run, "%s rank %u: its operations took %s, and its links allow %s",
			 job->config.name, rank->index,
			 units_duration(run_now_ns(run) - ready_ns).text,
			 units_duration((uint64_t)allowed_ns).text);
}
