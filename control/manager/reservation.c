/* Trees that are created ahead: their buffers are set aside, and only their hosts may join. */
#include <stdlib.h>

#include "control/manager/job.h"

struct reservation *reservation_find(const struct manager *manager, const char *name)
{
	struct reservation *reservation;

	TAILQ_FOREACH(reservation, &manager->reservations, siblings)
		if (strcmp(reservation->name, name) == 0)
			break;
	return reservation;
}

bool reservation_admits(const struct manager *manager, const char *name, const char *host)
{
	const struct reservation *reservation = reservation_find(manager, name);

	for (uint32_t i = 0; reservation && i < reservation->host_count; i++)
		if (strcmp(reservation->hosts[i], host) == 0)
			return true;
	return !reservation;
}

void reservation_destroy(struct manager *manager, struct reservation *reservation)
{
	TAILQ_REMOVE(&manager->reservations, reservation, siblings);
	manager->reservation_count--;
	manager->spare_buffers += reservation->buffers;
	free(reservation);
}

static bool is_host_or_port(const struct topology *topology, const char *name)
{
	for (uint32_t i = 0; i < topology->node_count; i++)
		if (topology->nodes[i].kind == NODE_HOST &&
		    strcmp(topology->nodes[i].name, name) == 0)
			return true;
	for (uint32_t i = 0; i < topology->port_count; i++)
		if (strcmp(topology->ports[i].name, name) == 0)
			return true;
	return false;
}

static bool check_request(const struct manager *manager, const char *name,
			  const struct plan_request *request, struct error *err)
{
	if (reservation_find(manager, name) || job_holding(manager, name))
		return error_set(err, "it exists already; delete it or choose another name");
	if (manager->reservation_count == RESERVATIONS_MAX)
		return error_set(err, "%d trees have been created; delete one", RESERVATIONS_MAX);
	if (request->size < 1 || request->size > WIRE_RANKS_MAX || request->lanes > WIRE_LANES_MAX)
		return error_set(err, "a tree has 1 to %d hosts and at most %d lanes",
				 WIRE_RANKS_MAX, WIRE_LANES_MAX);
	for (uint32_t i = 0; i < request->size; i++) {
		if (!name_check("host", request->hosts[i], err))
			return false;
		if (!is_host_or_port(manager->topology, request->hosts[i]))
			return error_set(
				err,
				"there is no host or port \"%s\"; `sumwire port list` shows them",
				request->hosts[i]);
	}
	return true;
}

bool manager_reserve(struct manager *manager, const char *name, const char *const *hosts,
		     uint32_t host_count, uint16_t lanes, struct error *err)
{
	const struct plan_request request = {
		.hosts = hosts,
		.size = host_count,
		.lanes = lanes,
		.spare_buffers = manager->spare_buffers,
		.host_pause_ns = manager->io.host_pause_ns,
	};
	struct reservation *reservation;
	struct plan plan;

	if (!name_check("tree", name, err))
		return false;
	if (!check_request(manager, name, &request, err) ||
	    !plan_tree(manager->topology, &request, &plan, err))
		return error_wrap(err, "tree \"%s\"", name);
	reservation = calloc(1, sizeof(*reservation) + (size_t)host_count * NAME_SIZE);
	if (!reservation)
		return error_set(err, "tree \"%s\": out of memory", name);
	name_copy(reservation->name, name);
	reservation->plan = plan;
	reservation->buffers = tree_buffer_count(plan.lanes, host_count);
	reservation->host_count = host_count;
	for (uint32_t i = 0; i < host_count; i++)
		name_copy(reservation->hosts[i], hosts[i]);
	TAILQ_INSERT_TAIL(&manager->reservations, reservation, siblings);
	manager->reservation_count++;
	manager->spare_buffers -= reservation->buffers;
	return true;
}
