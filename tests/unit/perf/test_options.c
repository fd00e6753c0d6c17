#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <string.h>

#include "reduce/perf/options.h"

static struct error err;

static bool parse(const char *line, struct perf_options *options)
{
	static char words[256];
	char *argv[64], *rest = words;
	int argc = 0;

	snprintf(words, sizeof(words), "sumwire-perf %s", line);
	while ((argv[argc] = strtok_r(rest, " ", &rest)))
		argc++;
	return perf_options_parse(options, &(struct perf_program){.iterations = 20, .warmups = 5},
				  argc, argv, &err);
}

static void expect_sizes(const char *line, const char *expected)
{
	struct perf_options options;
	struct perf_case current;
	char sizes[256];
	int length = 0;

	assert_true(parse(line, &options));
	current = perf_case_first(&options);
	do
		length += snprintf(sizes + length, sizeof(sizes) - length, " %lu", current.size);
	while (perf_case_next(&options, 3, &current));
	assert_string_equal(sizes + 1, expected);
}

static void defaults(void **state UNUSED)
{
	struct perf_options options;

	assert_true(parse("allreduce", &options));
	assert_int_equal(options.min_bytes, 8);
	assert_int_equal(options.max_bytes, 67108864);
	assert_int_equal(options.factor, 2);
	assert_int_equal(options.iterations, 20);
	assert_int_equal(options.first_type, ELEMENT_F32);
	assert_int_equal(options.last_op, ELEMENT_SUM);
	assert_true(parse("--input in.{rank} allreduce -d bfloat16 -g 1 -c 1", &options));
	assert_int_equal(options.iterations + options.warmups, 1);
	assert_int_equal(options.last_type, ELEMENT_BF16);
}

static void sizes(void **state UNUSED)
{
	expect_sizes("allreduce -b 8 -e 100", "8 16 32 64");
	expect_sizes("allreduce --minbytes=1K --maxbytes 1M --stepfactor 32", "1024 32768 1048576");
	expect_sizes("allreduce -b 10 -e 40 -i 15", "10 25 40");
	expect_sizes("allreduce -b 1M -e 3M -f 1", "1048576 2097152 3145728");
	expect_sizes("allreduce -b 0 -e 4", "0 1 2 4");
	expect_sizes("allreduce -b 128M", "134217728");
	expect_sizes("allreduce -e 4", "4");
	expect_sizes("allreduce -b 8 -e 16 -o all", "8 16 8 16 8 16 8 16 8 16");
	expect_sizes("All_Gather -b 8 -e 16 -o all", "8 16");
	expect_sizes("barrier -d all", "0");
	expect_sizes("reduce -b 8 -e 16 -r all", "8 16 8 16 8 16");
	expect_sizes("allreduce -b 8 -e 16 -r all -N 2", "8 16 8 16");
	expect_sizes("broadcast -e 8 -r -1 --run_cycles 2", "8 8 8 8 8 8");
	expect_sizes("barrier -N 3", "0 0 0");
}

/* The defaults of nccl-tests' README, all written out. */
static void a_pasted_line_is_taken(void **state UNUSED)
{
	struct perf_options options;

	assert_true(parse("all_reduce -t 1 -g 1 -m 1 -N 1 -a 1 -I 0 -K 0 -p 0 -c 1 -z 0 -G 0 -C 0 "
			  "-R 0 -D 0 -V 16 -S 0 -M 0 -u 0 -x 0 -y 0 -T 600",
			  &options));
	assert_int_equal(options.timeout_ns, 600000000000);
	assert_true(parse("allreduce --nthreads 1 --parallel_init=1 --check 0 --timeout 2ms",
			  &options));
	assert_int_equal(options.timeout_ns, 2000000);
}

static void calls_are_timed_in_rounds(void **state UNUSED)
{
	static const struct {
		const char *line;
		struct perf_rounds rounds;
		uint64_t warmups;
	} cases[] = {
		{"allreduce", {20, 1, 1}, 5},
		{"allreduce -m 4", {20, 4, 4}, 5},
		{"allreduce -m 4 -z 0", {1, 80, 64}, 5},
		{"allreduce -m 4 -z 1", {80, 1, 1}, 5},
		{"allreduce -m 4 -z 2", {1, 80, 1}, 5},
		{"allreduce -c 30", {20, 1, 1}, 10},
		{"allreduce -w 0 -z 0 --in-place", {1, 20, 20}, 1},
	};
	struct perf_options options;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(parse(cases[i].line, &options));
		assert_int_equal(options.rounds.count, cases[i].rounds.count);
		assert_int_equal(options.rounds.calls, cases[i].rounds.calls);
		assert_int_equal(options.rounds.depth, cases[i].rounds.depth);
		assert_int_equal(options.warmups, cases[i].warmups);
	}
}

static void all_is_every_pair_once(void **state UNUSED)
{
	unsigned seen[ELEMENT_TYPE_COUNT][ELEMENT_OP_COUNT] = {0};
	struct perf_options options;
	struct perf_case current;

	assert_true(parse("allreduce -e 8 -d ALL -o all", &options));
	current = perf_case_first(&options);
	do
		seen[current.type][current.op]++;
	while (perf_case_next(&options, 3, &current));
	for (unsigned type = 0; type < ELEMENT_TYPE_COUNT; type++)
		for (unsigned op = 0; op < ELEMENT_OP_COUNT; op++)
			assert_int_equal(seen[type][op], type >= ELEMENT_I32 || op < ELEMENT_BAND);
}

static void wrong_usage_is_named(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{"", "name a pattern"},
		{"gather", "no pattern \"gather\""},
		{"allreduce --algo star", "use switch, hosts, direct, ring,"},
		{"allreduce --uneven", "for alltoall"},
		{"incast --in-place", "two buffers"},
		{"reduce -r 4096", "-r: "},
		{"allreduce barrier", "unexpected argument \"barrier\""},
		{"allreduce -- x", "unexpected argument \"x\""},
		{"allreduce --json --frob", "unknown option --frob"},
		{"allreduce -b", "-b needs a value"},
		{"allreduce -b lots", "-b: "},
		{"allreduce -b 2M -e 1M", "is above -e"},
		{"allreduce -e 9999999G", "over the limit"},
		{"allreduce --iters=0", "--iters: "},
		{"allreduce -i 0", "above zero"},
		{"allreduce -d int4", "int4"},
		{"allreduce -o mod", "mod"},
		{"allreduce -o band", "band"},
		{"atomic -o avg", "no average"},
		{"put --in-place", "two buffers"},
		{"allreduce -g 8", "one rank"},
		{"allreduce -t 2", "-t: a process is one rank; use 1"},
		{"allreduce --cudagraph 10", "no CUDA graphs; use 0"},
		{"allreduce -J out.json", "use --json"},
		{"allreduce -a 4", "-a: "},
		{"allreduce -n 10000 -m 10000", "over the limit"},
		{"allreduce -N 0 --json", "no end"},
		{"reduce --input x -r all", "drop -r all"},
		{"allreduce --input x --in-place -m 2", "would overwrite"},
		{"allreduce --timeout 0", "above zero"},
		{"allreduce --tree <script>", "tree name"},
		{"allreduce --output x", "needs --input"},
		{"allreduce --input x -d all", "one type"},
		{"allreduce --input x -b 8", "size from the file"},
		{"barrier --input x", "takes no --input"},
		{"alltoall --uneven --input x", "takes no --input"},
	};
	struct perf_options options;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_false(parse(cases[i][0], &options));
		if (!strstr(err.text, cases[i][1]))
			fail_msg("%s: %s", cases[i][0], err.text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(defaults),
		cmocka_unit_test(sizes),
		cmocka_unit_test(a_pasted_line_is_taken),
		cmocka_unit_test(calls_are_timed_in_rounds),
		cmocka_unit_test(all_is_every_pair_once),
		cmocka_unit_test(wrong_usage_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
