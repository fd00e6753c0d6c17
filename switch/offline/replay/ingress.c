#include "switch/offline/replay/ingress.h"

#include "control/pcap/linktype.h"
#include "control/topology/link.h"

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)
#define SOURCE_SLOTS (4 * INGRESS_SOURCE_PORTS)

struct binding {
	enum {
		BIND_NONE,
		BIND_PORT,
		BIND_BY_SOURCE
	} kind;
	struct replay_port *port;
};

struct bindings {
	struct binding *list; /* by interface */
	uint32_t count;
};

struct source_slot {
	uint64_t mac;
	struct replay_port *port;
};

struct ingress_map {
	struct replay_ports *ports;
	const struct topology *topology;
	const struct inputs *inputs;
	struct replay_summary *summary;
	json_t *nodes;   /* indices, by name */
	json_t *covered; /* the names of hosts whose links were recorded at the switch */
	struct source_slot sources[SOURCE_SLOTS];
	struct replay_port *source_ports[INGRESS_SOURCE_PORTS];
	uint32_t source_count;
	struct bindings captures[];
};

/* An interface's name of the form that `sumwire capture` gives: "NODE:PORT", less any "/2". */
struct port_name {
	char node[CAPTURE_NAME_SIZE], port[CAPTURE_NAME_SIZE];
};

struct ingress_map *ingress_create(struct replay_ports *ports, const struct inputs *inputs,
				   struct replay_summary *summary)
{
	struct ingress_map *ingress =
		calloc(1, sizeof(*ingress) + inputs_count(inputs) * sizeof(*ingress->captures));

	if (!ingress)
		return NULL;
	*ingress = (struct ingress_map){.ports = ports,
					.topology = ports->topology,
					.inputs = inputs,
					.summary = summary,
					.nodes = json_object(),
					.covered = json_object()};
	for (uint32_t i = 0; i < ingress->topology->node_count; i++)
		json_object_set_new(ingress->nodes, ingress->topology->nodes[i].name,
				    json_integer(i));
	return ingress;
}

void ingress_destroy(struct ingress_map *ingress)
{
	if (!ingress)
		return;
	for (uint32_t i = 0; i < inputs_count(ingress->inputs); i++)
		free(ingress->captures[i].list);
	json_decref(ingress->nodes);
	json_decref(ingress->covered);
	free(ingress);
}

static struct port_name split_name(const char *name)
{
	struct port_name place = {0};

	if (sscanf(name, "%255[^:]:%255[^/]", place.node, place.port) != 2)
		place.node[0] = '\0';
	return place;
}

static bool find_node(const struct ingress_map *ingress, const char *name, enum node_kind kind,
		      uint32_t *node)
{
	json_t *index = json_object_get(ingress->nodes, name);

	*node = json_integer_value(index);
	return index && ingress->topology->nodes[*node].kind == kind;
}

/*
 * What a switch received from a host has crossed their link already. The link must not impair it
 * again, and the capture at the host's NIC is the same traffic.
 */
static void cover_host(struct ingress_map *ingress, const char *name)
{
	struct port_name place = split_name(name);
	struct runner *runner = ingress->ports->runner;
	struct error ignored;
	uint32_t node, link;

	if (!find_node(ingress, place.node, NODE_SWITCH, &node) ||
	    find_node(ingress, place.port, NODE_SWITCH, &node))
		return;
	json_object_set_new_nocheck(ingress->covered, place.port, json_true());
	if (!topology_find_link(ingress->topology, name, &link, &ignored))
		return;

	struct link_params params = ingress->topology->links[link].params;

	params.loss = params.duplicate = 0;
	params.jitter_ns = 0;
	fabric_set_link(runner_fabric(runner), link, &params, runner_now_ns(runner));
}

static struct replay_port *find_configured(const struct ingress_map *ingress, const char *name)
{
	struct replay_port *port = replay_ports_find(ingress->ports, name);

	return port && port->index < ingress->ports->configured_count ? port : NULL;
}

/* Whether the topology knows the name: as a way in, or as a place inside the fabric. */
static bool bind_by_name(const struct ingress_map *ingress, const char *name,
			 struct binding *binding)
{
	struct port_name place = split_name(name);
	uint32_t node;
	bool on_switch = find_node(ingress, place.node, NODE_SWITCH, &node);
	bool on_host = find_node(ingress, place.node, NODE_HOST, &node);

	*binding = (struct binding){BIND_PORT, find_configured(ingress, name)};
	if (binding->port)
		return true;
	if (json_object_get(ingress->covered, place.node) ||
	    ((on_switch || on_host) && find_node(ingress, place.port, NODE_SWITCH, &node))) {
		binding->kind = BIND_NONE;
		return true;
	}
	if (on_host || (on_switch && find_node(ingress, place.port, NODE_HOST, &node)))
		binding->port = find_configured(ingress, on_host ? place.node : place.port);
	return binding->port;
}

/* "h1.pcap" stands for h1, since pcap has no names and every host's tap has the same. */
static bool bind_by_file(const struct ingress_map *ingress, const char *path,
			 struct binding *binding)
{
	const char *base = basename(path), *suffix = strstr(base, ".pcap");
	char stem[CAPTURE_NAME_SIZE];

	snprintf(stem, sizeof(stem), "%.*s", suffix ? (int)(suffix - base) : 0, base);
	*binding = (struct binding){BIND_PORT, find_configured(ingress, stem)};
	return binding->port;
}

/* `seen` has the names of the section so far. Elsewhere, the same name is the same port. */
static bool bind_to_own_port(struct ingress_map *ingress, const char *given, uint32_t number,
			     json_t *seen, struct binding *binding, struct error *err)
{
	struct port_name place = split_name(given);
	char name[2 * CAPTURE_NAME_SIZE];
	uint32_t node;
	bool is_known = find_node(ingress, place.node, NODE_SWITCH, &node);

	snprintf(name, sizeof(name), "%s:%s", place.port, place.node);
	if (json_object_get(seen, name))
		summary_warn(ingress->summary,
			     "this is a recording of a fabric that the topology does "
			     "not describe; pass its topology with --config");
	else if (!is_known && ingress->ports->configured_count)
		summary_warn(ingress->summary,
			     "interface \"%s\" is no host or port of the topology, and gets a new "
			     "port on %s",
			     given, ingress->topology->nodes[0].name);
	if (*given)
		snprintf(name, sizeof(name), "%s", given);
	else
		snprintf(name, sizeof(name), "if%u", number);
	binding->kind = BIND_PORT;
	binding->port =
		json_object_get(seen, name) ? NULL : replay_ports_find(ingress->ports, name);
	json_object_set_new_nocheck(seen, name, json_true());
	return binding->port ||
	       (binding->port = replay_ports_add(ingress->ports, is_known ? node : 0, name, err));
}

/* Binds what is new among the interfaces from `first` to `end`, which are one section. */
static bool bind_section(struct ingress_map *ingress, uint32_t capture,
			 const struct capture_interface *interfaces, uint32_t first, uint32_t end,
			 struct error *err)
{
	struct bindings *bindings = &ingress->captures[capture];
	json_t *seen = json_object();
	uint32_t switchable = 0;
	bool connected = true;

	for (uint32_t i = first; i < end; i++) {
		switchable += capture_link_is_switchable(interfaces[i].link_type);
		if (i < bindings->count)
			json_object_set_new_nocheck(seen, interfaces[i].name, json_true());
	}
	for (; connected && bindings->count < end; bindings->count++) {
		const struct capture_interface *interface = &interfaces[bindings->count];
		struct binding *binding = &bindings->list[bindings->count];

		if (!capture_link_is_switchable(interface->link_type))
			binding->kind = BIND_NONE;
		else if (bind_by_name(ingress, interface->name, binding))
			continue;
		else if (switchable > 1)
			connected = bind_to_own_port(ingress, interface->name,
						     bindings->count - first, seen, binding, err);
		else if (!bind_by_file(ingress, inputs_path(ingress->inputs, capture), binding))
			binding->kind = BIND_BY_SOURCE;
	}
	json_decref(seen);
	return connected;
}

static bool bind_capture(struct ingress_map *ingress, uint32_t capture, struct error *err)
{
	struct bindings *bindings = &ingress->captures[capture];
	uint32_t count;
	const struct capture_interface *interfaces =
		inputs_interfaces(ingress->inputs, capture, &count);
	struct binding *list = reallocarray(bindings->list, count + 1, sizeof(*list));

	if (!list)
		return error_set(err, "out of memory");
	bindings->list = list;
	while (bindings->count < count) {
		uint32_t first = bindings->count, end = first, section = interfaces[first].section;

		while (first && interfaces[first - 1].section == section)
			first--;
		while (end < count && interfaces[end].section == section)
			end++;
		if (!bind_section(ingress, capture, interfaces, first, end, err))
			return error_wrap(err, "%s", inputs_path(ingress->inputs, capture));
	}
	return true;
}

bool ingress_bind(struct ingress_map *ingress, struct error *err)
{
	for (uint32_t capture = 0; capture < inputs_count(ingress->inputs); capture++) {
		uint32_t count;
		const struct capture_interface *interfaces =
			inputs_interfaces(ingress->inputs, capture, &count);

		for (uint32_t i = ingress->captures[capture].count; i < count; i++)
			cover_host(ingress, interfaces[i].name);
	}
	for (uint32_t capture = 0; capture < inputs_count(ingress->inputs); capture++)
		if (!bind_capture(ingress, capture, err))
			return false;
	return true;
}

/* The switch, or the host whose tap, has that address. */
static const struct topology_node *node_with(const struct topology *topology, struct mac mac)
{
	const struct mac any = mac_from_ipv4(0);

	if (memcmp(&mac, &any, 2) != 0)
		return NULL;
	for (uint32_t i = 0; i < topology->node_count; i++)
		if (mac_equal(mac, mac_from_ipv4(topology->nodes[i].ip)))
			return &topology->nodes[i];
	return NULL;
}

static bool is_gateway(const struct topology *topology, struct mac mac)
{
	for (uint32_t i = 0; i < topology->vlan_count; i++)
		if (mac_equal(mac, vlan_gateway_mac(&topology->vlans[i])))
			return true;
	return false;
}

static bool lookup_by_source(struct ingress_map *ingress, const struct mac *source,
			     struct replay_port **port, struct error *err)
{
	uint32_t head;
	uint16_t tail;

	memcpy(&head, source->bytes, sizeof(head));
	memcpy(&tail, source->bytes + sizeof(head), sizeof(tail));

	uint64_t key = (uint64_t)be32toh(head) << 16 | be16toh(tail),
		 hash = key * GOLDEN_RATIO >> 40;
	struct source_slot *slot = &ingress->sources[hash % SOURCE_SLOTS];

	while (slot->port && slot->mac != key)
		slot = &ingress->sources[(slot - ingress->sources + 1) % SOURCE_SLOTS];
	if ((*port = slot->port))
		return true;

	const struct topology_node *node = node_with(ingress->topology, *source);

	if (node || is_gateway(ingress->topology, *source)) {
		*port = node && node->kind == NODE_HOST
				? replay_ports_find(ingress->ports, node->name)
				: NULL;
	} else if (ingress->source_count == INGRESS_SOURCE_PORTS) {
		*port = ingress->source_ports[hash % INGRESS_SOURCE_PORTS];
	} else {
		if (!(*port = replay_ports_add(ingress->ports, 0, mac_text(*source).text, err)))
			return false;
		*slot = (struct source_slot){key, *port};
		ingress->source_ports[ingress->source_count++] = *port;
	}
	return true;
}

/* Without flags, a frame from a switch, a gateway or another host was on its way out. */
static bool is_leaving(const struct ingress_map *ingress, const struct capture_packet *packet,
		       struct mac source, const struct replay_port *port)
{
	const struct topology_node *nodes = ingress->topology->nodes, *sender;

	if (packet->direction)
		return packet->direction == CAPTURE_OUTBOUND;
	if (is_gateway(ingress->topology, source))
		return true;
	sender = node_with(ingress->topology, source);
	return sender && (sender->kind == NODE_SWITCH ||
			  (nodes[port->node].kind == NODE_HOST && sender != &nodes[port->node]));
}

bool ingress_lookup(struct ingress_map *ingress, const struct input *input,
		    struct replay_port **port, struct error *err)
{
	const struct capture_packet *packet = &input->packet;
	const struct bindings *bindings = &ingress->captures[input->capture];
	static const struct mac none;
	const struct mac *source =
		packet->captured < 2 * sizeof(none) ? &none : (const struct mac *)packet->bytes + 1;

	if (packet->interface >= bindings->count && !ingress_bind(ingress, err))
		return false;

	const struct binding *binding = &bindings->list[packet->interface];

	/*
	 * Both ends of a loopback are behind one interface, so no switch would see their traffic.
	 */
	if (binding->kind == BIND_BY_SOURCE || (binding->kind == BIND_PORT && packet->is_loopback))
		return lookup_by_source(ingress, source, port, err);
	*port = binding->kind == BIND_PORT && !is_leaving(ingress, packet, *source, binding->port)
			? binding->port
			: NULL;
	return true;
}
