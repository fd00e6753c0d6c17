#include "control/plan/plan.h"

#include "base/clock.h"
#include "dataplane/api/message.h"

#define DEFAULT_LANES_MIN 64
/* Lanes beyond those in flight: the sender's queue, and room to go on while a loss is repaired. */
#define SLACK_BYTES (128 * WIRE_MTU_DEFAULT)
#define SLACK_LANES_MAX 256
#define TARGET_FRAMES 32 /* the queue that a sender aims for */
#define UNLIMITED_BPS 10e9
#define ACK_DELAY_MAX_NS (250 * NS_PER_US)

/* The slowest rate and the longest delay among the members' links. */
struct path {
	double rate_bps, delay_ns;
};

static bool is_among(const struct plan_request *request, const char *name)
{
	for (uint32_t rank = 0; rank < request->size; rank++)
		if (strcmp(request->hosts[rank], name) == 0)
			return true;
	return false;
}

static struct path worst_path(const struct topology *topology, const struct plan_request *request)
{
	struct path path = {0};

	for (const struct topology_link *link = topology->links;
	     link < topology->links + topology->link_count; link++) {
		const struct link_params *params = &link->params;

		if (!is_among(request, topology->nodes[link->ends[0]].name))
			continue;
		if (params->rate_bps && (path.rate_bps == 0 || params->rate_bps < path.rate_bps))
			path.rate_bps = (double)params->rate_bps;
		path.delay_ns = MAX(path.delay_ns, (double)(params->delay_ns + params->jitter_ns));
	}
	if (path.rate_bps == 0)
		path.rate_bps = UNLIMITED_BPS;
	return path;
}

uint32_t plan_switch(const struct topology *topology UNUSED)
{
	return 0; /* switches come first, and a topology has one */
}

static uint32_t lanes_that_fit(const struct plan_request *request)
{
	return request->spare_buffers / tree_buffer_count(1, request->size);
}

bool plan_check_room(const struct topology *topology, const struct plan_request *request,
		     struct error *err)
{
	const char *name = topology->nodes[plan_switch(topology)].name;
	uint32_t needed = request->lanes ? request->lanes : DEFAULT_LANES_MIN;
	uint32_t fit = lanes_that_fit(request);

	if (fit >= needed)
		return true;
	return error_set(err,
			 "%s has room for %u of the %u lanes that %u ranks need; delete a tree, %s"
			 "or give the switch more tree buffers",
			 name, fit, needed, request->size, fit ? "ask for fewer lanes, " : "");
}

bool plan_tree(const struct topology *topology, const struct plan_request *request,
	       struct plan *plan, struct error *err)
{
	if (!plan_check_room(topology, request, err))
		return false;

	uint16_t mtu = request->mtu ? MIN(request->mtu, topology->mtu) : topology->mtu;
	struct path path = worst_path(topology, request);
	double frame_ns = 8.0 * mtu * NS_PER_S / path.rate_bps;
	double target_ns = MAX(TARGET_FRAMES * frame_ns, (double)request->host_pause_ns);
	/* A lane is busy for a round trip, and for a second one when its chunk is lost. */
	double lanes = MIN(SLACK_BYTES / mtu, SLACK_LANES_MAX) + 2 * 2 * path.delay_ns / frame_ns;
	uint32_t most = MIN(lanes_that_fit(request), WIRE_LANES_MAX);

	*plan = (struct plan){
		.node = plan_switch(topology),
		.lanes = request->lanes ? request->lanes : (uint16_t)MIN(lanes, most),
		.mtu = mtu,
		.target_delay_ns = (uint32_t)MIN(target_ns, NS_PER_S),
		.ack_delay_ns = (uint32_t)MIN(target_ns / 8, ACK_DELAY_MAX_NS),
	};
	return true;
}
