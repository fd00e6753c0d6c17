#include "control/topology/port.h"

#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

#include "control/topology/group.h"
#include "control/topology/link.h"
#include "control/topology/vlan.h"
#include "dataplane/api/rule.h"

_Static_assert(SOCKET_PATH_SIZE == sizeof(((struct sockaddr_un *)0)->sun_path), "unix(7)");

#define KIND_PREFIX(id, name, target) #name ":",
#define KIND_TARGET(id, name, target) target,
static const char *const kind_prefixes[] = {PORT_KINDS(KIND_PREFIX)};
static const char *const kind_targets[] = {PORT_KINDS(KIND_TARGET)};

const char *topology_port_target(const struct topology_port *port)
{
	return port->spec + strlen(kind_prefixes[port->kind]);
}

static bool is_interface(const struct topology_port *port)
{
	return port->kind == PORT_TAP || port->kind == PORT_IFACE;
}

/* How much of the target names the device: DPDK's arguments follow a comma. */
static size_t device_length(const struct topology_port *port)
{
	return strcspn(topology_port_target(port), port->kind == PORT_DPDK ? "," : "");
}

static bool has_dpdk_option(const char *target)
{
	return strstr(target, "x_ring=") || strstr(target, "queues=") ||
	       strstr(target, "offloads=");
}

static bool target_check(const struct topology_port *port, struct error *err)
{
	const char *target = topology_port_target(port);

	if (!fields_is_plain_text(target))
		return error_set(err, "it is not printable UTF-8; choose a plainer name");
	if (!device_length(port))
		return error_set(err, "it names no device; write one as in dpdk:0000:03:00.0");
	if (port->kind == PORT_VHOST && has_dpdk_option(target))
		return error_set(err, "only a dpdk port takes options; a vhost port's peer chooses "
				      "its queues, rings and offloads");
	if (port->kind == PORT_VHOST && strlen(target) >= SOCKET_PATH_SIZE)
		return error_set(err, "its full path has %zu bytes; a socket's may have %d",
				 strlen(target), SOCKET_PATH_SIZE - 1);
	/* Besides the kernel's rules: '%' makes it pick a number, and ',' ends DPDK's argument. */
	if (is_interface(port) && (strlen(target) >= IF_NAMESIZE || strpbrk(target, "/: %,")))
		return error_set(err,
				 "that is not an interface's name; "
				 "use at most %d characters, with no space and none of / : %% ,",
				 IF_NAMESIZE - 1);
	return true;
}

static bool refuse_spec(struct error *err)
{
	size_t count = ARRAY_SIZE(kind_prefixes), used = 0;
	char forms[ERROR_TEXT_SIZE / 2];

	for (size_t kind = 0; kind < count && used < sizeof(forms); kind++)
		used += snprintf(forms + used, sizeof(forms) - used, "%s%s%s",
				 kind == 0          ? ""
				 : kind + 1 < count ? ", "
						    : " or ",
				 kind_prefixes[kind], kind_targets[kind]);
	return error_set(err, "it is not a port's spec; write %s", forms);
}

static bool spec_parse(const char *directory, const char *spec, struct topology_port *port,
		       struct error *err)
{
	const char *target = strchr(spec, ':');
	char working[PATH_MAX];
	size_t kind = 0;

	while (kind < ARRAY_SIZE(kind_prefixes) &&
	       strncasecmp(spec, kind_prefixes[kind], strlen(kind_prefixes[kind])) != 0)
		kind++;
	if (kind == ARRAY_SIZE(kind_prefixes) || !target || !target[1])
		return refuse_spec(err);
	port->kind = kind;
	target++;
	if (kind != PORT_VHOST || *target == '/')
		directory = "";
	else if (*target == '~')
		return error_set(err, "only a shell expands '~'; write the full path");
	else if (!directory && !(directory = getcwd(working, sizeof(working))))
		return error_set(err, "no working directory: %m; write the full path");
	if (snprintf(port->spec, sizeof(port->spec), "%s%s%s%s", kind_prefixes[kind], directory,
		     strlen(directory) > 1 ? "/" : "", target) >= (int)sizeof(port->spec))
		return error_set(err, "it is longer than %d bytes; shorten it", PORT_SPEC_SIZE - 1);
	return target_check(port, err);
}

/* eth1, a socket's file name, or 0000_03_00.0. */
static void name_after_device(const struct topology_port *port, char name[PORT_SPEC_SIZE])
{
	const char *target = topology_port_target(port);

	if (port->kind == PORT_VHOST)
		snprintf(name, PORT_SPEC_SIZE, "%s", strrchr(target, '/') + 1);
	else
		snprintf(name, PORT_SPEC_SIZE, "%.*s", (int)device_length(port), target);
	for (char *colon = name; (colon = strchr(colon, ':'));)
		*colon = '_';
}

static bool same_device(const struct topology_port *a, const struct topology_port *b)
{
	if (a->kind == PORT_DPDK && b->kind == PORT_DPDK)
		return device_length(a) == device_length(b) &&
		       memcmp(topology_port_target(a), topology_port_target(b), device_length(a)) ==
			       0;
	return (a->kind == b->kind || (is_interface(a) && is_interface(b))) &&
	       strcmp(topology_port_target(a), topology_port_target(b)) == 0;
}

/* Each daemon has devices of its own, whatever their names. */
static bool device_check_free(const struct topology *topology, const struct topology_port *port,
			      uint32_t earlier, struct error *err)
{
	for (uint32_t i = 0; i < topology_device_count(topology); i++) {
		const struct topology_port *other = topology_device(topology, i);

		if ((i < earlier || i >= topology->port_count) &&
		    topology->nodes[other->node].daemon == topology->nodes[port->node].daemon &&
		    same_device(other, port))
			return error_set(err,
					 "port %s already uses %s; give each port its own device",
					 other->name, other->spec);
	}
	return true;
}

/* A vhost port's peers are named after it: NAME.1, NAME.2 and so on. */
static bool names_peer(const struct topology_port *port, const char *name)
{
	size_t length = strlen(port->name);

	if (port->kind != PORT_VHOST || strncmp(name, port->name, length) != 0 ||
	    name[length] != '.')
		return false;
	name += length + 1;
	return *name && !name[strspn(name, "0123456789")];
}

static bool port_check_limits(const struct topology *topology, const struct topology_port *port,
			      uint32_t earlier, struct error *err)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < topology->link_count; i++) {
		const struct topology_link *link = &topology->links[i];
		unsigned end = link->ends[1] == port->node;

		if (link->ends[end] != port->node)
			continue;
		count++;
		if (strcmp(topology->nodes[link->ends[!end]].name, port->name) == 0)
			return error_set(err, "the link to that %s has the name; choose another",
					 link->ends[!end] < topology->switch_count ? "switch"
										   : "host");
	}
	for (uint32_t i = 0; i < earlier; i++) {
		const struct topology_port *other = &topology->ports[i];

		if (other->node != port->node)
			continue;
		count++;
		if (strcmp(other->name, port->name) == 0)
			return error_set(err, "a port of that name already exists; choose another");
		if (names_peer(other, port->name) || names_peer(port, other->name))
			return error_set(err,
					 "it clashes with port %s, since the peers of a vhost port "
					 "are NAME.1, NAME.2 and so on; choose another name",
					 other->name);
	}
	if (earlier == TOPOLOGY_PORTS_MAX)
		return error_set(err, "a topology has at most %d ports on devices; remove one",
				 TOPOLOGY_PORTS_MAX);
	return count < NODE_PORTS_MAX ||
	       error_set(err, "a switch has at most %d ports, links included; remove one",
			 NODE_PORTS_MAX);
}

bool topology_port_parse_at(const struct topology *topology, const char *directory, uint32_t node,
			    const char *name, const char *spec, struct topology_port *port,
			    struct error *err)
{
	char device[PORT_SPEC_SIZE];

	memset(port, 0, sizeof(*port));
	port->node = node;
	if (topology->nodes[node].kind != NODE_SWITCH)
		return error_set(err, "%s is a host; add the port to a switch",
				 topology->nodes[node].name);
	if (!spec_parse(directory, spec, port, err))
		return error_wrap(err, "port \"%s\"", text_quote(spec).text);
	if (!name) {
		name_after_device(port, device);
		name = device;
	}
	if (!name_check("port", name, err))
		return false;
	name_copy(port->name, name);
	return true;
}

bool topology_port_check(const struct topology *topology, const struct topology_port *port,
			 uint32_t earlier, struct error *err)
{
	return device_check_free(topology, port, earlier, err) &&
	       port_check_limits(topology, port, earlier, err);
}

bool topology_add_tunnel(struct topology *topology, const char *directory, uint32_t link,
			 const char *const specs[2], struct error *err)
{
	struct topology_tunnel tunnel = {0}, *tunnels;

	if (topology->tunnel_count == TOPOLOGY_PORTS_MAX)
		return error_set(err, "too many links between daemons; the limit is %d",
				 TOPOLOGY_PORTS_MAX);
	for (unsigned end = 0; end < 2; end++) {
		struct topology_port *port = &tunnel.ends[end];

		port->node = topology->links[link].ends[end];
		name_copy(port->name, topology_port_name(topology, link, end).text);
		if (!spec_parse(directory, specs[end], port, err) ||
		    !device_check_free(topology, port, topology->port_count, err))
			return error_wrap(err, "device \"%s\"", text_quote(specs[end]).text);
	}
	tunnels = reallocarray(topology->tunnels, topology->tunnel_count + 1, sizeof(*tunnels));
	if (!tunnels)
		return error_set(err, "devices: %m");
	topology->tunnels = tunnels;
	tunnels[topology->tunnel_count] = tunnel;
	topology->links[link].tunnel = ++topology->tunnel_count;
	return true;
}

bool topology_port_parse(const struct topology *topology, uint32_t node, const char *name,
			 const char *spec, struct topology_port *port, struct error *err)
{
	return topology_port_parse_at(topology, NULL, node, name, spec, port, err) &&
	       (topology_port_check(topology, port, topology->port_count, err) ||
		error_wrap(err, "port %s", port->name));
}

struct topology_port *topology_find_port(struct topology *topology, uint32_t node, const char *name)
{
	for (uint32_t i = 0; i < topology->port_count; i++)
		if (topology->ports[i].node == node && strcmp(topology->ports[i].name, name) == 0)
			return &topology->ports[i];
	return NULL;
}

static bool is_part_of(const struct topology_port *port, uint32_t node, const char *name)
{
	return port->node == node && (strcmp(port->name, name) == 0 || names_peer(port, name));
}

static bool is_named_by(const struct topology_port *port, const struct rule *rule)
{
	return is_part_of(port, rule->place.node, rule->place.port) ||
	       is_part_of(port, rule->mirror.node, rule->mirror.port);
}

void topology_remove_port(struct topology *topology, struct topology_port *port)
{
	const struct topology_port *last = &topology->ports[--topology->port_count];
	uint32_t addresses = 0, rules = 0;

	for (uint32_t i = topology->member_count; i-- > 0;)
		if (is_part_of(port, topology->members[i].node, topology->members[i].port))
			topology_remove_member(topology, &topology->members[i]);
	for (uint32_t i = 0; i < topology->address_count; i++)
		if (!is_part_of(port, topology->addresses[i].node, topology->addresses[i].port))
			topology->addresses[addresses++] = topology->addresses[i];
	for (uint32_t i = 0; i < topology->rule_count; i++)
		if (!is_named_by(port, &topology->rules[i]))
			topology->rules[rules++] = topology->rules[i];
	topology->address_count = addresses;
	topology->rule_count = rules;
	memmove(port, port + 1, (last - port) * sizeof(*port));
}

const struct topology_port *topology_device_of(const struct topology *topology, uint32_t node,
					       const char *name)
{
	for (uint32_t i = 0; i < topology->port_count; i++)
		if (is_part_of(&topology->ports[i], node, name))
			return &topology->ports[i];
	return NULL;
}

static bool is_hosts_own(const struct topology *topology, uint32_t node, const char *name)
{
	static const struct topology_port own[] = {{.name = "tap", .kind = PORT_TAP},
						   {.name = "vhost", .kind = PORT_VHOST}};

	return topology->nodes[node].kind == NODE_HOST &&
	       (is_part_of(&own[0], 0, name) || is_part_of(&own[1], 0, name));
}

static bool has_port(const struct topology *topology, uint32_t node, const char *name)
{
	return topology_device_of(topology, node, name) || is_hosts_own(topology, node, name) ||
	       topology_find_link_port(topology, node, name, &(uint32_t){0});
}

/* A parallel link's port has a number after a slash. */
bool topology_port_name_parse(const char *text, char name[NAME_SIZE], struct error *err)
{
	const char *slash = strchrnul(text, '/');
	char far[NAME_SIZE + 1];

	text_format(far, sizeof(far), "%.*s", (int)(slash - text), text);
	if (*slash &&
	    (!slash[1] || slash[1 + strspn(slash + 1, "0123456789")] || strlen(text) >= NAME_SIZE))
		return name_check("port", text, err);
	if (!name_check("port", far, err))
		return false;
	name_copy(name, text);
	return true;
}

static bool find_only_owner(const struct topology *topology, const char *name, uint32_t *node,
			    struct error *err)
{
	uint32_t found = 0;

	for (uint32_t i = 0; i < topology->switch_count && found < 2; i++)
		if (has_port(topology, i, name) && !found++)
			*node = i;
	if (found > 1)
		return error_set(err, "several switches have a port \"%s\"; name one, as in %s/%s",
				 name, topology->nodes[*node].name, name);
	return found ||
	       error_set(err, "there is no port \"%s\"; `sumwire port list` shows them", name);
}

bool topology_port_path_parse(const struct topology *topology, const char *text, uint32_t *node,
			      char name[NAME_SIZE], struct error *err)
{
	size_t length = strcspn(text, "/:");
	char owner[NAME_SIZE + 1];

	if (!text[length])
		return topology_port_name_parse(text, name, err) &&
		       find_only_owner(topology, name, node, err);
	text_format(owner, sizeof(owner), "%.*s", (int)length, text);
	return topology_find_node(topology, owner, node, err) &&
	       topology_port_name_parse(text + length + 1, name, err);
}

bool topology_check_port_exists(const struct topology *topology, uint32_t node, const char *name,
				struct error *err)
{
	return has_port(topology, node, name) ||
	       error_set(err, "there is no port \"%s\" on %s; `sumwire port list` shows them", name,
			 topology->nodes[node].name);
}

bool topology_check_port_vlan(const struct topology *topology, uint32_t node, const char *name,
			      uint16_t vlan, struct error *err)
{
	const struct topology_port *device = topology_device_of(topology, node, name);
	const struct port_vlans *vlans = device ? &device->vlans : NULL;

	if (!topology->vlan_count)
		return true;
	if (!name[0] || is_hosts_own(topology, node, name))
		vlans = &topology->nodes[node].vlans;
	if (!vlans || port_vlans_has(vlans, vlan))
		return topology_check_vlan_exists(topology, vlan, err);
	if (!vlan && vlans->untagged)
		return error_set(err, "%s is in VLAN %u; add \"vlan: %u\"",
				 topology_path(topology, node, name).text, vlans->untagged,
				 vlans->untagged);
	return error_set(err, "%s is not in VLAN %u; name a VLAN that it carries",
			 topology_path(topology, node, name).text, vlan);
}
