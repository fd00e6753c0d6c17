#include "switch/offline/replay/ports.h"

#include "control/pcap/linktype.h"
#include "control/rpc/method.h"
#include "control/topology/port.h"
#include "switch/offline/replay/frames.h"

static void write_packet(void *context, struct capture_packet *packet)
{
	struct replay_port *port = context;
	struct replay_ports *ports = port->ports;

	packet->interface = port->index;
	packet->direction = CAPTURE_OUTBOUND;
	packet->time_ns = runner_now_ns(ports->runner) + ports->time_offset_ns;
	port->out++;
	if (ports->output)
		output_write(ports->output, port->name, packet);
}

static unsigned transmit(void *device, struct rte_mbuf **frames, unsigned count)
{
	struct replay_ports *ports = ((struct replay_port *)device)->ports;

	for (unsigned i = 0; i < count; i++)
		ports->starved |=
			!frames_emit(frames[i], ports->pool, ports->scratch, write_packet, device);
	return count;
}

struct replay_port *replay_ports_find(const struct replay_ports *ports, const char *name)
{
	json_t *index = json_object_get(ports->by_name, name);

	return index ? ports->list[json_integer_value(index)] : NULL;
}

static bool give_name(struct replay_ports *ports, const char *name, const struct replay_port *port)
{
	return replay_ports_find(ports, name) ||
	       json_object_set_new_nocheck(ports->by_name, name, json_integer(port->index)) == 0;
}

/* `config` has the name that the node knows it by, and whether it is down. */
static struct replay_port *plug(struct replay_ports *ports, uint32_t node, const char *name,
				struct access_port_config config, struct error *err)
{
	struct replay_port **list = reallocarray(ports->list, ports->count + 1, sizeof(void *));
	struct replay_port *port = list ? malloc(sizeof(*port)) : NULL;

	if (list)
		ports->list = list;
	if (!port) {
		error_format(err, "out of memory");
		return NULL;
	}
	config.spec = "replay";
	config.offloads = true; /* frames_emit finishes them, as only it knows which were cut */
	config.transmit = transmit;
	config.device = port;
	*port = (struct replay_port){ports, access_port_create(&config, err), node,
				     .index = ports->count};
	snprintf(port->name, sizeof(port->name), "%s", name);
	if (!port->access || !fabric_plug(runner_fabric(ports->runner), node, port->access,
					  runner_now_ns(ports->runner), err)) {
		access_port_destroy(port->access);
		free(port);
		return NULL;
	}
	list[ports->count++] = port;
	output_add_port(ports->output, port->name);
	return give_name(ports, port->name, port) || error_set(err, "out of memory") ? port : NULL;
}

struct replay_port *replay_ports_add(struct replay_ports *ports, uint32_t node, const char *name,
				     struct error *err)
{
	const char *node_name = ports->topology->nodes[node].name;
	size_t prefix = strlen(node_name);
	char unique[CAPTURE_NAME_SIZE];

	snprintf(unique, sizeof(unique), "%s", name);
	for (unsigned number = 2; replay_ports_find(ports, unique); number++)
		snprintf(unique, sizeof(unique), "%.240s#%u", name, number);

	bool has_prefix = strncmp(unique, node_name, prefix) == 0 && unique[prefix] == ':';

	return plug(ports, node, unique,
		    (struct access_port_config){.name = unique + (has_prefix ? prefix + 1 : 0)},
		    err);
}

/* It answers to "SWITCH:PORT", and to "PORT" unless a host or an earlier port does. */
static bool plug_configured(struct replay_ports *ports, const struct topology_port *configured,
			    struct error *err)
{
	char full[2 * NAME_SIZE];

	snprintf(full, sizeof(full), "%s:%s", ports->topology->nodes[configured->node].name,
		 configured->name);

	struct replay_port *port = plug(
		ports, configured->node,
		replay_ports_find(ports, configured->name) ? full : configured->name,
		(struct access_port_config){.name = configured->name, .down = configured->down},
		err);

	if (!port)
		return false;
	name_copy(port->listed_as, configured->name);
	port->down = configured->down;
	return give_name(ports, full, port) || error_set(err, "out of memory");
}

/* It is there from the start, but down, so that the captures' interfaces can be bound to it. */
static bool plug_scripted(struct replay_ports *ports, const char *node, const char *name,
			  struct error *err)
{
	struct topology_port added = {.down = true};

	if (node && !topology_find_node(ports->topology, node, &added.node, err))
		return false;
	name_copy(added.name, name);
	for (uint32_t i = 0; i < ports->count; i++)
		if (ports->list[i]->node == added.node &&
		    strcmp(ports->list[i]->listed_as, added.name) == 0)
			return true;
	return plug_configured(ports, &added, err);
}

static bool plug_patched(struct replay_ports *ports, const char *text, struct error *err)
{
	json_t *items = json_loads(text, 0, NULL), *value;
	char node[NAME_SIZE], name[NAME_SIZE];
	bool is_plugged = true;
	const char *key;

	json_object_foreach(items, key, value)
		if (is_plugged && !json_is_null(value) &&
		    sscanf(key, "port %63s %63s", node, name) == 2)
			is_plugged = plug_scripted(ports, node, name, err);
	json_decref(items);
	return is_plugged;
}

/* The ports that a step adds. */
static bool plug_step(struct replay_ports *ports, const struct script_call *call, struct error *err)
{
	if (strcmp(call->method, "port.add") == 0)
		return plug_scripted(ports, rpc_text(call->params, "switch"),
				     rpc_text(call->params, "port"), err);
	return strcmp(call->method, "config.patch") != 0 ||
	       plug_patched(ports, rpc_text(call->params, "items"), err);
}

bool replay_ports_start(struct replay_ports *ports, const struct timeline *script,
			struct error *err)
{
	const struct topology *topology = ports->topology;

	ports->by_name = json_object();
	ports->scratch = malloc(CAPTURE_FRAME_MAX);
	if (!ports->by_name || !ports->scratch)
		return error_set(err, "out of memory");
	for (uint32_t i = topology->switch_count; i < topology->node_count; i++)
		if (!plug(ports, i, topology->nodes[i].name,
			  (struct access_port_config){.name = "tap"}, err))
			return false;
	for (uint32_t i = 0; i < topology->port_count; i++)
		if (!plug_configured(ports, &topology->ports[i], err))
			return false;
	for (uint32_t i = 0; i < script->count; i++)
		if (!plug_step(ports, &script->steps[i].call, err))
			return false;
	ports->configured_count = ports->count;
	return true;
}

void replay_ports_follow(struct replay_ports *ports)
{
	struct fabric *fabric = runner_fabric(ports->runner);
	uint64_t now_ns = runner_now_ns(ports->runner);

	for (uint32_t i = 0; i < ports->configured_count; i++) {
		struct replay_port *port = ports->list[i];
		const struct topology_port *listed =
			topology_find_port(ports->topology, port->node, port->listed_as);

		if (!port->listed_as[0] || port->down == (!listed || listed->down))
			continue;
		port->down = !port->down;
		fabric_set_port(fabric, port->node, port->listed_as, !port->down, now_ns);
	}
}

void replay_ports_stop(struct replay_ports *ports)
{
	ports->output = NULL; /* whatever unplugging sets off is no result */
	for (uint32_t i = 0; i < ports->count; i++) {
		fabric_unplug(runner_fabric(ports->runner), ports->list[i]->access,
			      runner_now_ns(ports->runner));
		access_port_destroy(ports->list[i]->access);
		free(ports->list[i]);
	}
	json_decref(ports->by_name);
	free(ports->list);
	free(ports->scratch);
}
