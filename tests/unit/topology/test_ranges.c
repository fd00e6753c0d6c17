/* A file with ranges loads as the same file does with every name written out. */
#include "tests/unit/topology/common.h"

#define TWO "switches: [a1, a2]\nhosts: 4\n"

static void assert_means(const char *ranges, const char *spelled)
{
	struct topology *topology = must_load(file_of(ranges), NULL);

	assert_same(topology, must_load(file_of(spelled), NULL));
	assert_reads_back(must_load(file_of(ranges), NULL));
}

static void names(void **state UNUSED)
{
	assert_means("hosts: gpu[1-3]", "hosts: [gpu1, gpu2, gpu3]");
	assert_means("hosts: r[1-2]-n[08-10/2, 0]x",
		     "hosts: [r1-n08x, r1-n10x, r1-n0x, r2-n08x, r2-n10x, r2-n0x]");
	assert_means("hosts:\n- a[ 1 - 2 ]\n- {}\n- b[1..2]\n- c[1\u20132]",
		     "hosts: [a1, a2, h3, b1, b2, c1, c2]");
	assert_means("hosts: [{name: 'g[1-2]', address: 10.0.0.255}]",
		     "hosts: [{name: g1, address: 10.0.0.255}, {name: g2, address: 10.0.1.0}]");
	assert_means("switches: [{name: 'a[1-2]', ecn: off}, {name: b, ports: [tap:t]}]",
		     "switches: [{name: a1, ecn: off}, {name: a2, ecn: off}, {name: b, ports: "
		     "[tap:t]}]");
	assert_means("hosts: 3\ngroups: [{address: 239.1.1.1, members: ['h[2-3]']}]",
		     "hosts: 3\ngroups: [{address: 239.1.1.1, members: [h2, h3]}]");
}

static void links(void **state UNUSED)
{
	assert_means(TWO "links:\n- 'h[1-4] : a[1-2]'",
		     TWO "links: [h1:a1, h1:a2, h2:a1, h2:a2, h3:a1, h3:a2, h4:a1, h4:a2]");
	assert_means(TWO "links: [{ends: 'h[1-4]:a[1-2]', blocks: 2}, 'a1:a2/[1-2]']",
		     TWO "links: [h1:a1, h2:a1, h3:a2, h4:a2, a1:a2, a1:a2/2]");
	assert_means(TWO "links: [{ends: 'a[1-2]:h[1-4]', rails: 2}, a1:a2]",
		     TWO "links: [h1:a1, h2:a2, h3:a1, h4:a2, a1:a2]");
	assert_means("switches: 6\nlinks: [{ends: 's[1-6]:s[1-6]', blocks: 2}]",
		     "switches: 6\nlinks: [s1:s2, s1:s3, s2:s3, s4:s5, s4:s6, s5:s6]");
	assert_means("hosts: 2\nlinks: [{ends: 'h[1-2]:s1', delay: 1us}, {ends: s1:h2, rate: 1G}]",
		     "hosts: 2\nlinks: [{ends: h1:s1, delay: 1us}, {ends: h2:s1, delay: 1us, rate: "
		     "1G}]");
}

static void faults_name_their_line(void **state UNUSED)
{
	const char *const cases[][2] = {
		{"hosts: h[8-1]", "99:1: \"h[8-1]\": a range counts up"},
		{"hosts: h[1-8", "a range counts up"},
		{"hosts: h[]", "a range counts up"},
		{"hosts: h[a-f]", "a range counts up"},
		{"hosts: h[1-8/0]", "a range counts up"},
		{"hosts: h[1-99999999999]", "a range counts up"},
		{"hosts: h[1-999999999]", "more than 8192 names"},
		{"hosts: h[1-5000]", "too many hosts; the limit is 4096"},
		{"hosts: h[1][1][1][1][1]", "more than 4 ranges"},
		{"hosts: h[1-2,2]", "the name h2 is used twice"},
		{"hosts: h[1-2]!", "h1!"},
		{"hosts: [h[1-8]]", "99:1: YAML takes this range for a list"},
		{"hosts: 2\nlinks:\n- {ends: h[1-2]:s1}", "99:3: YAML takes this range for a list"},
		{TWO "links:\n- h[1-5]:a1",
		 "99:4: link \"h5:a1\": no switch or host is named \"h5\""},
		{TWO "links:\n- h[1-4]", "99:4: links are named by their two ends"},
		{TWO "links:\n- h[1-4:a1", "a range counts up"},
		{TWO "links:\n- ends: h[1-4]:a[1-2]\n  blocks: 4",
		 "99:5: blocks: the ends are 4 and 2"},
		{TWO "links: [{ends: 'h[1-4]:a[1-2]', blocks: 2, rails: 2}]",
		 "of a block are 2 and 1"},
		{TWO "links: [{ends: 'a[1-2]:a[1-2]', blocks: 2}]", "only to itself"},
		{TWO "links: ['h[1-4]:a1', 'h[4]:a1']", "is given twice"},
		{TWO "links: ['h[1-4]:a1', h4:a1, h4:a1]", "is given twice"},
		{"switches: 2048\nlinks: ['s[1-1000]:s[1001-2000]']", "too many links"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_refused(file_of(cases[i][0]), cases[i][1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names),
		cmocka_unit_test(links),
		cmocka_unit_test(faults_name_their_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
