#include "switch/rpc/tree_lateness.h"

#include <inttypes.h>

#include "control/topology/fields.h"
#include "dataplane/aggregate/trees.h"
#include "dataplane/node.h"

struct lateness {
	const struct topology *topology;
	uint64_t epoch;
	size_t count;
	uint64_t late_ns[]; /* by vertex */
};

struct part_key {
	char text[32 + NAME_SIZE];
};

static void add_switches(struct fabric *fabric, void *argument, uint64_t now_ns)
{
	struct lateness *sums = argument;

	for (uint32_t node = 0; node < sums->topology->switch_count; node++)
		if (topology_is_here(sums->topology, node))
			trees_add_lateness(fabric_node(fabric, node, now_ns), sums->epoch,
					   sums->late_ns, sums->count);
}

static struct lateness *read_here(struct running *running, uint64_t epoch, size_t count)
{
	struct lateness *sums = calloc(1, sizeof(*sums) + count * sizeof(sums->late_ns[0]));

	if (sums) {
		*sums = (struct lateness){running->topology, epoch, count};
		running_call(running, add_switches, sums);
	}
	return sums;
}

static struct part_key part_key(uint64_t epoch, const struct topology_daemon *daemon)
{
	struct part_key key;

	snprintf(key.text, sizeof(key.text), "%" PRIx64 "/late/%s", epoch, daemon->name);
	return key;
}

json_t *tree_lateness_pack(struct running *running, uint64_t epoch, size_t vertices,
			   json_t *statuses)
{
	struct lateness *sums = read_here(running, epoch, vertices);
	json_t *part = sums ? json_array() : NULL;

	for (size_t vertex = 0; part && vertex < vertices; vertex++)
		part = value_append(part, json_integer(sums->late_ns[vertex]));
	free(sums);
	return value_put(statuses, part_key(epoch, running->topology->here).text, part);
}

json_t *tree_lateness_add(struct running *running, uint64_t epoch, const json_t *remote,
			  json_t *nodes)
{
	const struct topology *topology = running->topology;
	struct lateness *sums = read_here(running, epoch, json_array_size(nodes));

	if (!sums) {
		json_decref(nodes);
		return NULL;
	}
	for (uint32_t i = 0; i < topology->daemon_count; i++) {
		json_t *part = json_object_get(remote, part_key(epoch, &topology->daemons[i]).text);

		for (size_t vertex = 0; vertex < sums->count; vertex++)
			sums->late_ns[vertex] += json_integer_value(json_array_get(part, vertex));
	}
	for (size_t vertex = 0; vertex < sums->count; vertex++)
		json_object_set_new(json_array_get(nodes, vertex), "late_ns",
				    json_integer(sums->late_ns[vertex]));
	free(sums);
	return nodes;
}
