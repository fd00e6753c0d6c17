#include "control/manager/reserve.h"

#include <stdlib.h>

#include "control/manager/admission.h"
#include "control/manager/job.h"
#include "control/manager/view.h"

static bool locate(const struct topology *topology, struct reservation *reservation,
		   uint16_t *nodes, struct error *err)
{
	const struct topology_tree tree = {.host_count = reservation->host_count,
					   .hosts = reservation->hosts};

	return tenant_locate_tree(topology, &tree, nodes, &reservation->tenant, err) ==
	       TREE_LOCATED;
}

/* One that has lost a port keeps the tenant that it had. */
void reservations_update_tenants(struct manager *manager)
{
	struct reservation *reservation;
	uint16_t nodes[WIRE_RANKS_MAX];
	struct error ignored;

	TAILQ_FOREACH(reservation, &manager->reservations, entry)
		locate(manager->topology, reservation, nodes, &ignored);
}

static bool refuse_name(struct error *err)
{
	return error_set(err, "it exists already; delete it or choose another name");
}

static bool make_plan(const struct manager *manager, struct reservation *reservation,
		      const bool *usable, struct error *err)
{
	uint16_t nodes[WIRE_RANKS_MAX];
	const struct plan_request request = {.nodes = nodes,
					     .size = reservation->host_count,
					     .lanes = reservation->lanes,
					     .usable = usable};

	if (!locate(manager->topology, reservation, nodes, err))
		return false;

	const struct job *job = job_find_live(manager, &reservation->tenant, reservation->name);

	/* One that has a reservation is about to lose it to this one. */
	if (job && !job->reservation)
		return refuse_name(err);
	return admission_plan(manager, NULL, request, &reservation->plan, err) == PLAN_MADE;
}

static bool check_request(const struct manager *manager, const char *name, const char *const *hosts,
			  uint32_t host_count, uint16_t lanes, struct error *err)
{
	if (reservation_find(manager, name))
		return refuse_name(err);
	if (manager->reservation_count == RESERVATIONS_MAX)
		return error_set(err, "the manager is at its limit of %d created trees; delete one",
				 RESERVATIONS_MAX);
	if (host_count < 1 || host_count > WIRE_RANKS_MAX || lanes > WIRE_LANES_MAX)
		return error_set(err, "a tree has 1 to %d hosts and at most %d lanes",
				 WIRE_RANKS_MAX, WIRE_LANES_MAX);
	for (uint32_t i = 0; i < host_count; i++)
		if (!name_check("host", hosts[i], err))
			return false;
	return true;
}

/* `usable` is by link, or NULL for those that work. */
static struct reservation *create(const struct manager *manager, const char *name,
				  const char *const *hosts, uint32_t host_count, uint16_t lanes,
				  const bool *usable, struct error *err)
{
	struct reservation *reservation = NULL;

	if (!name_check("tree", name, err))
		return NULL;
	error_format(err, "out of memory");
	if (check_request(manager, name, hosts, host_count, lanes, err) &&
	    (reservation = calloc(1, sizeof(*reservation) + (size_t)host_count * NAME_SIZE))) {
		name_copy(reservation->name, name);
		reservation->lanes = lanes;
		for (; reservation->host_count < host_count; reservation->host_count++)
			name_copy(reservation->hosts[reservation->host_count],
				  hosts[reservation->host_count]);
		if (make_plan(manager, reservation, usable, err))
			return reservation;
	}
	free(reservation);
	error_prepend(err, "tree \"%s\"", name);
	return NULL;
}

static bool add(struct manager *manager, struct reservation *reservation)
{
	if (!reservation)
		return false;
	TAILQ_INSERT_TAIL(&manager->reservations, reservation, entry);
	manager->reservation_count++;
	return true;
}

bool manager_reserve(struct manager *manager, const char *name, const char *const *hosts,
		     uint32_t host_count, uint16_t lanes, struct error *err)
{
	return add(manager, create(manager, name, hosts, host_count, lanes, NULL, err));
}

static bool is_wanted(const struct topology *topology, const struct reservation *reservation)
{
	const struct topology_tree *tree = NULL;

	for (uint32_t i = 0; i < topology->tree_count && !tree; i++)
		if (strcmp(topology->trees[i].name, reservation->name) == 0)
			tree = &topology->trees[i];
	if (!tree || tree->lanes != reservation->lanes ||
	    tree->host_count != reservation->host_count)
		return false;
	for (uint32_t i = 0; i < tree->host_count; i++)
		if (strcmp(tree->hosts[i], reservation->hosts[i]) != 0)
			return false;
	return true;
}

static void set_unwanted_aside(struct manager *manager, struct reservation_list *aside)
{
	struct reservation *next;

	for (struct reservation *reservation = TAILQ_FIRST(&manager->reservations); reservation;
	     reservation = next) {
		next = TAILQ_NEXT(reservation, entry);
		if (is_wanted(manager->topology, reservation))
			continue;
		TAILQ_REMOVE(&manager->reservations, reservation, entry);
		manager->reservation_count--;
		TAILQ_INSERT_TAIL(aside, reservation, entry);
	}
}

/* On the links that work; else on those that are not set down, as at a start; else on any. */
static bool reserve_tree(struct manager *manager, const struct topology_tree *tree,
			 struct error *err)
{
	const struct topology *topology = manager->topology;
	const char *hosts[WIRE_RANKS_MAX];

	for (uint32_t i = 0; i < tree->host_count; i++)
		hosts[i] = tree->hosts[i];
	if (manager_reserve(manager, tree->name, hosts, tree->host_count, tree->lanes, err))
		return true;

	bool *usable = calloc(topology->link_count + 1, sizeof(*usable)), added = false;

	for (int with_down = 0; usable && with_down <= 1 && !added; with_down++) {
		for (uint32_t i = 0; i < topology->link_count; i++)
			usable[i] = with_down || !topology->links[i].params.down;
		added = add(manager, create(manager, tree->name, hosts, tree->host_count,
					    tree->lanes, usable, err));
	}
	free(usable);
	return added;
}

bool manager_set_reservations(struct manager *manager, uint64_t now_ns, struct error *err)
{
	const struct topology *topology = manager->topology;
	struct reservation_list aside = TAILQ_HEAD_INITIALIZER(aside);
	struct reservation *reservation;
	bool placed = true;

	set_unwanted_aside(manager, &aside);

	uint32_t kept = manager->reservation_count;

	for (uint32_t i = 0; placed && i < topology->tree_count; i++)
		placed = reservation_find(manager, topology->trees[i].name) ||
			 reserve_tree(manager, &topology->trees[i], err);
	while (!placed && manager->reservation_count > kept)
		reservation_destroy(manager, TAILQ_LAST(&manager->reservations, reservation_list));
	while ((reservation = TAILQ_FIRST(&aside))) {
		struct job *holder = job_find_holder(manager, reservation);

		TAILQ_REMOVE(&aside, reservation, entry);
		if (placed && holder)
			job_delete(manager, holder, now_ns);
		if (placed)
			reservation_free(reservation);
		else
			add(manager, reservation);
	}
	return placed;
}

bool manager_preview(const struct manager *manager, const char *name, const char *const *hosts,
		     uint32_t host_count, uint16_t lanes, tree_visitor *visit, void *context,
		     struct error *err)
{
	struct reservation *reservation =
		create(manager, name, hosts, host_count, lanes, NULL, err);

	if (!reservation)
		return false;

	bool shown = view_tree(reservation, NULL, visit, context, err);

	reservation_free(reservation);
	return shown;
}
