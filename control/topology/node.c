#include "control/topology/node.h"

#include <stdlib.h>

#include "base/units.h"
#include "control/topology/rtt.h"
#include "control/topology/vlan.h"

#define AGEING_MIN_NS NS_PER_MS
#define AGEING_MAX_NS (1000000 * NS_PER_S) /* IEEE 802.1Q's */

void host_set_default_addresses(const struct topology *topology, uint32_t subnet, uint32_t rank,
				uint32_t index, struct topology_node *host)
{
	const struct vlan_config *vlan = topology_find_vlan(topology, host->vlans.untagged);

	host->prefix_bits = 0;
	host->ip = vlan_has_subnet(vlan, IP_V4) ? ip_to_ipv4(vlan_host_address(vlan, IP_V4, index))
						: subnet + 1 + rank;
	host->ip6 = vlan_has_subnet(vlan, IP_V6) ? vlan_host_address(vlan, IP_V6, index)
						 : (struct ip_address){0};
}

static bool parse_addresses(struct fields *fields, struct topology_node *node)
{
	const char *four = fields_text(fields, "address"), *six = fields_text(fields, "address6");

	if (four && strchr(four, ':') && node->kind == NODE_HOST)
		return fields_fail(fields, "address",
				   "\"%s\" is not an IPv4 address; write IPv6 under address6",
				   text_quote(four).text);
	if (four && !ipv4_parse_with_prefix(four, &node->ip, &node->prefix_bits, fields->err))
		return fields_blame(fields, "address");
	if (six && !ip_parse(six, &node->ip6, &(uint8_t){0}, fields->err))
		return fields_blame(fields, "address6");
	return !six || (ip_family_of(node->ip6) == IP_V6 && ip_is_unicast(node->ip6)) ||
	       fields_fail(fields, "address6", "%s is not a global IPv6 address such as fd00:1::1",
			   ip_text(node->ip6).text);
}

static bool parse_buffers(struct fields *fields, const char *key, uint32_t min, uint32_t *buffers)
{
	uint64_t count = *buffers;

	if (!fields_count(fields, key, min, TREE_BUFFERS_MAX, &count))
		return false;
	*buffers = count;
	return true;
}

bool node_parse(struct fields *fields, struct topology_node *node)
{
	const char *ageing = fields_text(fields, "ageing");

	if (ageing && !units_parse_duration_between(ageing, AGEING_MIN_NS, AGEING_MAX_NS,
						    &node->ageing_ns, fields->err))
		return fields_blame(fields, "ageing");
	return parse_buffers(fields, "tree_buffers", 0, &node->tree_buffers) &&
	       parse_buffers(fields, "tree_quota", 1, &node->tree_quota) &&
	       port_vlans_parse(fields, &node->vlans) && parse_addresses(fields, node);
}

json_t *node_to_json(const struct topology *topology, uint32_t index)
{
	const struct topology_node *node = &topology->nodes[index];
	json_t *address = node->prefix_bits ? json_sprintf("%s/%u", ipv4_text(node->ip).text,
							   node->prefix_bits)
					    : json_string(ipv4_text(node->ip).text);

	if (node->kind == NODE_HOST)
		return value_merge(
			port_vlans_to_json(&node->vlans),
			json_pack("{so ss*}", "address", address, "address6",
				  ip_is_set(node->ip6) ? ip_text(node->ip6).text : NULL));
	return json_pack("{ss* so ss si so*}", "daemon",
			 topology->daemon_count ? topology_daemon_of(topology, index)->name : NULL,
			 "address", address, "ageing", units_duration(node->ageing_ns).text,
			 "tree_buffers", (int)node->tree_buffers, "tree_quota",
			 node->tree_quota == UINT32_MAX ? NULL : json_integer(node->tree_quota));
}

/* For a switch, or a host whose VLAN has no IPv4 subnet. */
static bool check_in_fabric_subnet(const struct topology *topology, uint32_t subnet,
				   const struct topology_node *node, struct error *err)
{
	const struct vlan_config *vlan = topology_vlan_of(topology, ip_from_ipv4(node->ip));
	uint32_t local = node->ip & ~TOPOLOGY_SUBNET_MASK;

	if (vlan && node->kind == NODE_HOST)
		return error_set(
			err,
			"it is in %s, the subnet of VLAN %u; give the host \"vlan: %u\", or "
			"another address",
			ip_prefix_text(vlan->subnets[IP_V4]).text, vlan->id, vlan->id);
	if ((node->ip & TOPOLOGY_SUBNET_MASK) != subnet)
		return error_set(err, "%s one subnet; use an address in %s/%d",
				 topology->vlan_count
					 ? "the switches and the hosts outside VLANs' subnets share"
					 : "a fabric is",
				 ipv4_text(subnet).text, TOPOLOGY_SUBNET_BITS);
	if (node->kind == NODE_SWITCH)
		return !vlan || vlan_check_address(vlan, ip_from_ipv4(node->ip), err);
	if (local == 0 || local == ~TOPOLOGY_SUBNET_MASK)
		return error_set(err, "it is the first or last of its /%d; use one between them",
				 TOPOLOGY_SUBNET_BITS);
	return !node->prefix_bits || node->prefix_bits >= 31 || ~node->ip << node->prefix_bits ||
	       error_set(err,
			 "it is the broadcast address of its /%d; use another, or a shorter prefix",
			 node->prefix_bits);
}

static bool check_ipv4(const struct topology *topology, uint32_t subnet,
		       const struct topology_node *node, struct error *err)
{
	const struct vlan_config *vlan = topology_find_vlan(topology, node->vlans.untagged);

	if (!ip_is_unicast(ip_from_ipv4(node->ip)))
		return error_set(err, "it is reserved; use a unicast address such as 198.18.0.1");
	if (!vlan_has_subnet(vlan, IP_V4))
		return check_in_fabric_subnet(topology, subnet, node, err);
	return vlan_check_address(vlan, ip_from_ipv4(node->ip), err) &&
	       (!node->prefix_bits || node->prefix_bits == vlan->subnets[IP_V4].bits ||
		error_set(err, "its /%u is not the /%u of VLAN %u; leave it out", node->prefix_bits,
			  vlan->subnets[IP_V4].bits, vlan->id));
}

static bool check_ipv6(const struct topology *topology, const struct topology_node *node,
		       struct error *err)
{
	const struct vlan_config *vlan = topology_find_vlan(topology, node->vlans.untagged);

	if (!vlan_has_subnet(vlan, IP_V6))
		return error_set(err, "the host is in no VLAN with a subnet6; put it in one");
	return vlan_check_address(vlan, node->ip6, err);
}

bool node_check(const struct topology *topology, uint32_t subnet, const struct topology_node *node,
		struct error *err)
{
	if (!port_vlans_check(topology, &node->vlans, err))
		return error_wrap(err, "host %s", node->name);
	if (node->vlans.is_trunk && !node->vlans.untagged)
		return error_set(
			err,
			"host %s has only tagged VLANs; name the one that its address is in, "
			"as in \"vlan: 10\"",
			node->name);
	if (!check_ipv4(topology, subnet, node, err))
		return error_wrap(err, "address %s of %s", ipv4_text(node->ip).text, node->name);
	return !ip_is_set(node->ip6) || check_ipv6(topology, node, err) ||
	       error_wrap(err, "address %s of %s", ip_text(node->ip6).text, node->name);
}

struct holder {
	struct ip_address address;
	uint32_t node;
};

static int compare_holders(const void *a, const void *b)
{
	const struct holder *left = a, *right = b;

	return memcmp(&left->address, &right->address, sizeof(left->address))
		       ?: (int)left->node - (int)right->node;
}

bool nodes_check_distinct(const struct topology *topology, uint32_t *faulty_node, struct error *err)
{
	struct holder *holders = calloc(2 * (size_t)topology->node_count + 1, sizeof(*holders));
	uint32_t count = 0, at = 1;

	*faulty_node = 0;
	if (!holders)
		return error_set(err, "topology: %m");
	for (uint32_t i = 0; i < topology->node_count; i++) {
		holders[count++] = (struct holder){ip_from_ipv4(topology->nodes[i].ip), i};
		if (ip_is_set(topology->nodes[i].ip6))
			holders[count++] = (struct holder){topology->nodes[i].ip6, i};
	}
	qsort(holders, count, sizeof(*holders), compare_holders);
	while (at < count && !ip_equal(holders[at - 1].address, holders[at].address))
		at++;
	if (at < count) {
		*faulty_node = holders[at].node;
		error_format(err, "address %s of %s: %s has it too; give one of them another",
			     ip_text(holders[at].address).text, topology->nodes[*faulty_node].name,
			     topology->nodes[holders[at - 1].node].name);
	}
	free(holders);
	return at >= count;
}

/* A tree's lanes last for a few RTTs, and each has a buffer for every link that it uses. */
bool topology_default_tree_buffers(const struct topology *topology, uint32_t *buffers)
{
	double frames[TOPOLOGY_SWITCHES_MAX] = {0};
	uint32_t least = MAX(512 * (topology->node_count - topology->switch_count), 32768);
	uint64_t rtt_ns;

	if (!topology_rtt_ns(topology, &rtt_ns))
		return false;
	for (const struct topology_link *link = topology->links;
	     link < topology->links + topology->link_count; link++)
		for (unsigned end = 0; end < 2; end++)
			if (link->ends[end] < topology->switch_count)
				frames[link->ends[end]] +=
					link_frames_in(&link->params, topology->mtu, 4 * rtt_ns);
	for (uint32_t i = 0; i < topology->switch_count; i++)
		buffers[i] = (uint32_t)MIN(MAX(frames[i], least), TREE_BUFFERS_MAX);
	return true;
}
