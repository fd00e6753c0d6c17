/* The file format. What loads here is what users have stored: it must go on meaning the same. */
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <uchar.h>

#include "control/topology/group.h"
#include "control/topology/port.h"
#include "tests/unit/topology/common.h"

static struct topology *load_text(const char *text)
{
	return must_load(file_of(text), NULL);
}

/* Copies an example to a short path, since a checkout's may be too long for a socket. */
static struct topology *load_example(const char *name, char directory[PATH_MAX])
{
	char scratch[] = "/tmp/sumwire-XXXXXX", path[PATH_MAX], text[4096];
	struct topology *topology;
	ssize_t length;
	int fd;

	snprintf(path, sizeof(path), "%s/%s", getenv("SUMWIRE_EXAMPLES") ?: "examples", name);
	fd = open(path, O_RDONLY);
	length = read(fd, text, sizeof(text));
	assert_in_range(length, 1, sizeof(text) - 1);
	close(fd);
	assert_true(mkdtemp(scratch) && realpath(scratch, directory));
	snprintf(path, sizeof(path), "%s/%s", scratch, name);
	fd = creat(path, 0600);
	assert_int_equal(write(fd, text, length), length);
	close(fd);
	topology = must_load(path, NULL);
	unlink(path);
	rmdir(scratch);
	return topology;
}

static void example_bridge(void **state UNUSED)
{
	char directory[PATH_MAX];
	struct topology *t = load_example("bridge.yaml", directory);

	assert_true(t->node_count == 1 && t->link_count == 0 && t->port_count == 2);
	assert_int_equal(t->ports[1].kind, PORT_IFACE);
	assert_string_equal(t->ports[1].name, "eth2");
	assert_string_equal(topology_port_target(&t->ports[1]), "eth2");
	topology_free(t);
}

static void example_slow_host(void **state UNUSED)
{
	const struct link_params fast = {.rate_bps = 1000000000, .delay_ns = 5000};
	const struct link_params slow = {.rate_bps = 250000000, .delay_ns = 5000, .loss = 0.005};
	char directory[PATH_MAX];
	struct topology *t = load_example("slow-host.yaml", directory);

	assert_int_equal(t->link_count, 8);
	for (uint32_t i = 0; i < 8; i++) {
		assert_int_equal(t->links[i].ends[0], i + 1);
		assert_true(params_equal(&t->links[i].params, i == 7 ? &slow : &fast));
	}
	topology_free(t);
}

static void example_rack(void **state UNUSED)
{
	char directory[PATH_MAX], socket[PATH_MAX + 8];
	struct topology *t = load_example("rack.yaml", directory);

	assert_true(t->mtu == 4200 && t->seed == 42);
	assert_true(t->nodes[0].ageing_ns == 120000000000 && t->nodes[0].tree_buffers == 8192);
	assert_string_equal(t->nodes[2].name, "gpu-b");
	assert_int_equal(t->nodes[2].ip, 0x0a00000c);
	assert_true(params_equal(&t->links[1].params,
				 &(struct link_params){2500000000, 1500, 200, 0, 0.001, 0, false}));
	assert_true(params_equal(&t->links[2].params,
				 &(struct link_params){.rate_bps = 1000000000, .down = true}));
	snprintf(socket, sizeof(socket), "%s/vm.sock", directory);
	assert_string_equal(topology_port_target(&t->ports[0]), socket);
	topology_free(t);
}

static void default_addresses_follow_the_first_given(void **state UNUSED)
{
	struct topology *t = load_text("hosts: [a, {address: 10.3.0.7}, c]");

	assert_string_equal(ipv4_text(t->nodes[0].ip).text, "10.3.255.254");
	assert_string_equal(ipv4_text(t->nodes[1].ip).text, "10.2.0.1");
	assert_string_equal(t->nodes[2].name, "h2");
	assert_string_equal(ipv4_text(t->nodes[3].ip).text, "10.2.0.3");
	topology_free(t);
}

static void every_spelling_reads_the_same(void **state UNUSED)
{
	static const char clean[] = "hosts: 2\nlink_defaults: {rate: 1G, delay: 2us}\n";
	static const char16_t wide[] =
		u"\ufeffhosts: 2\r\nlink_defaults: {rate: 1G, delay: 2\u00b5s}";
	static const char *const spellings[] = {
		"\ufeffhosts: 2\r\nlink_defaults:\r\n  rate: 1Gbps\r\n  delay: 2 \u00b5s\r\n",
		"hosts: '2'\rlink_defaults: {rate: \"1 Gbit/s\", delay: 2\u00a0US, up: YES}",
		"---\nVersion: 1.0\nHOSTS: [h1, h2] # two\nlinks:\n"
		"link_defaults: {rate: 1g, delay: !!str 2us}\n...\n---\n",
		"{\n\t\"hosts\":2,\n\t\"link_defaults\":{\"rate\":1e9,\"delay\":\"2us\"}\n}",
		"hosts: 2\nlink_defaults: {rate: 1G, delay: 2us}\nlinks: ['s1 : h2', h1:s1]",
		/* A mapping's own keys win over merged ones, and an earlier merge over a later. */
		"x-a: &a {rate: 1G, delay: 9s}\nx-b: &b {<<: *a, rate: 5M}\nhosts: 2\n"
		"link_defaults: {delay: 2us, <<: [*a, *b]}",
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		assert_same(load_text(spellings[i]), load_text(clean));
	assert_same(must_load(file_of_bytes(wide, sizeof(wide) - 2), NULL), load_text(clean));
}

static void ends_may_be_a_list(void **state UNUSED)
{
	struct topology *listed = must_load(
		file_of("hosts: 4\nswitches: 2\nlinks:\n"
			"- {ends: ['h[1-3]', s1], rate: 450GB/s}\n- [h4, s2]\n- ends: [s1:s2]\n"
			"- ends:\n  - s2\n  - s1/2\n- {ends: [s1, h2], delay: 1us}"),
		NULL);

	assert_same(listed,
		    must_load(file_of("hosts: 4\nswitches: 2\nlinks:\n"
				      "- {ends: 'h[1-3]:s1', rate: 3.6T}\n- h4:s2\n- s1:s2\n"
				      "- s2:s1/2\n- {ends: s1:h2, delay: 1us}"),
			      NULL));
}

static void an_address_may_have_a_prefix_length(void **state UNUSED)
{
	struct topology *t =
		must_load(file_of("switches: [{address: 10.0.0.254/255.255.254.0}]\n"
				  "hosts: [{name: 'a[1-2]', address: 10.0.0.7/24}, b]"),
			  NULL);

	assert_true(t->nodes[0].ip == IPV4(10, 0, 0, 254) && t->nodes[0].prefix_bits == 23);
	assert_true(t->nodes[2].ip == IPV4(10, 0, 0, 8) && t->nodes[2].prefix_bits == 24);
	assert_true(t->nodes[3].ip == IPV4(10, 0, 0, 3) && t->nodes[3].prefix_bits == 0);
	assert_reads_back(t);
}

static void a_group_has_many_spellings(void **state UNUSED)
{
	static const char *const same[] = {"239.1.2.10/32", "1:0:5e:1:2:a", "01-00-5E-01-02-0A",
					   "0100.5e01.020a", "01005e01020a"};
	static const char *const bad[] = {
		"239.1.2.0/24",       "01:00:5e:01:02",     "01:00-5e:01:02:0a",
		"01:00:5e:01:02:0a:", "01:00:5e:01:02:00a", "01005e01020"};
	struct topology_member member;
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(same); i++) {
		assert_true(topology_group_parse(same[i], 0, &member, &err));
		assert_string_equal(mac_text(member.group).text, "01:00:5e:01:02:0a");
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(topology_group_parse(bad[i], 0, &member, &err));
}

static void json_reads_back(void **state UNUSED)
{
	struct topology *t = load_text(
		"{mtu: 1280, seed: 18446744073709551615, hosts: ['null', {name: '1e3'}],"
		" switches: [{name: 'no', address: 10.0.0.9, ageing: 1001ms, tree_buffers: 7,"
		"             ports: [{spec: 'vhost:/tmp/\u00e9 \"#\\: x', name: v, up: no}, "
		"tap:t]}],"
		" links: [{ends: 1e3:no, rate: 1000001, delay: 1ns, jitter: 10s, mtu: 68, up: off,"
		"          loss: 0.1234567890123456, duplicate: 100%}]}");

	assert_reads_back(t);
}

static void faults_name_their_line_and_cause(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{"", "99:1: the file is empty"},
		{"# nothing\n---\n", "99:1: the file is empty"},
		{"mtu: 1500", "99:1: there is no switch and no host"},
		{"\n- h1", "99:2: this is not a topology"},
		{"racks: 4\nversion: 2", "99:2: version \"2\": this release reads version 1"},
		{"hosts: 2\nhots: 2", "99:2: a topology has no key \"hots\"; use version, mtu"},
		{"hosts: 2\n\nHosts: 3", "99:3: Hosts is given twice"},
		{"hosts: 2\n[a]: 3", "99:2: a key is a list"},
		{"hosts: 2\nmtu:", "99:2: mtu has no value"},
		{"hosts: 2\nmtu: [1500]", "99:2: mtu takes one value"},
		{"hosts: 2\nmtu: 9217", "99:2: mtu: \"9217\" is not valid: it is too large"},
		{"hosts: 2\nlinks: h1:s1", "99:2: links takes a list"},
		{"hosts: 2\n---\nhosts: 3", "99:2: a second document"},
		{"switches: [{name: s1, ports: [vhost:/tmp/a, tap:a.12]}]", "clashes with port a,"},
		{"hosts:\n\t- h1", "99:2: a tab"},
		{"hosts:\n  - h1\n\t- h2", "99:3: a tab"},
		{"mtu: 1500\nhosts:\u00a02\nseed: 1", "line 2 has a no-break space"},
		{"```yaml\nhosts: 2\n```", "99:1: a backquote"},
		{"hosts: 2\n# 5 \xb5s",
		 "99:2: invalid leading UTF-8 octet; save the file as UTF-8"},
		{"hosts: [h1\n\nmtu: 1500", "from line 1 on"},
		{"\nhosts: *all", "99:2: found undefined alias"},
		{"\nhosts: !include a.yaml", "99:2: the tag !include is unknown"},
		{"\nhosts: [\"a\\0b\"]", "99:2: a value holds \\0"},
		{"hosts: 2\n<<: 5", "99:2: << merges only mappings"},
		{"hosts: h1, h2", "99:1: hosts takes a number or a list"},
		{"hosts: 4097", "99:1: too many hosts; the limit is 4096"},
		{"hosts:\n- a\n- a", "99:3: the name a is used twice"},
		{"hosts:\n- a\n- \"b\\n<script>\"", "99:3: host name \"b?<script>\""},
		{"hosts:\n- address: 10.0.0.1/33", "99:2: address: \"10.0.0.1/33\" has no valid"},
		{"hosts:\n- address: 10.0.0.1/255.0.255.0", "has no valid prefix length"},
		{"hosts:\n- address: 10.0.0.255/24", "it is the broadcast address of its /24"},
		{"hosts:\n- address: 10.0.0/24", "99:2: address: \"10.0.0/24\" is not"},
		{"hosts: 2\nlinks:\n- ends: [h1, s1, h2]", "99:3: a link has two ends"},
		{"hosts: 2\nlinks:\n- [h1, [s1]]", "99:3: a link has two ends"},
		{"hosts: 2\nlinks:\n- ends: {h1: s1}", "99:3: a link has two ends"},
		{"größe: 2", "99:1: a topology has no key \"größe\""},
		{"hosts:\n- address: 224.0.0.1", "99:2: address 224.0.0.1 of h1: it is reserved"},
		{"hosts:\n- address: 10.0.0.0", "99:2: address 10.0.0.0 of h1: it is the first"},
		{"hosts:\n- a\n- address: 198.18.0.1", "99:3: address 198.18.0.1 of h2: a has it"},
		{"hosts:\n- address: 10.0.0.1\n- address: 10.2.0.1", "in 10.0.0.0/15"},
		{"switches:\n- s1\n- s1", "99:3: the name s1 is used twice"},
		{"switches:\n- ageing: 300", "99:2: ageing: \"300\" is not a duration"},
		{"switches:\n- ageing: 0", "99:2: ageing: 0 is out of range"},
		{"switches:\n- tree_buffers: 1048577", "99:2: tree_buffers:"},
		{"switches:\n- ports:\n  - name: a", "99:3: this port has no spec"},
		{"switches:\n- ports:\n  - tap:a\n  - tap:a", "99:4: port s1 a is given twice"},
		{"hosts: 2\nlinks:\n- h1:h2", "99:3: link \"h1:h2\": both ends are hosts"},
		{"hosts: 2\nlinks:\n- h1:s1\n- s1:h1", "99:4: link \"s1:h1\" is given twice; the "
						       "next link between these ends is h1:s1/2"},
		{"hosts: 2\nlinks:\n- H1:s1", "99:3: link \"H1:s1\": no switch or host is named"},
		{"hosts: 2\nlinks:\n- rate: 1G", "99:3: this link has no ends"},
		{"hosts: 2\nlinks:\n- ends: h1:s1\n  rate: 1G/h", "99:4: rate: \"1G/h\""},
		{"hosts: 2\nlink_defaults: {loss: 0,5%}",
		 "99:2: a set of link defaults has no key"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_refused(file_of(cases[i][0]), cases[i][1]);
	assert_refused("/", "/: Is a directory");
}

/* `head`, then `count` times `before`, the item's number if `after` is not NULL, and `after`. */
static const char *file_repeating(const char *head, int count, const char *before,
				  const char *after)
{
	const char *path = file_of(head);
	FILE *file = fopen(path, "a");

	assert_non_null(file);
	for (int i = 0; i < count; i++) {
		fputs(before, file);
		if (after)
			fprintf(file, "%d%s", i, after);
	}
	fclose(file);
	return path;
}

static void limits(void **state UNUSED)
{
	static const char laughs[] = "x-a: &a [1, 1, 1, 1, 1, 1, 1, 1, 1, 1]\n"
				     "x-b: &b [*a, *a, *a, *a, *a, *a, *a, *a, *a, *a]\n"
				     "x-c: &c [*b, *b, *b, *b, *b, *b, *b, *b, *b, *b]\n"
				     "x-d: &d [*c, *c, *c, *c, *c, *c, *c, *c, *c, *c]\n"
				     "x-e: &e [*d, *d, *d, *d, *d, *d, *d, *d, *d, *d]\n"
				     "x-f: &f [*e, *e, *e, *e, *e, *e, *e, *e, *e, *e]\n";

	assert_refused("/dev/zero", "over 8 MiB");
	topology_free(must_load(file_repeating("hosts: 1", (8 << 20) - 8, "\n", NULL), NULL));
	assert_refused(file_repeating("hosts: 1", (8 << 20) - 7, "\n", NULL), "over 8 MiB");
	topology_free(load_text("{hosts: 1, x-: [[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]}"));
	assert_refused(file_of("{hosts: 1, x-: [[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]}"), "16 deep");
	assert_refused(file_repeating("", 1000000, "[", NULL), "99:1: nested more than 16 deep");
	assert_refused(file_of("&a {<<: *a}"), "an alias within its own anchor");
	assert_refused(file_of(laughs), "more than 1000000 keys and values");
	assert_refused(file_repeating("", 1001, "- &a", " x\n"), "99:1001: more than 1000 anchors");
	assert_refused(file_repeating("", 40000, "%TAG !t", "! x\n"), "99:1001: more than 1000");
	assert_refused(file_repeating("hosts: ", 4097, "1", NULL), "more than 4096 bytes");
	assert_refused(file_repeating("hosts:\n", 4097, "- h", "\n"), "too many hosts");
}

static void a_fifo_is_read_to_its_end(void **state UNUSED)
{
	char scratch[] = "/tmp/sumwire-XXXXXX", path[64];
	struct topology *t;
	pid_t writer;

	assert_non_null(mkdtemp(scratch));
	snprintf(path, sizeof(path), "%s/fifo", scratch);
	assert_int_equal(mkfifo(path, 0600), 0);
	writer = fork();
	if (writer == 0) {
		/* Late and in two parts, so that the reader has to wait twice. */
		execlp("timeout", "timeout", "30", "sh", "-c",
		       "sleep 0.05; { echo 'hosts: 2'; sleep 0.05; echo 'seed: 5'; } >\"$0\"", path,
		       NULL);
		_exit(1);
	}
	t = must_load(path, NULL);
	assert_true(t->link_count == 2 && t->seed == 5);
	topology_free(t);
	waitpid(writer, NULL, 0);
	unlink(path);
	rmdir(scratch);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(example_bridge),
		cmocka_unit_test(example_slow_host),
		cmocka_unit_test(example_rack),
		cmocka_unit_test(default_addresses_follow_the_first_given),
		cmocka_unit_test(every_spelling_reads_the_same),
		cmocka_unit_test(ends_may_be_a_list),
		cmocka_unit_test(an_address_may_have_a_prefix_length),
		cmocka_unit_test(a_group_has_many_spellings),
		cmocka_unit_test(json_reads_back),
		cmocka_unit_test(faults_name_their_line_and_cause),
		cmocka_unit_test(limits),
		cmocka_unit_test(a_fifo_is_read_to_its_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
