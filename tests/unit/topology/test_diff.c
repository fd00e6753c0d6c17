/* The difference between two topologies, patches, and the short form of a file. */
#include "common.h"

#include "control/topology/diff.h"
#include "control/topology/fingerprint.h"
#include "control/topology/preset.h"
#include "random_file.h"

#define SEEDS 150

static struct topology *load_random(uint64_t wiring, uint64_t seed)
{
	char *text = random_file(wiring, seed);
	struct topology *topology = must_load(file_of(text), NULL);

	free(text);
	return topology;
}

static void test_random_files_read_back(void **state UNUSED)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++)
		assert_reads_back(load_random(seed, seed));
}

static void test_presets_read_back(void **state UNUSED)
{
	for (size_t i = 0; topology_preset_example(i); i++)
		assert_reads_back(must_load(topology_preset_example(i), NULL));
}

static void assert_short_form(const char *source, const char *expected)
{
	struct topology *topology = must_load(source, NULL);
	char *yaml = topology_to_yaml(topology);

	assert_string_equal(yaml, expected);
	free(yaml);
	topology_free(topology);
}

static void test_the_short_form_has_no_defaults(void **state UNUSED)
{
	assert_short_form("star:hosts=8", "hosts: 8\n");
	assert_short_form(
		file_of("hosts: 6\nswitches: ['n[1-2]', 'r[1-3]']\nlinks:\n"
			"- {ends: 'h[1-6]:n[1-2]', blocks: 2}\n- {ends: 'h[1-6]:r[1-3]', rails: "
			"3}"),
		"switches:\n- n[1-2]\n- r[1-3]\nhosts: 6\nlinks:\n- h[1-3]:n1\n- h[4-6]:n2\n"
		"- {ends: 'h[1-3]:r[1-3]', blocks: 3}\n- {ends: 'h[4-6]:r[1-3]', blocks: 3}\n");
	assert_short_form("leaf-spine:leaves=2,spines=3,hosts=8,links=2",
			  "switches:\n- leaf[1-2]\n- spine[1-3]\nhosts: 8\n"
			  "links:\n- h[1-4]:leaf1\n- h[5-8]:leaf2\n- leaf[1-2]:spine[1-3]/[1-2]\n");
	assert_short_form(
		file_of("hosts: 3\nlinks: [{ends: 'h[1-3]:s1', rate: 1G}, {ends: 'h2:s1', "
			"loss: 1%}]\nswitches: [{ports: ['tap:a']}]"),
		"link_defaults: {rate: 1G}\nswitches:\n- {name: s1, ports: ['tap:a']}\n"
		"hosts: 3\nlinks:\n- {ends: 'h2:s1', loss: 1%}\n");
}

static int compare_ports(const void *a, const void *b)
{
	return strcmp(((const struct topology_port *)a)->name,
		      ((const struct topology_port *)b)->name);
}

static void must_patch(struct topology *topology, const json_t *diff)
{
	struct error err;

	if (!topology_patch_all(topology, diff, &err) || !topology_check(topology, &err))
		fail_here("%s", err.text);
}

static void test_a_difference_patches_one_into_the_other(void **state UNUSED)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct topology *from = load_random(seed, seed), *to = load_random(seed, ~seed);
		json_t *diff = topology_diff(from, to), *left;

		must_patch(from, diff);
		left = topology_diff(from, to);
		assert_true(left && !json_object_size(left));
		/* A new port goes last. */
		if (from->port_count)
			qsort(from->ports, from->port_count, sizeof(*from->ports), compare_ports);
		assert_same(from, to);
		json_decref(left);
		json_decref(diff);
	}
}

static void assert_lines(const char *from_text, const char *to_text, const char *expected)
{
	struct topology *from = must_load(file_of(from_text), NULL);
	struct topology *to = must_load(file_of(to_text), NULL);
	json_t *diff = topology_diff(from, to), *change;
	char lines[1024] = "";
	const char *key;

	json_object_foreach(diff, key, change) {
		json_t *line = topology_change_text(key, change);

		snprintf(lines + strlen(lines), sizeof(lines) - strlen(lines), "%s\n",
			 json_string_value(line));
		json_decref(line);
	}
	assert_string_equal(lines, expected);
	must_patch(from, diff);
	json_decref(diff);
	topology_free(from);
	topology_free(to);
}

static void test_only_what_differs_is_listed(void **state UNUSED)
{
	assert_lines("switches: [{ports: ['tap:a', 'tap:b']}]",
		     "switches: [{ports: [{name: a, spec: 'tap:b'}, {name: b, spec: 'tap:a'}]}]",
		     "~ port s1 a: spec tap:a -> tap:b\n~ port s1 b: spec tap:b -> tap:a\n");
	assert_lines("switches: 3\nlinks: ['s1:s2', 's2:s3']",
		     "switches: 3\nlinks: ['s3:s2', {ends: 's2:s1', loss: 1%}]",
		     "~ link s1:s2 loss: 0% -> 1%\n");
	assert_lines("hosts: 1\nvlans: [5, {id: 1, gateway: 10.1.0.1/24}]",
		     "hosts: 1\nvlans: [{id: 1, gateway: 10.1.0.2/24, mtu: 1500}]\n"
		     "routes: [{to: default, via: 10.1.0.9}]",
		     "- vlan 5\n~ vlan 1: gateway 10.1.0.1 -> 10.1.0.2, mtu none -> 1500\n"
		     "+ route 0.0.0.0/0: via 10.1.0.9\n");
}

static void assert_fixed(const char *to_text, const char *part)
{
	struct topology *from = must_load(file_of("hosts: 2"), NULL);
	struct topology *to = must_load(file_of(to_text), NULL);
	json_t *diff = topology_diff(from, to);
	struct error err;

	assert_false(topology_patch_all(from, diff, &err));
	assert_contains(err.text, part);
	json_decref(diff);
	topology_free(from);
	topology_free(to);
}

static void test_what_cannot_change_is_named(void **state UNUSED)
{
	assert_fixed("hosts: 2\nmtu: 1500", "the mtu cannot change while the fabric runs");
	assert_fixed("hosts: 2\nseed: 2", "the seed cannot change");
	assert_fixed("hosts: 3", "host h3 cannot be added");
	assert_fixed("hosts: 1", "host h2 cannot be removed");
	assert_fixed("hosts: [h2, h1]", "the rank of host h2 cannot change");
	assert_fixed("hosts: 2\nswitches: [{address: 198.18.9.9}]", "the address of switch s1");
	assert_fixed("hosts: 2\nlinks: ['h1:s1/[1-2]']", "link h1:s1/2 cannot be added");
	assert_fixed("hosts: 2\ndaemons: [a]\nswitches: [{daemon: a}]",
		     "the daemons cannot change");
}

static void test_the_fingerprint_follows_all_but_devices(void **state UNUSED)
{
	static const char *const files[] = {
		"switches: [{ports: [{name: a, spec: 'tap:a'}]}]\nvlans: [7]",
		"switches: [{ports: [{name: a, spec: 'tap:other'}]}]\nvlans: [7]",
		"switches: [{ports: [{spec: 'tap:a', vlan: 7}]}]\nvlans: [7]",
		"switches: [{ports: ['tap:a']}]\nvlans: [8]",
		"switches: [{ports: ['tap:a'], qos: 'tc1:weight=2'}]\nvlans: [7]",
		"switches: [{ports: ['tap:a']}]\nvlans: [7]\nrules: [{name: r, port: a, drop: on}]",
	};
	json_t *prints[ARRAY_SIZE(files)];

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		struct topology *topology = must_load(file_of(files[i]), NULL);

		prints[i] = topology_fingerprint(topology);
		assert_int_equal(json_equal(prints[0], prints[i]), i < 2);
		topology_free(topology);
	}
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		json_decref(prints[i]);
}

static bool patch(struct topology *topology, const char *key, const char *value, struct error *err)
{
	json_t *json = value ? json_loads(value, JSON_DECODE_ANY, NULL) : NULL;
	bool done = topology_patch(topology, key, json, err) && topology_check(topology, err);

	json_decref(json);
	return done;
}

static void test_a_patch_takes_values_as_typed(void **state UNUSED)
{
	struct topology *t = must_load(file_of("hosts: 1\nvlans: [7]"), NULL);
	struct error err;

	assert_true(patch(t, "port s1 a", "{\"spec\": \"tap:a\", \"vlans\": \"7\", \"rate\": 1e9}",
			  &err));
	assert_true(patch(t, "address s1 2:0:0:0:0:1 7", "\"a\"", &err));
	assert_true(patch(t, "member 239.1.1.1 7 a", "true", &err));
	assert_true(
		patch(t, "rule r", "{\"port\": \"a\", \"nth\": \"0x10\", \"drop\": true}", &err));
	assert_true(t->ports[0].params.rate_bps == 1000000000 && t->rules[0].n == 16);

	json_t *item = topology_item(t, "address s1 0200.0000.0001 7");

	assert_string_equal(json_string_value(item), "a");
	json_decref(item);
	assert_true(patch(t, "port s1 a", NULL, &err));
	assert_int_equal(t->port_count + t->address_count + t->member_count + t->rule_count, 0);
	assert_false(patch(t, "rule r", NULL, &err));
	assert_contains(err.text, "there is no rule r");
	assert_false(patch(t, "vlan 8", "{\"subnte\": 1}", &err));
	assert_contains(err.text, "a VLAN has no key \"subnte\"");
	assert_true(patch(t, "host h1 vlan", "7", &err));
	assert_false(patch(t, "vlan 7", NULL, &err));
	assert_contains(err.text, "host h1: there is no VLAN 7");
	topology_free(t);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_random_files_read_back),
		cmocka_unit_test(test_presets_read_back),
		cmocka_unit_test(test_the_short_form_has_no_defaults),
		cmocka_unit_test(test_a_difference_patches_one_into_the_other),
		cmocka_unit_test(test_only_what_differs_is_listed),
		cmocka_unit_test(test_what_cannot_change_is_named),
		cmocka_unit_test(test_the_fingerprint_follows_all_but_devices),
		cmocka_unit_test(test_a_patch_takes_values_as_typed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
