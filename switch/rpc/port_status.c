#include "switch/rpc/port_status.h"

#include <stdlib.h>

#include "control/topology/fields.h"
#include "control/topology/link.h"
#include "control/topology/port.h"
#include "switch/rpc/cleared.h"
#include "switch/rpc/edit.h"
#include "switch/rpc/vlan.h"

struct port_listing {
	uint32_t node;
	size_t count;
	struct port_status ports[NODE_PORTS_MAX];
	struct port_status part[NODE_PORTS_MAX]; /* what one worker has counted */
};

static void add_status(struct port_status *sum, const struct port_status *port)
{
	sum->rx_frames += port->rx_frames;
	sum->rx_bytes += port->rx_bytes;
	sum->tx_frames += port->tx_frames;
	sum->tx_bytes += port->tx_bytes;
	sum->drops += port->drops;
	sum->looped |= port->looped;
	for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++)
		sum->drops_by_reason[reason] += port->drops_by_reason[reason];
	for (enum egress_class class = 0; class < CLASS_COUNT; class ++)
		sum->queued_frames[class] += port->queued_frames[class];
	sum->pfc.sent += port->pfc.sent;
	sum->pfc.received += port->pfc.received;
	sum->pfc.paused_ns += port->pfc.paused_ns;
	sum->pfc.storms += port->pfc.storms;
	sum->pfc.paused |= port->pfc.paused;
	sum->pfc.pausing |= port->pfc.pausing;
	sum->pfc.stormed |= port->pfc.stormed;
}

/* Every shard has the same ports in the same order, but only a NIC's owner has its access ports. */
static void add_ports(struct fabric *fabric, void *argument, uint64_t now_ns UNUSED)
{
	struct port_listing *listing = argument;
	size_t count = fabric_list_ports(fabric, listing->node, listing->part, NODE_PORTS_MAX);

	for (size_t i = 0; i < MIN(count, listing->count); i++) {
		add_status(&listing->ports[i], &listing->part[i]);
		listing->ports[i].up &= listing->part[i].up;
		listing->ports[i].silent |= listing->part[i].silent;
	}
	for (; listing->count < count; listing->count++)
		listing->ports[listing->count] = listing->part[listing->count];
}

static void fetch_ports(struct running *running, uint32_t node, struct port_listing *listing)
{
	listing->node = node;
	listing->count = 0;
	running_call(running, add_ports, listing);
}

static json_t *counts_json(const struct port_status *port)
{
	return json_pack("{s:I, s:I, s:I, s:I, s:I, s:o, s:{s:I, s:I, s:I, s:I}}", "rx_frames",
			 (json_int_t)port->rx_frames, "rx_bytes", (json_int_t)port->rx_bytes,
			 "tx_frames", (json_int_t)port->tx_frames, "tx_bytes",
			 (json_int_t)port->tx_bytes, "drops", (json_int_t)port->drops,
			 "drops_by_reason", counts_of_drops(port->drops_by_reason), "pfc", "sent",
			 (json_int_t)port->pfc.sent, "received", (json_int_t)port->pfc.received,
			 "paused_ns", (json_int_t)port->pfc.paused_ns, "storms",
			 (json_int_t)port->pfc.storms);
}

static json_t *classes_json(uint8_t priorities)
{
	json_t *names = json_array();

	for (unsigned i = 0; i < PFC_PRIORITIES; i++)
		if (priorities >> i & 1)
			names = value_append(names, json_string(egress_class_name(CLASS_TC0 + i)));
	return names;
}

static json_t *put_settings(json_t *object, const struct topology *topology,
			    const struct topology_port *port)
{
	const struct link_params *params = &port->params;

	json_object_update_new(object, json_pack("{s:I, s:I, s:I, s:f, s:f}", "rate_bps",
						 (json_int_t)params->rate_bps, "delay_ns",
						 (json_int_t)params->delay_ns, "jitter_ns",
						 (json_int_t)params->jitter_ns, "loss",
						 params->loss, "duplicate", params->duplicate));
	return topology->vlan_count ? vlan_put_membership(object, &port->vlans) : object;
}

/* Takes `counts`. */
static json_t *port_json(const struct topology_node *node, const struct port_status *port,
			 json_t *counts)
{
	json_t *queued = json_object(), *object;

	for (enum egress_class class = 0; class < CLASS_COUNT; class ++)
		if (qos_class_is_used(&node->settings.qos, class))
			queued = value_put(queued, egress_class_name(class),
					   json_integer(port->queued_frames[class]));
	counts_prune(json_object_get(counts, "drops_by_reason"));
	json_object_update_new(json_object_get(counts, "pfc"),
			       json_pack("{s:o, s:o, s:o}", "paused",
					 classes_json(port->pfc.paused), "pausing",
					 classes_json(port->pfc.pausing), "stormed",
					 classes_json(port->pfc.stormed)));
	object = json_pack("{s:s, s:s, s:b, s:b}", "name", port->name, "spec", port->spec, "up",
			   port->up, "looped", port->looped);
	json_object_update_new(object, counts);
	return value_put(value_put(object, "queued_frames", queued), "worker",
			 json_integer(port->worker));
}

static json_t *read_counts(struct running *running, const json_t *params, uint32_t node,
			   const struct port_status *port)
{
	return cleared_subtract(
		running, params,
		edit_key("port %s %s", running->topology->nodes[node].name, port->name).text,
		counts_json(port));
}

/* The fabric knows a vhost socket only by its connections, which share its spec. */
static json_t *socket_json(struct running *running, const json_t *params,
			   const struct topology_port *socket, const struct port_listing *listing)
{
	const struct running_driver *driver = running->driver;
	struct port_status sum = {
		.worker = driver->port_worker ? driver->port_worker(running, socket) : 0,
		.up = !socket->down};
	json_t *counts = counts_json(&sum);
	json_int_t connections = 0;

	name_copy(sum.name, socket->name);
	memcpy(sum.spec, socket->spec, sizeof(sum.spec));
	for (size_t i = 0; i < listing->count; i++) {
		if (strcmp(listing->ports[i].spec, socket->spec) != 0)
			continue;

		json_t *part = read_counts(running, params, socket->node, &listing->ports[i]);

		counts_add(counts, part, 1);
		json_decref(part);
		add_status(&sum, &listing->ports[i]);
		connections++;
	}
	return value_put(port_json(&running->topology->nodes[socket->node], &sum, counts),
			 "connections", json_integer(connections));
}

static json_t *put_device(json_t *object, struct running *running, uint32_t node, const char *name)
{
	const struct running_driver *driver = running->driver;
	json_t *device =
		driver->describe_device ? driver->describe_device(running, node, name) : NULL;

	return device ? value_put(object, "device", device) : object;
}

static json_t *listing_json(struct running *running, const json_t *params,
			    struct port_listing *listing)
{
	struct topology *topology = running->topology;
	uint32_t node = listing->node, link;
	json_t *ports = json_array();

	for (size_t i = 0; i < listing->count; i++) {
		struct port_status *port = &listing->ports[i];
		const struct topology_port *config = topology_find_port(topology, node, port->name);
		json_t *object;

		if (topology_find_link_port(topology, node, port->name, &link))
			port->up &= !topology->links[link].params.down;
		object = port_json(&topology->nodes[node], port,
				   read_counts(running, params, node, port));
		object = put_device(object, running, node, port->name);
		ports = value_append(ports,
				     config ? put_settings(object, topology, config) : object);
	}
	for (const struct topology_port *port = topology->ports;
	     port < topology->ports + topology->port_count; port++)
		if (port->node == node && port->kind == PORT_VHOST)
			ports = value_append(
				ports, put_settings(socket_json(running, params, port, listing),
						    topology, port));
	return ports;
}

json_t *port_status_list(struct running *running, const json_t *params, uint32_t node)
{
	struct port_listing *listing = malloc(sizeof(*listing));
	json_t *ports;

	if (!listing)
		return NULL;
	fetch_ports(running, node, listing);
	ports = listing_json(running, params, listing);
	free(listing);
	return ports;
}

json_t *port_status_drops(struct running *running, const json_t *params, uint32_t node)
{
	struct port_listing *listing = malloc(sizeof(*listing));
	json_t *ports;

	if (!listing)
		return NULL;
	fetch_ports(running, node, listing);
	ports = json_object();
	for (size_t i = 0; i < listing->count; i++) {
		json_t *counts = read_counts(running, params, node, &listing->ports[i]);
		json_t *drops = json_object_get(counts, "drops_by_reason");

		counts_prune(drops);
		if (json_object_size(drops))
			ports = value_put(ports, listing->ports[i].name, json_incref(drops));
		json_decref(counts);
	}
	free(listing);
	return ports;
}

bool port_find_link_faults(struct running *running, struct link_faults *faults)
{
	const struct topology *topology = running->topology;
	struct port_listing *listing = malloc(sizeof(*listing));
	uint32_t link;

	if (!listing)
		return false;
	for (uint32_t node = 0; node < topology->node_count; node++) {
		if (!topology_is_here(topology, node))
			continue;
		fetch_ports(running, node, listing);
		for (size_t i = 0; i < listing->count; i++) {
			const struct port_status *port = &listing->ports[i];

			if ((port->silent || !port->up) &&
			    topology_find_link_port(topology, node, port->name, &link) &&
			    !topology->links[link].params.down) {
				faults[link].silent |= port->silent;
				faults[link].no_carrier |= !port->up;
			}
		}
	}
	free(listing);
	return true;
}
