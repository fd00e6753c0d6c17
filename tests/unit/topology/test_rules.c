/* Rules, classes, ports' faults, static addresses, reserved trees and the script in a file. */
#include "common.h"

#define FABRIC "hosts: 2\nswitches: [{name: s1, ports: ['tap:a', 'vhost:/run/vm']}]\n"
#define RULE(text) FABRIC "rules:\n- {name: r, " text "}"

static void assert_rule(const char *text, struct rule expected)
{
	struct topology *t = must_load(file_of(text), NULL);

	name_copy(expected.name, "r");
	assert_true(t->rule_count == 1 && rule_equal(t->rules, &expected));
	assert_reads_back(t);
}

static void test_rules(void **state UNUSED)
{
	assert_rule(RULE("link: 'h2:s1', from: s1, nth: 3, drop: yes, corrupt: no"),
		    (struct rule){.place = {0, "h2"},
				  .is_on_link = true,
				  .directions = 1 << RULE_OUT,
				  .selector = RULE_NTH,
				  .n = 3,
				  .burst = 1,
				  .action = RULE_DROP});
	assert_rule(RULE("link: 'h2:s1', share: 1%, burst: 4, delay: 1ms"),
		    (struct rule){.place = {2, "s1"},
				  .is_on_link = true,
				  .directions = RULE_BOTH_DIRECTIONS,
				  .selector = RULE_SHARE,
				  .share = 0.01,
				  .burst = 4,
				  .action = RULE_DELAY,
				  .delay_ns = 1000000});
	assert_rule(RULE("port: vm.2, direction: in, filter: \"udp\\n  or tcp\\n\", mirror: a"),
		    (struct rule){.place = {0, "vm.2"},
				  .directions = 1 << RULE_IN,
				  .filter = "udp   or tcp",
				  .burst = 1,
				  .action = RULE_MIRROR,
				  .mirror = {0, "a"}});
	assert_rule(RULE("host: h1, every: 10, mirror: 's1:h2'"),
		    (struct rule){.place = {1, ""},
				  .directions = 1 << RULE_OUT,
				  .selector = RULE_EVERY,
				  .n = 10,
				  .burst = 1,
				  .action = RULE_MIRROR,
				  .mirror = {2, ""}});
}

static void test_a_link_between_daemons_is_mirrored_where_the_mirror_is(void **state UNUSED)
{
	assert_rule("daemons: [a, {name: b, socket: /b}]\n"
		    "switches: [{name: s1, daemon: a}, {name: s2, daemon: b, ports: ['tap:m']}]\n"
		    "links: [{ends: 's1:s2', devices: 'iface:e'}]\n"
		    "rules: [{name: r, link: 's1:s2', from: s1, mirror: m}]",
		    (struct rule){.place = {1, "s1"},
				  .is_on_link = true,
				  .directions = 1 << RULE_IN,
				  .burst = 1,
				  .action = RULE_MIRROR,
				  .mirror = {1, "m"}});
}

static void test_faults_of_rules(void **state UNUSED)
{
	assert_all_refused((const char *const[]){
		RULE("drop: true"),
		":4: rule r has no place",
		RULE("port: a"),
		":4: rule r has no action",
		RULE("port: a, link: 'h1:s1', drop: true"),
		"port: the rule has link already",
		RULE("port: a, drop: true, delay: 1ms"),
		"delay: the rule has drop already",
		RULE("port: a, nth: 1, every: 2, drop: true"),
		"every: the rule has nth already",
		RULE("port: a, nth: 0, drop: true"),
		"nth: ",
		RULE("port: a, burst: 2, drop: true"),
		"burst: say when one starts",
		RULE("port: a, every: 2, burst: 3, drop: true"),
		"write at most 2",
		RULE("port: s1/b, drop: true"),
		"rule r: there is no port \"b\" on s1",
		RULE("port: a, from: h1, drop: true"),
		"from: that is for a link",
		RULE("link: 'h1:s1', from: h2, drop: true"),
		"is no end of the link; write h1 or s1",
		RULE("port: a, mirror: h1/tap"),
		"h1/tap is no switch's port on a device",
		FABRIC "rules:\n- name: r\n  port: a\n  filter: udp prot 5\n  drop: true",
		":6: filter",
		RULE("port: a, drop: true}\n- {name: r, port: a, drop: true"),
		":5: rule r is given twice",
		NULL});
}

static void test_classes_amend_the_defaults(void **state UNUSED)
{
	json_t *options = json_pack("{ss ss}", "pfc-dscp", "26", "qos", "tc1:dscp=8,10:strict=on");
	struct topology *t = must_load(
		file_of("hosts: 1\n"
			"switch_defaults:\n"
			"  pfc_watchdog: 5ms\n"
			"  qos: {tc3: {dscp: [26, 40-41], weight: 5, ecn_min: 2K, ecn_max: 8K}}\n"
			"switches:\n"
			"- pfc_watchdog: off\n"
			"  qos: {tc3: {weight: default, ecn_probability: 20%}, default: {buffer: "
			"1M}}\n"),
		options);
	const struct qos_settings nic = {
		.pfc_dscp = 1 << 26,
		.pfc_watchdog_ns = 5000000,
		.classes[CLASS_TC0 + 1] = {.dscp = 1 << 8 | 1 << 10, .strict = true},
		.classes[CLASS_TC0 + 3] = {.dscp = 1 << 26 | UINT64_C(3) << 40,
					   .weight = 5,
					   .ecn_min_bytes = 2048,
					   .ecn_max_bytes = 8192},
	};
	struct qos_settings own = nic;

	own.pfc_watchdog_ns = PFC_WATCHDOG_OFF;
	own.classes[CLASS_TC0 + 3].weight = 0;
	own.classes[CLASS_TC0 + 3].ecn_percent = 20;
	own.classes[CLASS_DEFAULT].buffer_bytes = 1 << 20;
	assert_true(qos_equal(&t->nodes[1].settings.qos, &nic));
	assert_true(qos_equal(&t->nodes[0].settings.qos, &own));
	assert_reads_back(t);
	json_decref(options);
}

#define QOS(text) "hosts: 1\nswitch_defaults:\n  qos: " text

static void test_faults_of_classes(void **state UNUSED)
{
	assert_all_refused((const char *const[]){
		QOS("{gold: {weight: 1}}"), ":3: qos has no key \"gold\"",
		QOS("{tc1: {weight: 101}}"), ":3: tc1.weight: ", QOS("{default: {dscp: 1}}"),
		"use tc0 to tc7", QOS("{reduce: {buffer: 1M}}"), "see tree_buffers",
		QOS("{tc1: {dscp: 1-9}, tc2: {dscp: 9}}"), ":3: qos: DSCP 9 is in both tc1 and tc2",
		QOS("{tc1: {ecn_min: 2K}}"), "give it an ecn_max of at least that", QOS("tc1"),
		"\"tc1\" sets nothing",
		"hosts: 1\nswitch_defaults: {pfc_dscp: 26, trim_dscp: 20-30}", "DSCP 26 is in both",
		NULL});
}

static void test_only_its_own_keys_shape_a_port(void **state UNUSED)
{
	json_t *options = json_pack("{ss}", "loss", "5%");
	struct topology *t = must_load(
		file_of("link_defaults: {rate: 1G}\n"
			"switches: [{ports: ['tap:a', {spec: 'tap:b', rate: 10M, loss: 1%}]}]"),
		options);

	assert_true(params_equal(&t->ports[0].params, &(struct link_params){0}));
	assert_true(params_equal(&t->ports[1].params,
				 &(struct link_params){.rate_bps = 10000000, .loss = 0.01}));
	assert_reads_back(t);
	json_decref(options);
}

static void test_addresses_trees_and_script(void **state UNUSED)
{
	struct topology *t =
		must_load(file_of(FABRIC "addresses: [{mac: 0200.0000.0007, port: vm.1, vlan: 5}]\n"
					 "trees: [{name: t, hosts: 'h[1-2], a', lanes: 8}]\n"
					 "script:\n"
					 "- {at: 2s, do: third}\n"
					 "- at: 1500ms\n"
					 "  do: >\n"
					 "    rule add 'x: #' --filter\n"
					 "    \"udp\"\n"
					 "- {at: 1.5s, do: 'null'}\n"),
			  NULL);

	assert_true(t->addresses[0].vlan == 5 && t->addresses[0].mac.bytes[5] == 7);
	assert_true(t->trees[0].host_count == 3 && t->trees[0].lanes == 8);
	assert_string_equal(t->trees[0].hosts[1], "h2");
	assert_string_equal(t->steps[0].command, "rule add 'x: #' --filter \"udp\"");
	assert_true(t->steps[0].line == 7 && t->steps[1].line == 11 && t->steps[2].line == 6);
	assert_reads_back(t);
	assert_all_refused((const char *const[]){
		FABRIC "addresses: [{mac: '2:0:0:0:0:1', port: b}]",
		"there is no port \"b\" on s1",
		FABRIC "addresses: [{mac: '2:0:0:0:0:1', port: vm}]",
		"is a vhost socket",
		FABRIC "trees: [{name: t}]",
		":3: this tree has no \"hosts\"",
		FABRIC "trees: [{name: t, hosts: 'h[1-5000]'}]",
		"the limit is 4096",
		FABRIC "trees:\n- {name: t, hosts: [h1, h3]}",
		":4: hosts: there is no host or port \"h3\"",
		"vlans: [7]\nhosts: [h1, {vlan: 7}]\ntrees: [{name: t, hosts: [h1, h2]}]",
		":3: tree t: h1 and h2 are in VLANs that are not routed",
		FABRIC "script: [{at: 2s, do: tree create t --hosts h1,h2}]",
		"put quotes around",
		FABRIC "script: [{at: 2, do: x}]",
		":3: at: ",
		FABRIC "script: [{at: 2s}]",
		"this step has no \"do\"",
		FABRIC "script: [{at: 2s, do: \"\\e[2J\"}]",
		"not printable",
		NULL});
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_rules),
		cmocka_unit_test(test_a_link_between_daemons_is_mirrored_where_the_mirror_is),
		cmocka_unit_test(test_faults_of_rules),
		cmocka_unit_test(test_classes_amend_the_defaults),
		cmocka_unit_test(test_faults_of_classes),
		cmocka_unit_test(test_only_its_own_keys_shape_a_port),
		cmocka_unit_test(test_addresses_trees_and_script),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
