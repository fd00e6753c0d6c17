#include "dataplane/network/network.h"

#include <stdlib.h>

#include "base/macros.h"

#define IPV4_PREFIX(first, second, bits) \
	{ \
		{{[10] = 0xff, 0xff, first, second}}, bits \
	}

struct network_port {
	uint32_t node;
	char name[NAME_SIZE];
	struct port_vlans vlans;
};

/* RFC 1812, section 5.3.7, RFC 3927, section 7, and RFC 4291, section 2.5. */
static const struct ip_prefix martians[IP_FAMILY_COUNT][4] = {
	{IPV4_PREFIX(0, 0, 8), IPV4_PREFIX(127, 0, 8), IPV4_PREFIX(169, 254, 16),
	 IPV4_PREFIX(224, 0, 3)},
	{{{{0}}, 80}, {{{0xfe, 0x80}}, 10}, {{{0xff}}, 8}},
};

/* A modified EUI-64 (RFC 4291, appendix A). */
static struct ip_address link_local_of(struct mac mac)
{
	const uint8_t *b = mac.bytes;

	return (struct ip_address){
		{0xfe, 0x80, [8] = b[0] ^ 2, b[1], b[2], 0xff, 0xfe, b[3], b[4], b[5]}};
}

static bool is_routed(const struct vlan_config *vlan)
{
	return ip_is_set(vlan->gateways[IP_V4]) || ip_is_set(vlan->gateways[IP_V6]);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Fills `names` with those of the VRFs that have a gateway, in order. Returns how many. */
static uint32_t list_vrfs(const struct network_config *config, const char **names)
{
	uint32_t count = 0, distinct = 0;

	for (uint32_t i = 0; i < config->vlan_count; i++)
		if (is_routed(&config->vlans[i]))
			names[count++] = config->vlans[i].vrf;
	qsort(names, count, sizeof(*names), compare_names);
	for (uint32_t i = 0; i < count; i++)
		if (!distinct || strcmp(names[i], names[distinct - 1]) != 0)
			names[distinct++] = names[i];
	return distinct;
}

/* Its number from 1, or 0 if it has no gateway. */
static uint16_t find_vrf(const struct network *network, const char **names, const char *name)
{
	const char **found =
		bsearch(&name, names, network->vrf_count, sizeof(*names), compare_names);

	return found ? found - names + 1 : 0;
}

static void add_vlan(struct network *network, const struct vlan_config *config, uint16_t vrf,
		     uint16_t mtu)
{
	struct vlan *vlan = &network->vlans[config->id];

	*vlan = (struct vlan){.mac = vlan_gateway_mac(config),
			      .id = config->id,
			      .mtu = config->mtu ?: mtu,
			      .vrf = vrf};
	for (enum ip_family family = 0; family < IP_FAMILY_COUNT; family++) {
		if (!ip_is_set(config->gateways[family]))
			continue;
		vlan->tables[family] = &network->tables[vrf - 1][family];
		vlan->gateways[family] = config->gateways[family];
		vlan->subnets[family] = config->subnets[family];
	}
	if (vlan->tables[IP_V6])
		vlan->link_local = link_local_of(vlan->mac);
}

/* While a table has no array, this only counts. */
static void add_route(struct route_table *table, struct route route)
{
	if (table->routes)
		table->routes[table->route_count] = route;
	table->route_count++;
}

static void add_subnet(struct route_table *table, const struct vlan *vlan, enum ip_family family)
{
	struct ip_prefix subnet = vlan->subnets[family];
	struct ip_prefix gateway = {vlan->gateways[family], ip_family_bits(family)};

	add_route(table, (struct route){gateway, ROUTE_LOCAL, vlan->id, 0, {{0}}});
	add_route(table, (struct route){subnet, ROUTE_CONNECTED, vlan->id, 0, {{0}}});
	if (family == IP_V4 && subnet.bits < 31) {
		struct ip_prefix all = {ip_add(subnet.address, UINT32_MAX >> subnet.bits), 32};

		add_route(table, (struct route){all, ROUTE_BROADCAST, vlan->id, 0, {{0}}});
	}
}

static void add_routes(struct network *network, const struct network_config *config,
		       const char **vrfs)
{
	for (enum ip_family family = 0; family < IP_FAMILY_COUNT; family++) {
		for (uint32_t i = 0; i < network->vrf_count; i++)
			for (unsigned k = 0; k < ARRAY_SIZE(*martians) && martians[family][k].bits;
			     k++)
				add_route(&network->tables[i][family],
					  (struct route){.to = martians[family][k],
							 .kind = ROUTE_MARTIAN});
		for (uint32_t i = 0; i < config->vlan_count; i++) {
			const struct vlan *vlan = &network->vlans[config->vlans[i].id];

			if (vlan->tables[family])
				add_subnet(&network->tables[vlan->vrf - 1][family], vlan, family);
		}
	}
	for (uint32_t i = 0; i < config->route_count; i++) {
		const struct route_config *route = &config->routes[i];
		uint16_t vrf = find_vrf(network, vrfs, route->vrf);
		enum route_kind kind = ip_is_set(route->via) ? ROUTE_STATIC : ROUTE_BLACKHOLE;

		if (vrf)
			add_route(&network->tables[vrf - 1][ip_family_of(route->to.address)],
				  (struct route){route->to, kind, route->vlan, 1, route->via});
	}
}

static int compare_routes(const void *a, const void *b)
{
	const struct route *left = a, *right = b;

	return (int)left->kind - (int)right->kind ?: ip_prefix_compare(left->to, right->to)
		       ?: memcmp(&left->via, &right->via, sizeof(left->via))
		       ?: left->vlan - right->vlan;
}

/* The route after the last is what no prefix matches. */
static bool index_table(struct route_table *table, enum ip_family family)
{
	struct lpm_prefix *prefixes = calloc(table->route_count, sizeof(*prefixes));
	struct route *routes = table->routes;

	if (!prefixes)
		return false;
	qsort(routes, table->route_count, sizeof(*routes), compare_routes);
	routes[table->route_count].kind = ROUTE_NONE;
	for (uint32_t i = table->route_count; i-- > 0;) {
		prefixes[i] = (struct lpm_prefix){routes[i].to, i};
		if (routes[i].kind == ROUTE_STATIC && routes[i + 1].kind == ROUTE_STATIC &&
		    ip_prefix_compare(routes[i].to, routes[i + 1].to) == 0)
			routes[i].way_count += routes[i + 1].way_count;
	}

	bool built =
		lpm_build(&table->lpm, family, prefixes, table->route_count, table->route_count);

	free(prefixes);
	return built;
}

static bool allocate_table(struct route_table *table, enum ip_family family UNUSED)
{
	table->routes = calloc(table->route_count + 1, sizeof(*table->routes));
	table->route_count = 0;
	return table->routes;
}

static bool free_table(struct route_table *table, enum ip_family family UNUSED)
{
	lpm_free(&table->lpm);
	free(table->routes);
	return true;
}

static bool each_table(struct network *network,
		       bool (*visit)(struct route_table *table, enum ip_family family))
{
	for (uint32_t i = 0; network->tables && i < network->vrf_count; i++)
		if (!visit(&network->tables[i][IP_V4], IP_V4) ||
		    !visit(&network->tables[i][IP_V6], IP_V6))
			return false;
	return true;
}

static bool build_tables(struct network *network, const struct network_config *config)
{
	const char *vrfs[VLAN_IDS];

	network->vrf_count = list_vrfs(config, vrfs);
	network->tables = calloc(network->vrf_count + 1, sizeof(*network->tables));
	if (!network->tables)
		return false;
	for (uint32_t i = 0; i < config->vlan_count; i++) {
		const struct vlan_config *vlan = &config->vlans[i];

		if (is_routed(vlan))
			add_vlan(network, vlan, find_vrf(network, vrfs, vlan->vrf), config->mtu);
	}
	add_routes(network, config, vrfs);
	if (!each_table(network, allocate_table))
		return false;
	add_routes(network, config, vrfs);
	return each_table(network, index_table);
}

static int compare_ports(const void *a, const void *b)
{
	const struct network_port *left = a, *right = b;

	return (int)left->node - (int)right->node ?: strcmp(left->name, right->name);
}

static bool copy_ports(struct network *network, const struct network_config *config)
{
	network->ports = calloc(config->port_count + 1, sizeof(*network->ports));
	if (!network->ports)
		return false;
	for (uint32_t i = 0; i < config->port_count; i++) {
		network->ports[i].node = config->ports[i].node;
		network->ports[i].vlans = *config->ports[i].vlans;
		name_copy(network->ports[i].name, config->ports[i].name);
	}
	network->port_count = config->port_count;
	qsort(network->ports, network->port_count, sizeof(*network->ports), compare_ports);
	return true;
}

/* A neighbour starts with its address. */
static int compare_addresses(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct ip_address));
}

static bool copy_neighbours(struct network *network, const struct network_config *config)
{
	network->neighbours = calloc(config->neighbour_count + 1, sizeof(*network->neighbours));
	if (!network->neighbours)
		return false;
	for (uint32_t i = 0; i < config->neighbour_count; i++)
		network->neighbours[i] = config->neighbours[i];
	network->neighbour_count = config->neighbour_count;
	qsort(network->neighbours, network->neighbour_count, sizeof(*network->neighbours),
	      compare_addresses);
	return true;
}

struct network *network_create(const struct network_config *config)
{
	size_t vlan_bytes = config->vlan_count ? VLAN_IDS * sizeof(struct vlan) : 0;
	struct network *network = calloc(1, sizeof(*network) + vlan_bytes);

	if (!network || !config->vlan_count)
		return network;
	network->has_vlans = true;
	if (build_tables(network, config) && copy_ports(network, config) &&
	    copy_neighbours(network, config))
		return network;
	network_destroy(network);
	return NULL;
}

void network_destroy(struct network *network)
{
	if (!network)
		return;
	each_table(network, free_table);
	free(network->tables);
	free(network->ports);
	free(network->neighbours);
	free(network);
}

const struct port_vlans *network_port_vlans(const struct network *network, uint32_t node,
					    const char *name)
{
	static const struct port_vlans in_vlan_0;
	struct network_port key = {.node = node};
	const struct network_port *port;

	name_copy(key.name, name);
	port = bsearch(&key, network->ports, network->port_count, sizeof(key), compare_ports);
	return port ? &port->vlans : &in_vlan_0;
}

const struct neighbour_config *network_find_neighbour(const struct network *network,
						      struct ip_address address)
{
	return bsearch(&address, network->neighbours, network->neighbour_count,
		       sizeof(*network->neighbours), compare_addresses);
}

bool vlan_has_neighbour(const struct vlan *vlan, struct ip_address address)
{
	static const struct ip_prefix link = {{{0xfe, 0x80}}, 64};
	enum ip_family family = ip_family_of(address);

	return vlan->tables[family] && !vlan_is_gateway(vlan, address) &&
	       (ip_prefix_has_host(vlan->subnets[family], address) ||
		ip_prefix_contains(link, address));
}
