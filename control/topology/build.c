#include "control/topology/build.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/rng.h"
#include "control/topology/link.h"

/* Room for one more, in an array whose size doubles. NULL leaves it as it was. */
static void *grow(void *array, uint32_t count, size_t size)
{
	return count & (count - 1) ? array : reallocarray(array, MAX(2 * count, 1), size);
}

struct topology_node builder_next_switch(const struct builder *builder)
{
	uint32_t index = builder->topology->switch_count;
	struct topology_node node = {
		.kind = NODE_SWITCH,
		.ip = switch_default_address(builder->subnet, index),
		.settings = builder->settings,
		.ageing_ns = AGEING_DEFAULT_NS,
		.tree_buffers = TREE_BUFFERS_UNSET,
		.tree_quota = UINT32_MAX,
	};

	snprintf(node.name, sizeof(node.name), "s%u", index + 1);
	return node;
}

void builder_address_host(const struct builder *builder, struct topology_node *host)
{
	const struct topology *topology = builder->topology;

	host_set_default_addresses(topology, builder->subnet,
				   topology->node_count - topology->switch_count,
				   builder->vlan_hosts[host->vlans.untagged], host);
}

struct topology_node builder_next_host(const struct builder *builder)
{
	uint32_t rank = builder->topology->node_count - builder->topology->switch_count;
	struct topology_node node = {
		.kind = NODE_HOST,
		.settings = builder->settings,
	};

	snprintf(node.name, sizeof(node.name), "h%u", rank + 1);
	builder_address_host(builder, &node);
	return node;
}

/* The slot that holds the name, or else the empty one where it belongs. */
static uint16_t *name_slot(struct builder *builder, const char *name)
{
	for (uint64_t at = hash_text(name);; at++) {
		uint16_t *slot = &builder->by_name[at % ARRAY_SIZE(builder->by_name)];

		if (!*slot || strcmp(builder->topology->nodes[*slot - 1].name, name) == 0)
			return slot;
	}
}

bool builder_add_node(struct builder *builder, const struct topology_node *node, struct error *err)
{
	struct topology *topology = builder->topology;
	uint16_t *slot = name_slot(builder, node->name);
	struct topology_node *nodes;

	if (*slot)
		return error_set(err, "the name %s is used twice; rename one", node->name);
	if (!node_check(topology, builder->subnet, node, err))
		return false;
	nodes = grow(topology->nodes, topology->node_count, sizeof(*nodes));
	if (!nodes)
		return error_set(err, "%s: %m", node->name);
	topology->nodes = nodes;
	nodes[topology->node_count++] = *node;
	topology->switch_count += node->kind == NODE_SWITCH;
	builder->vlan_hosts[node->vlans.untagged] += node->kind == NODE_HOST;
	*slot = topology->node_count;
	return true;
}

static uint16_t *link_slot(struct builder *builder, uint64_t key)
{
	for (uint64_t at = hash_mix(key);; at++) {
		uint16_t *slot = &builder->by_ends[at % ARRAY_SIZE(builder->by_ends)];

		if (!*slot || link_key(&builder->topology->links[*slot - 1]) == key)
			return slot;
	}
}

static bool limits_check(const struct builder *builder, const struct topology_link *link,
			 struct error *err)
{
	for (unsigned end = 0; end < 2; end++) {
		const char *name = builder->topology->nodes[link->ends[end]].name;

		if (builder->degrees[link->ends[end]] == NODE_PORTS_MAX)
			return error_set(err, "%s would have more than %d links; give it fewer",
					 name, NODE_PORTS_MAX);
		if (link->parallel && strlen(name) > PARALLEL_NAME_MAX)
			return error_set(err,
					 "the ends of parallel links have names of at most %d "
					 "characters; shorten %s",
					 PARALLEL_NAME_MAX, name);
	}
	return builder->topology->link_count < TOPOLOGY_LINKS_MAX ||
	       error_set(err, "too many links; the limit is %d", TOPOLOGY_LINKS_MAX);
}

bool builder_add_link(struct builder *builder, const struct topology_link *link, struct error *err)
{
	struct topology *topology = builder->topology;
	struct topology_link *links;

	if (!limits_check(builder, link, err))
		return false;
	links = grow(topology->links, topology->link_count, sizeof(*links));
	if (!links)
		return error_set(err, "link: %m");
	topology->links = links;
	links[topology->link_count] = *link;
	*link_slot(builder, link_key(link)) = ++topology->link_count;
	builder->degrees[link->ends[0]]++;
	builder->degrees[link->ends[1]]++;
	return true;
}

static bool ends_find(struct builder *builder, const char *text, struct topology_link *link,
		      struct error *err)
{
	uint32_t switches = builder->topology->switch_count, ends[2];
	struct link_name name;

	if (!link_name_parse(text, &name, err))
		return false;
	for (unsigned end = 0; end < 2; end++) {
		ends[end] = *name_slot(builder, name.ends[end]) - 1;
		if (ends[end] == UINT32_MAX) /* for its message */
			return topology_find_node(builder->topology, name.ends[end], ends, err);
	}
	if (ends[0] == ends[1])
		return error_set(err, "it leads back to where it starts; name two different ends");
	if (ends[0] >= switches && ends[1] >= switches)
		return error_set(err, "both ends are hosts, which carry no transit traffic; "
				      "link each to a switch");
	link->ends[0] = ends[ends[1] >= switches];
	link->ends[1] = ends[ends[1] < switches];
	link->parallel = name.parallel;
	return true;
}

bool builder_add_named_link(struct builder *builder, const char *name,
			    const struct link_params *params, struct error *err)
{
	struct topology_link link = {.params = *params};
	uint64_t first;
	unsigned count = 0;

	if (!ends_find(builder, name, &link, err))
		return error_wrap(err, "link \"%s\"", text_quote(name).text);
	if (!*link_slot(builder, link_key(&link)) &&
	    (!link.parallel || *link_slot(builder, link_key(&link) - 1)))
		return builder_add_link(builder, &link, err) ||
		       error_wrap(err, "link \"%s\"", text_quote(name).text);
	first = link_key(&link) - link.parallel;
	while (*link_slot(builder, first + count))
		count++;
	return error_set(err, "link \"%s\" %s; the next link between these ends is %s:%s/%u",
			 text_quote(name).text,
			 link.parallel < count ? "is given twice" : "skips a number",
			 builder->topology->nodes[link.ends[0]].name,
			 builder->topology->nodes[link.ends[1]].name, count + 1);
}

bool builder_find_link(struct builder *builder, const char *name, uint32_t *link)
{
	struct topology_link wanted = {0};

	if (!ends_find(builder, name, &wanted, &(struct error){0}))
		return false;
	*link = *link_slot(builder, link_key(&wanted)) - 1;
	return *link != UINT32_MAX;
}

/* A counting sort, which keeps the order of one host's links and of those between switches. */
static bool links_sort(struct builder *builder, struct error *err)
{
	struct topology *topology = builder->topology;
	struct topology_link *sorted = calloc(topology->link_count + 1, sizeof(*sorted));
	uint16_t next[BUILDER_NODES_MAX] = {0};
	uint32_t placed = 0;

	if (!sorted)
		return error_set(err, "links: %m");
	for (uint32_t host = topology->switch_count; host < topology->node_count; host++) {
		next[host] = placed;
		placed += builder->degrees[host];
	}
	for (uint32_t i = 0; i < topology->link_count; i++) {
		uint32_t first = topology->links[i].ends[0];

		sorted[first < topology->switch_count ? placed++ : next[first]++] =
			topology->links[i];
	}
	free(topology->links);
	topology->links = sorted;
	return true;
}

bool builder_finish_links(struct builder *builder, uint32_t *faulty_node, struct error *err)
{
	const struct topology *topology = builder->topology;

	for (uint32_t host = topology->switch_count; host < topology->node_count; host++) {
		struct topology_link link = {.ends = {host, 0}, .params = builder->link_defaults};
		const char *name = topology->nodes[host].name;

		*faulty_node = host;
		if (builder->degrees[host])
			continue;
		if (topology->switch_count > 1)
			return error_set(err,
					 "host %s is unreachable: no link names it; add one under "
					 "links, as in %s:%s",
					 name, name, topology->nodes[0].name);
		if (!builder_add_link(builder, &link, err))
			return false;
	}
	*faulty_node = 0;
	return links_sort(builder, err);
}
