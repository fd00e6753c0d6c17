/* VLANs, the addresses of hosts, routes and neighbours in a file. */
#include "common.h"

#define VLANS \
	"vlans:\n" \
	"  - {id: 10, subnet: 10.1.0.0/24, gateway: 10.1.0.254, gateway6: 'fd00:1::1/64'}\n" \
	"  - {id: 20, gateway: 10.2.0.2/24, vrf: red, mtu: 1500}\n" \
	"  - {id: 30, subnet: 10.3.0.0/30}\n"

static void assert_address(struct ip_address address, const char *text)
{
	assert_string_equal(ip_text(address).text, text);
}

static void test_hosts_take_the_next_address_of_their_vlan(void **state UNUSED)
{
	static const char *const expected[] = {"10.1.0.1", "10.1.0.2",  "10.2.0.1",   "10.2.0.3",
					       "10.3.0.2", "10.1.0.77", "198.18.0.7", "198.18.0.8"};
	struct topology *t = must_load(
		file_of(VLANS
			"  - 40\n"
			"hosts:\n"
			"  - {name: 'a[1-2]', vlan: 10}\n"
			"  - {name: 'b[1-2]', vlan: 20, vlans: [10, 30]}\n"
			"  - {name: c, vlan: 30, address: 10.3.0.2/30}\n"
			"  - {name: d, vlan: 10, address: 10.1.0.77, address6: 'FD00:1::77'}\n"
			"  - {name: e, vlan: 40}\n"
			"  - f\n"),
		NULL);

	for (size_t rank = 0; rank < ARRAY_SIZE(expected); rank++)
		assert_string_equal(ipv4_text(t->nodes[1 + rank].ip).text, expected[rank]);
	assert_string_equal(ipv4_text(t->nodes[0].ip).text, "198.19.255.254");
	assert_address(t->nodes[1].ip6, "fd00:1::2");
	assert_address(t->nodes[6].ip6, "fd00:1::77");
	assert_false(ip_is_set(t->nodes[3].ip6));
	assert_true(port_vlans_has_tagged(&t->nodes[4].vlans, 30) &&
		    t->nodes[4].vlans.untagged == 20);
	assert_string_equal(ip_prefix_text(t->vlans[1].subnets[IP_V4]).text, "10.2.0.0/24");
	assert_reads_back(t);
}

static void test_faults_of_vlans(void **state UNUSED)
{
	assert_all_refused((const char *const[]){
		"hosts: 1\nvlans: [4095]",
		":2: id: ",
		"hosts: 1\nvlans: [{subnet: 10.1.0.0/24}]",
		":2: this VLAN has no \"id\"",
		"hosts: 1\nvlans:\n- 7\n- 7",
		":4: vlan 7 is given twice",
		"hosts: 1\nvlans:\n- id: 7\n  subnet: 10.1.0.1/24",
		":4: subnet: \"10.1.0.1/24\" has bits set beyond its prefix length",
		"hosts: 1\nvlans: [{id: 7, subnet: 10.1.0.0}]",
		"too small for a subnet",
		"hosts: 1\nvlans: [{id: 7, subnet: 224.0.0.0/24}]",
		"is reserved",
		"hosts: 1\nvlans: [{id: 7, subnet: 'fd00::/64'}]",
		"is IPv6; write it under subnet6",
		"hosts: 1\nvlans: [{id: 7, gateway: 10.1.0.1}]",
		"add one as in \"subnet: 10.1.0.0/24\"",
		"hosts: 1\nvlans:\n- id: 7\n  subnet: 10.1.0.0/24\n  gateway: 10.2.0.1",
		":5: gateway 10.2.0.1: it is outside 10.1.0.0/24, the subnet of VLAN 7",
		"hosts: 1\nvlans: [{id: 7, gateway: 10.1.0.255/24}]",
		"the broadcast address",
		"hosts: 1\nvlans: [{id: 7, gateway: 10.1.0.0/24}]",
		"the network address",
		"hosts: 1\nvlans: [{id: 7, vrf: red}]",
		"a VLAN with no gateway is not routed",
		"hosts: 1\nvlans: [{id: 7, subnet6: 'fd00::/64', mtu: 1000}]",
		"mtu: ",
		"hosts: 1\nmtu: 1500\nvlans: [{id: 7, mtu: 9000}]",
		"above the fabric's 1500",
		VLANS "  - {id: 40, subnet: 10.0.0.0/8}\nhosts: 1",
		":5: vlan 40: its subnet 10.0.0.0/8 overlaps 10.1.0.0/24 of VLAN 10",
		VLANS "  - {id: 40, subnet6: 'fd00:1::100/120'}\nhosts: 1",
		"overlaps fd00:1::/64",
		NULL});
}

static void test_faults_of_hosts_and_ports(void **state UNUSED)
{
	assert_all_refused((const char *const[]){
		"hosts: [{vlan: 10}]",
		":1: host h1: there is no VLAN 10; add {id: 10} under vlans",
		VLANS "hosts: [{vlan: 10, address: 10.2.0.1}]",
		":5: address 10.2.0.1 of h1: it is outside",
		VLANS "hosts: [{vlan: 10, address: 10.1.0.254}]",
		"it is the gateway of VLAN 10",
		VLANS "hosts: [{vlan: 10, address: 10.1.0.1/16}]",
		"its /16 is not the /24",
		VLANS "hosts: [{address: 10.1.0.1}]",
		"give the host \"vlan: 10\"",
		VLANS "hosts: [{vlans: [10]}]",
		"has only tagged VLANs",
		VLANS "hosts: [{name: 'h[1-3]', vlan: 30}]",
		"10.3.0.3 of h3: it is the broadcast",
		VLANS "hosts: [{vlan: 20, address6: 'fd00::1'}]",
		"in no VLAN with a subnet6",
		VLANS "hosts: [{vlan: 10, address: 'fd00:1::5'}]",
		"write IPv6 under address6",
		VLANS "hosts:\n- {vlan: 10}\n- {vlan: 10, address6: 'fd00:1::2'}",
		":7: address fd00:1::2 of h2: h1 has it too",
		VLANS "switches: [{address: 10.1.0.254}]",
		"it is the gateway of VLAN 10",
		VLANS "switches: [{ports: [{spec: 'tap:a', vlans: 10-12}]}]",
		"there is no VLAN 11",
		VLANS "hosts: [{vlan: 10}]\ngroups: [{address: 239.1.1.1, members: [h1]}]",
		":6: h1 is in VLAN 10; add \"vlan: 10\"",
		NULL});
}

static void test_routes_are_sorted_and_find_their_vlan(void **state UNUSED)
{
	struct topology *t = must_load(
		file_of(VLANS
			"hosts: 1\n"
			"routes:\n"
			"  - {to: default, via: 10.2.0.9, vrf: red}\n"
			"  - {to: default, via: 'fe80::9', vlan: 10}\n"
			"  - {to: 10.9.0.0/255.255.0.0, via: [10.1.0.9, 10.1.0.8], vrf: default}\n"
			"  - {to: 10.8.0.1, via: blackhole}\n"
			"neighbours: [{address: 10.1.0.9, mac: '02:00:00:00:00:09'}]\n"),
		NULL);
	static const struct {
		const char *vrf, *to, *via;
		uint16_t vlan;
	} expected[] = {
		{"", "10.8.0.1/32", "::", 0},         {"", "10.9.0.0/16", "10.1.0.8", 10},
		{"", "10.9.0.0/16", "10.1.0.9", 10},  {"", "::/0", "fe80::9", 10},
		{"red", "0.0.0.0/0", "10.2.0.9", 20},
	};

	assert_int_equal(t->route_count, ARRAY_SIZE(expected));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		assert_string_equal(t->routes[i].vrf, expected[i].vrf);
		assert_string_equal(ip_prefix_text(t->routes[i].to).text, expected[i].to);
		assert_address(t->routes[i].via, expected[i].via);
		assert_int_equal(t->routes[i].vlan, expected[i].vlan);
	}
	assert_int_equal(t->neighbours[0].mac.bytes[5], 9);
	assert_reads_back(t);
}

#define ROUTE(text) VLANS "hosts: 1\nroutes:\n- " text

static void test_faults_of_routes(void **state UNUSED)
{
	assert_all_refused((const char *const[]){
		ROUTE("{to: 10.9.0.0/16}"),
		":7: this route has no \"via\"",
		ROUTE("{to: 10.9.0.0/16, via: 10.7.0.1}"),
		":7: route 10.9.0.0/16: next hop 10.7.0.1: it is unreachable, since no VLAN's "
		"subnet",
		ROUTE("{to: 10.9.0.0/16, via: 10.3.0.1}"),
		"VLAN 30 has no gateway",
		ROUTE("{to: 10.9.0.0/16, via: 10.2.0.1}"),
		"give the route \"vrf: red\"",
		ROUTE("{to: 10.9.0.0/16, via: 10.1.0.254}"),
		"it is the gateway",
		ROUTE("{to: 10.9.0.0/16, via: 'fd00:1::9'}"),
		"write a router's IPv4 address",
		ROUTE("{to: 10.9.0.0/16, via: [10.1.0.9, 10.1.0.9]}"),
		"10.1.0.9 is given twice",
		ROUTE("{to: 10.9.0.0/16, via: blackhole, vrf: green}"),
		"no VLAN in VRF green",
		ROUTE("{to: 10.1.0.0/24, via: 10.1.0.9}"),
		"that is the subnet of VLAN 10",
		ROUTE("{to: 10.9.0.0/16, via: 10.1.0.9, vlan: 20}"),
		"10.1.0.9 is in VLAN 10",
		ROUTE("{to: 239.0.0.0/8, via: 10.1.0.9}"),
		"is never routed",
		ROUTE("{to: '::/0', via: 'fe80::1'}"),
		"is link-local; say where",
		ROUTE("{to: default, via: 10.1.0.9}\n- {to: 0.0.0.0/0, via: 10.1.0.8}"),
		":8: route 0.0.0.0/0 is given twice",
		VLANS "hosts: 1\nneighbours: [{address: 10.3.0.1, mac: '2:0:0:0:0:1'}]",
		"no routed subnet has it",
		VLANS "hosts: 1\nneighbours: [{address: 10.1.0.1, mac: '1:0:0:0:0:1'}]",
		"use a unicast one",
		NULL});
}

static void test_limit_of_routes(void **state UNUSED)
{
	char *text;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	fputs(VLANS "hosts: 1\nx-hops: &hops [", out);
	for (unsigned hop = 1; hop <= 16; hop++)
		fprintf(out, "10.1.0.%u,", hop);
	fputs("]\nroutes:\n", out);
	for (unsigned i = 0; i < 65536 / 16; i++)
		fprintf(out, "- {to: 11.%u.%u.0/24, via: *hops}\n", i % 256, i / 256);
	fflush(out);

	struct topology *t = must_load(file_of(text), NULL);

	assert_int_equal(t->route_count, 65536);
	topology_free(t);
	fputs("- {to: 12.0.0.0/8, via: blackhole}\n", out);
	fclose(out);
	assert_refused(file_of(text), ":4104: too many routes; the limit is 65536");
	free(text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_hosts_take_the_next_address_of_their_vlan),
		cmocka_unit_test(test_faults_of_vlans),
		cmocka_unit_test(test_faults_of_hosts_and_ports),
		cmocka_unit_test(test_routes_are_sorted_and_find_their_vlan),
		cmocka_unit_test(test_faults_of_routes),
		cmocka_unit_test(test_limit_of_routes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
