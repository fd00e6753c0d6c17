#include "control/manager/directory.h"

#include "control/places/leaves.h"
#include "control/places/places.h"
#include "control/trees/fold_order.h"

void directory_send_to_node(struct manager *manager, const struct job *job, uint32_t node)
{
	struct node_command *command =
		node_command_create(COMMAND_LEARN, node, job->size * sizeof(struct attachment));

	if (!command)
		return;
	for (unsigned rank = 0; rank < job->size; rank++)
		((struct attachment *)node_command_body(command))[rank] = job->members[rank].at;
	send_to_node(manager, command);
}

/* It follows from the topology as built, so a job has the same one with a tree and without. */
static bool find_fold_order(const struct topology *topology, struct job *job, const uint16_t *nodes)
{
	if (job->fold_order || !job_has_direct(job))
		return true;
	job->fold_order = calloc(job->size + 1, sizeof(*job->fold_order));
	if (!job->fold_order)
		return false;
	return job->plan.lanes ? plan_fold_order(&job->plan, job->fold_order)
			       : plan_fold_order_of(topology, nodes, job->size, job->fold_order);
}

/*
 * They are found once, so that all ranks are told the same whenever they ask. If a rank has had the
 * networks from an earlier manager, those stand, whatever has happened to the links since.
 */
static bool find_places(const struct topology *topology, struct job *job, const uint16_t *nodes)
{
	struct wire_networks found;

	if (job->places)
		return true;
	job->places = calloc(job->size + 1, sizeof(*job->places));
	if (!job->places || !places_find(topology, nodes, job->size, job->mtu, &found, job->places))
		return false;
	if (job->members->algorithm != WIRE_ALGORITHM_SWITCH &&
	    !places_group_by_leaf(topology, nodes, job->size, job->mtu, &found, job->places))
		return false;
	if (!wire_places_are_valid(&job->networks, job->places, job->size))
		job->networks = found;
	return true;
}

bool directory_send(struct manager *manager, const struct job *job)
{
	bool *sent = calloc(manager->topology->node_count, sizeof(*sent));

	if (!sent)
		return false;
	for (unsigned rank = 0; rank < job->size; rank++) {
		uint32_t resolver =
			routing_resolver_of(&manager->routing, job->members[rank].at.node);

		if (!sent[resolver])
			directory_send_to_node(manager, job, resolver);
		sent[resolver] = true;
	}
	free(sent);
	return true;
}

bool directory_publish(struct manager *manager, struct job *job, struct error *err)
{
	const struct topology *topology = manager->topology;
	uint16_t nodes[WIRE_RANKS_MAX] = {0};

	for (unsigned rank = 0; rank < job->size; rank++)
		nodes[rank] = job->members[rank].at.node;
	return (directory_send(manager, job) && find_fold_order(topology, job, nodes) &&
		find_places(topology, job, nodes)) ||
	       error_set(err, "the manager is out of memory");
}

void directory_describe(const struct job *job, const struct wire_control *locate,
			struct wire_control *page)
{
	unsigned most = job->fold_order ? WIRE_ORDERED_PEERS_MAX : WIRE_PEERS_MAX;
	uint16_t first = locate->first_peer;

	if (locate->has_places)
		most = WIRE_PLACED_PEERS_MAX;
	page->has_places = locate->has_places;
	page->networks = job->networks;
	page->has_order = job->fold_order;
	page->path = job->path;
	page->first_peer = first;
	for (unsigned rank = first; rank < job->size && page->peer_count < most; rank++)
		page->peers[page->peer_count++] = (struct wire_peer){
			.endpoint = job->members[rank].at.endpoint,
			.nonce = job->members[rank].nonce,
			.bypass = job->members[rank].flags & WIRE_FLAG_BYPASS,
			.step = job->fold_order ? job->fold_order[rank] : (struct fold_step){0},
			.place = job->places[rank],
		};
}
