/* Presets, options, and the calls that look things up and change ports. */
#include "control/topology/diff.h"
#include "control/topology/link.h"
#include "control/topology/load.h"
#include "control/topology/options.h"
#include "control/topology/port.h"
#include "tests/unit/topology/common.h"

static void star_has_the_documented_defaults(void **state UNUSED)
{
	struct topology *t = must_load("star:hosts=256", NULL);

	assert_true(t->mtu == 9000 && t->seed == 1);
	assert_true(t->node_count == 257 && t->link_count == 256 && t->port_count == 0);
	assert_string_equal(t->nodes[0].name, "s1");
	assert_string_equal(ipv4_text(t->nodes[0].ip).text, "198.19.255.254");
	assert_int_equal(t->nodes[0].ageing_ns, 300000000000);
	assert_int_equal(t->nodes[0].tree_buffers, 131072);
	assert_string_equal(ipv4_text(t->nodes[1].ip).text, "198.18.0.1");
	assert_string_equal(t->nodes[256].name, "h256");
	assert_string_equal(ipv4_text(t->nodes[256].ip).text, "198.18.1.0");
	for (uint32_t i = 0; i < t->link_count; i++) {
		assert_true(t->links[i].ends[0] == i + 1 && t->links[i].ends[1] == 0);
		assert_true(params_equal(&t->links[i].params, &(struct link_params){0}));
	}
	topology_free(t);
	assert_same(must_load("STAR:Hosts=3", NULL), must_load(file_of("hosts: 3"), NULL));
}

static void bad_presets(void **state UNUSED)
{
	assert_refused("star", "hosts is missing");
	assert_refused("star:8", "as in star:hosts=8");
	assert_refused("star:host=8", "\"host\" sets none");
	assert_refused("star:hosts=0", "from 1 to 1024");
	assert_refused("star:hosts=1025", "from 1 to 1024");
	assert_refused("star:hosts=2,hosts=2", "given twice");
	assert_refused("leaf-spine:leaves=4,hosts=8", "spines is missing");
	assert_refused("leaf-spine:leaves=1,spines=2,hosts=1023",
		       "leaf1 would have more than 1024");
	assert_refused("planes:planes=64,hosts=1024", "too many links; the limit is 32768");
	assert_refused("fat-tree:k=5", "write an even one");
	assert_refused("fat-tree:k=26", "from 1 to 24");
	assert_refused("nvl72:hosts=8", "\"hosts\" sets none of its parameters");
	assert_refused("torus:x=4", "y is missing");
	assert_refused("torus:x=16,y=16,z=16", "4096 chips, and the limit is 2048");
	assert_refused("torus:x=4,y=4,wrap=maybe", "wrap: ");
	assert_refused("stars:hosts=8", "No such file or directory; name a YAML file, or a preset");
}

static void options_override_the_source(void **state UNUSED)
{
	json_t *options = json_pack("{ss ss ss ss ss ss}", "rate", "1G", "jitter", "2us", "loss",
				    "1%", "duplicate", "2%", "mtu", "1500", "seed", "9");
	struct topology *t = must_load(
		file_of("{mtu: 4000, hosts: 2, links: [{ends: h2:s1, rate: 5M, delay: 3ns}]}"),
		options);

	assert_true(t->mtu == 1500 && t->seed == 9);
	assert_int_equal(t->links[0].params.rate_bps, 1000000000);
	assert_true(params_equal(&t->links[1].params,
				 &(struct link_params){1000000000, 3, 2000, 0.01, 0.02, 0, false}));
	topology_free(t);
	json_decref(options);
}

static void bad_options_are_named(void **state UNUSED)
{
	json_t *options = json_pack("{ss}", "loss", "5");
	struct error err;

	/* Even with no link to put it on. */
	assert_null(topology_load(file_of("switches: [s1]"), options, &err));
	assert_contains(err.text, "--loss: \"5\"");
	json_decref(options);
	for (const struct fabric_option *option = fabric_options; option->name; option++) {
		assert_false(fabric_option_check(option->name, "-1", &err));
		assert_contains(err.text, option->name);
		assert_contains(err.text, "\"-1\"");
	}
	assert_false(fabric_option_check("up", "no", &err));
	assert_false(fabric_option_check("mtu", "1279", &err));
	assert_false(fabric_option_check("rate", "999bps", &err));
	assert_false(fabric_option_check("delay", "11s", &err));
	assert_true(fabric_option_check("mtu", "9216", &err));
}

static void a_refused_setting_changes_nothing(void **state UNUSED)
{
	struct link_params params = {.rate_bps = 5000};
	struct error err;

	assert_false(link_params_set(&params, "rate", "101T", &err));
	assert_false(link_params_set(&params, "speed", "1G", &err));
	assert_true(link_params_set(&params, "up", "off", &err));
	assert_true(params_equal(&params, &(struct link_params){.rate_bps = 5000, .down = true}));
}

static void links_are_found_from_either_end(void **state UNUSED)
{
	struct topology *t = must_load("star:hosts=8", NULL);
	uint32_t forward = 0, backward = 0;
	struct error err;

	assert_true(topology_find_link(t, "h3:s1", &forward, &err));
	assert_true(topology_find_link(t, "s1:h3", &backward, &err));
	assert_true(forward == 2 && backward == 2);
	assert_false(topology_find_link(t, "h1:h2", &forward, &err));
	assert_false(topology_find_link(t, "h1", &forward, &err));
	assert_false(topology_find_link(t, "h9:s1", &forward, &err));
	assert_contains(err.text, "named \"h9\"; the topology has s1, h1, h2, h3, ...");
	topology_free(t);
}

static void add(struct topology *t, const char *name, const char *spec)
{
	json_t *value = json_pack("{ss}", "spec", spec);
	struct topology_port port;
	struct error err;
	char key[2 * NAME_SIZE];

	if (!topology_port_parse(t, 0, name, spec, &port, &err))
		fail_here("%s", err.text);
	snprintf(key, sizeof(key), "port s1 %s", port.name);
	assert_true(topology_patch(t, key, value, &err));
	json_decref(value);
}

static void ports_come_and_go(void **state UNUSED)
{
	struct topology *t = must_load("star:hosts=1", NULL);

	assert_int_equal(chdir("/"), 0);
	add(t, "Left", "IFACE:Eth0");
	add(t, NULL, "dpdk:0000:03:00.0,rxq=1");
	add(t, NULL, "vhost:run/vm.sock");
	assert_string_equal(t->ports[0].spec, "iface:Eth0");
	assert_string_equal(t->ports[1].name, "0000_03_00.0");
	assert_null(topology_find_port(t, 0, "left"));
	topology_remove_port(t, topology_find_port(t, 0, "Left"));
	assert_int_equal(t->port_count, 2);
	assert_ptr_equal(topology_find_port(t, 0, "vm.sock"), &t->ports[1]);
	assert_string_equal(topology_port_target(&t->ports[1]), "/run/vm.sock");
	add(t, "Left", "tap:Eth0");
	topology_free(t);
}

static void bad_ports(void **state UNUSED)
{
	static const char *const cases[][3] = {
		{"a", "eth1", "write vhost:PATH"},
		{"a", "tap:", "write vhost:PATH"},
		{"a", "tap:sixteen-letters!", "not an interface's name"},
		{"a", "iface:eth1,qpairs=9", "not an interface's name"},
		{"a", "vhost:/a\nb", "not printable"},
		{"a", "vhost:/caf\xe9", "not printable"},
		{"a", "vhost:/a\u2028b", "not printable"},
		{"a", "vhost:~/a", "only a shell"},
		{"a", "dpdk:,x", "names no device"},
		{"a", "tap:eth0", "port left already uses iface:eth0"},
		{"a", "dpdk:net_null0,size=64", "already uses"},
		{"left", "tap:a", "already exists"},
		{"h1", "tap:a", "the link to that host"},
		{"<script>", "tap:a", "port name"},
	};
	struct topology *t = must_load("star:hosts=1", NULL);
	struct topology_port port;
	struct error err;
	char spec[300];

	add(t, "left", "iface:eth0");
	add(t, NULL, "dpdk:net_null0");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_false(topology_port_parse(t, 0, cases[i][0], cases[i][1], &port, &err));
		assert_contains(err.text, cases[i][2]);
	}
	assert_false(topology_port_parse(t, 1, "a", "tap:a", &port, &err));
	assert_contains(err.text, "h1 is a host");
	for (int length = 107; length < 280; length++) {
		snprintf(spec, sizeof(spec), "vhost:/%0*d", length - 1, 0);
		assert_int_equal(topology_port_parse(t, 0, "a", spec, &port, &err), length == 107);
	}
	topology_free(t);
}

static void links_count_towards_the_limit_on_ports(void **state UNUSED)
{
	struct topology *t = must_load("star:hosts=24", NULL);
	struct topology_port port;
	struct error err;

	for (int i = 0; i < 1000; i++) {
		char spec[32];

		snprintf(spec, sizeof(spec), "tap:t%d", i);
		add(t, NULL, spec);
	}
	assert_false(topology_port_parse(t, 0, NULL, "tap:more", &port, &err));
	assert_contains(err.text, "at most 1024 ports");
	topology_free(t);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(star_has_the_documented_defaults),
		cmocka_unit_test(bad_presets),
		cmocka_unit_test(options_override_the_source),
		cmocka_unit_test(bad_options_are_named),
		cmocka_unit_test(a_refused_setting_changes_nothing),
		cmocka_unit_test(links_are_found_from_either_end),
		cmocka_unit_test(ports_come_and_go),
		cmocka_unit_test(bad_ports),
		cmocka_unit_test(links_count_towards_the_limit_on_ports),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
