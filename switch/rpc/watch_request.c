#include "switch/rpc/watch_request.h"

#include "base/units.h"
#include "control/rpc/method.h"
#include "dataplane/node.h"
#include "switch/capture/session.h"
#include "switch/rpc/common.h"

static bool read_kinds(const json_t *params, struct capture_config *config, struct error *err)
{
	const char *direction = rpc_text(params, "direction");

	if (json_is_true(json_object_get(params, "drops")))
		config->kinds = 1U << RECORD_DROP;
	else if (!direction || strcasecmp(direction, "both") == 0)
		config->kinds = 1U << RECORD_IN | 1U << RECORD_OUT;
	else if (strcasecmp(direction, "in") == 0)
		config->kinds = 1U << RECORD_IN;
	else if (strcasecmp(direction, "out") == 0)
		config->kinds = 1U << RECORD_OUT;
	return config->kinds || error_set(err, "the direction must be in, out or both");
}

static bool choose_node(struct running *running, const char *name, struct capture_config *config,
			struct error *err)
{
	uint32_t node;

	if (!topology_find_node(running->topology, name, &node, err) ||
	    !methods_check_here(running->topology, node, err))
		return false;
	if (config->nodes == CAPTURE_ONE_NODE && config->node != node)
		return error_set(err, "one watch cannot pick ports at both %s and %s; run two",
				 running->topology->nodes[config->node].name, name);
	config->nodes = CAPTURE_ONE_NODE;
	config->node = node;
	return true;
}

/* A port may be given as the capture will name it, NODE:PORT. */
static bool read_places(struct running *running, const json_t *params,
			struct capture_config *config, struct error *err)
{
	const json_t *ports = json_object_get(params, "ports");

	if (rpc_text(params, "switch") &&
	    !choose_node(running, rpc_text(params, "switch"), config, err))
		return false;
	if (json_array_size(ports) > CAPTURE_PORTS_MAX)
		return error_set(err, "name at most %d ports, or none for all", CAPTURE_PORTS_MAX);
	for (size_t i = 0; i < json_array_size(ports); i++) {
		const char *text = json_string_value(json_array_get(ports, i));
		const char *colon = strchr(text, ':');
		char node[NAME_SIZE];

		snprintf(node, sizeof(node), "%.*s", (int)strcspn(text, ":"), text);
		if (colon && !choose_node(running, node, config, err))
			return false;
		name_copy(config->ports[config->port_count++], colon ? colon + 1 : text);
	}
	if (config->nodes != CAPTURE_ONE_NODE &&
	    (config->traces || config->kinds & 1U << RECORD_DROP))
		config->nodes = CAPTURE_ALL_NODES;
	return true;
}

struct search {
	const struct topology *topology;
	const struct capture_config *config;
	const char *port;
	bool found;
};

/* A vhost port has no connections until a program attaches. */
static bool will_have_port(const struct topology *topology, uint32_t node, const char *name)
{
	for (uint32_t i = 0; i < topology->port_count; i++)
		if (topology->ports[i].node == node && strcmp(topology->ports[i].name, name) == 0)
			return true;
	return topology->nodes[node].kind == NODE_HOST && strcmp(name, "vhost") == 0;
}

static void search_port(struct fabric *fabric, void *argument, uint64_t now_ns)
{
	struct search *search = argument;

	for (uint32_t i = 0; i < search->topology->node_count; i++) {
		const struct node *node = fabric_node(fabric, i, now_ns);
		const struct port *port;

		if (!capture_covers_node(search->config, node) ||
		    !topology_is_here(search->topology, i))
			continue;
		search->found |= will_have_port(search->topology, i, search->port);
		TAILQ_FOREACH(port, &node->ports, siblings)
			search->found |= capture_names_port(search->port, port);
	}
}

/* A mistyped name must not look like an idle port. */
static bool check_ports(struct running *running, const struct capture_config *config,
			struct error *err)
{
	const struct topology *topology = running->topology;

	for (unsigned i = 0; i < config->port_count; i++) {
		struct search search = {topology, config, config->ports[i], false};
		bool one = config->nodes == CAPTURE_ONE_NODE;

		running_call(running, search_port, &search);
		if (!search.found)
			return error_set(err,
					 "%s has %s port \"%s\"; `sumwire port list` shows them",
					 one ? topology->nodes[config->node].name : "no switch",
					 one ? "no" : "a", search.port);
	}
	return true;
}

static bool read_limits(const json_t *params, struct watch_request *request, struct error *err)
{
	const json_t *duration = json_object_get(params, "duration");
	const json_t *buffer = json_object_get(params, "buffer");
	uint64_t snap_bytes = 0;

	if (!methods_read_count(params, "count", 1, INT64_MAX, &request->config.count, err) ||
	    !methods_read_count(params, "snap", 0, CAPTURE_SNAP_MAX, &snap_bytes, err) ||
	    (duration && !units_parse_duration(rpc_quantity(duration, "ns").text,
					       &request->duration_ns, err)) ||
	    (buffer &&
	     !units_parse_size(rpc_quantity(buffer, "").text, &request->buffer_bytes, err)))
		return false;
	request->config.snap_bytes = snap_bytes ? snap_bytes : CAPTURE_SNAP_MAX;
	return (request->buffer_bytes >= CAPTURE_RING_MIN &&
		request->buffer_bytes <= CAPTURE_RING_MAX) ||
	       error_set(err, "the buffer must be from 1M to 1G");
}

bool watch_request_read(struct running *running, const json_t *params, bool traces,
			struct watch_request *request, struct error *err)
{
	*request = (struct watch_request){
		.config = {.traces = traces, .count = UINT64_MAX},
		.duration_ns = TIME_NEVER,
		.buffer_bytes = CAPTURE_SESSION_RING_DEFAULT,
	};
	return read_kinds(params, &request->config, err) && read_limits(params, request, err) &&
	       read_places(running, params, &request->config, err) &&
	       check_ports(running, &request->config, err);
}
