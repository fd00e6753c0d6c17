#include "control/topology/group.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

static const uint8_t ipv4_mapped[12] = {[10] = 0xff, 0xff};

/* The MAC addresses are those of RFC 1112, section 6.4, and RFC 2464, section 7. */
static bool address_parse(const char *text, struct topology_member *member)
{
	uint8_t *ip = member->address;
	const char *prefix = strchrnul(text, '/');
	char alone[INET6_ADDRSTRLEN + 1];
	struct error ignored;

	/* Accept 239.1.1.1/32, as a route would write it. */
	if (strcmp(prefix, strchr(text, ':') ? "/128" : "/32") == 0) {
		snprintf(alone, sizeof(alone), "%.*s", (int)(prefix - text), text);
		text = alone;
	}
	if (inet_pton(AF_INET, text, ip + sizeof(ipv4_mapped)) == 1) {
		memcpy(ip, ipv4_mapped, sizeof(ipv4_mapped));
		member->group = (struct mac){{0x01, 0x00, 0x5e, ip[13] & 0x7f, ip[14], ip[15]}};
		return ip[12] >> 4 == 0xe;
	}
	if (inet_pton(AF_INET6, text, ip) == 1) {
		member->group = (struct mac){{0x33, 0x33, ip[12], ip[13], ip[14], ip[15]}};
		return ip[0] == 0xff;
	}
	return mac_parse(text, &member->group, &ignored) && mac_is_group(member->group);
}

/* RFC 4541, sections 2.1.2 and 3. */
static bool is_always_flooded(const struct topology_member *member)
{
	static const uint8_t local_ipv4[15] = {[10] = 0xff, 0xff, 224, 0, 0};
	static const uint8_t all_nodes[16] = {0xff, 0x02, [15] = 1};

	return memcmp(member->address, local_ipv4, sizeof(local_ipv4)) == 0 ||
	       memcmp(member->address, all_nodes, sizeof(all_nodes)) == 0 ||
	       mac_equal(member->group, (struct mac){{0x01, 0x80, 0xc2}}) || /* BPDUs */
	       mac_equal(member->group, (struct mac){{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}});
}

bool topology_group_parse(const char *address, uint16_t vlan, struct topology_member *member,
			  struct error *err)
{
	static const uint8_t link_local[5] = {0x01, 0x80, 0xc2, 0x00, 0x00};

	*member = (struct topology_member){.vlan = vlan};
	if (!address_parse(address, member))
		return error_set(err,
				 "\"%s\" is not a multicast group; write one as in 239.1.1.1, "
				 "ff05::1 or 01:00:5e:01:01:01",
				 text_quote(address).text);
	if (is_always_flooded(member))
		return error_set(err, "group %s always goes to every port; choose another",
				 topology_group_text(member).text);
	if (memcmp(member->group.bytes, link_local, sizeof(link_local)) == 0 &&
	    member->group.bytes[5] < 0x10)
		return error_set(err, "no bridge forwards group %s; choose another",
				 topology_group_text(member).text);
	return true;
}

struct group_text topology_group_text(const struct topology_member *member)
{
	const uint8_t *ip = member->address;
	struct group_text out;

	if (memcmp(ip, ipv4_mapped, sizeof(ipv4_mapped)) == 0)
		inet_ntop(AF_INET, ip + sizeof(ipv4_mapped), out.text, sizeof(out.text));
	else if (ip[0])
		inet_ntop(AF_INET6, ip, out.text, sizeof(out.text));
	else
		snprintf(out.text, sizeof(out.text), "%s", mac_text(member->group).text);
	return out;
}

bool topology_same_group(const struct topology_member *a, const struct topology_member *b)
{
	return mac_equal(a->group, b->group) && a->vlan == b->vlan &&
	       memcmp(a->address, b->address, sizeof(a->address)) == 0;
}

static bool take_port(const struct topology *topology, uint32_t node, const char *name,
		      struct topology_member *member)
{
	for (uint32_t i = 0; i < topology->port_count; i++) {
		if (topology->ports[i].node == node && strcmp(topology->ports[i].name, name) == 0) {
			member->node = node;
			name_copy(member->port, name);
			return true;
		}
	}
	return false;
}

static bool member_parse(const struct topology *topology, const char *name,
			 struct topology_member *member, struct error *err)
{
	const char *slash = strchr(name, '/');
	char owner[NAME_SIZE + 1];

	member->port[0] = '\0';
	if (topology->switch_count == 1 && take_port(topology, 0, name, member))
		return true;
	snprintf(owner, sizeof(owner), "%.*s", (int)strcspn(name, "/"), name);
	if (!topology_find_node(topology, owner, &member->node, err))
		return false;
	if (slash)
		return take_port(topology, member->node, slash + 1, member) ||
		       error_set(err,
				 "%s has no such port on a device; name one that it has, or just a "
				 "host",
				 owner);
	return topology->nodes[member->node].kind == NODE_HOST ||
	       error_set(err, "it is a switch; name a host, or a port as in %s/eth1", owner);
}

bool topology_member_parse(const struct topology *topology, const char *name,
			   struct topology_member *member, struct error *err)
{
	return member_parse(topology, name, member, err) ||
	       error_wrap(err, "member \"%s\"", text_quote(name).text);
}

struct link_text topology_member_name(const struct topology *topology,
				      const struct topology_member *member)
{
	return topology_path(topology, member->node, member->port);
}

struct topology_member *topology_find_member(struct topology *topology,
					     const struct topology_member *member)
{
	for (uint32_t i = 0; i < topology->member_count; i++) {
		struct topology_member *other = &topology->members[i];

		if (other->node == member->node && topology_same_group(other, member) &&
		    strcmp(other->port, member->port) == 0)
			return other;
	}
	return NULL;
}

bool topology_add_member(struct topology *topology, const struct topology_member *member,
			 struct error *err)
{
	struct topology_member *members;

	if (topology_find_member(topology, member))
		return error_set(err, "%s is in group %s already; name it once",
				 topology_member_name(topology, member).text,
				 topology_group_text(member).text);
	if (topology->member_count == TOPOLOGY_MEMBERS_MAX)
		return error_set(
			err,
			"the static groups have %d members in all, which is the limit; remove some",
			TOPOLOGY_MEMBERS_MAX);
	members = reallocarray(topology->members, topology->member_count + 1, sizeof(*members));
	if (!members)
		return error_set(err, "group %s: %m", topology_group_text(member).text);
	topology->members = members;
	members[topology->member_count++] = *member;
	return true;
}

void topology_remove_member(struct topology *topology, struct topology_member *member)
{
	const struct topology_member *last = &topology->members[--topology->member_count];

	memmove(member, member + 1, (last - member) * sizeof(*member));
}
