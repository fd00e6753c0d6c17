#include "reduce/perf/options.h"

#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/name.h"
#include "base/units.h"
#include "reduce/perf/nccl_fixed.h"

#define UNSET UINT64_MAX
#define MIN_BYTES_DEFAULT 8
#define MAX_BYTES_DEFAULT (64 << 20)

void perf_options_print(const struct perf_program *program, FILE *out)
{
	fprintf(out,
		"Patterns:\n"
		"  " PERF_COLLECTIVE_NAMES "\n"
		"  " PERF_REMOTE_NAMES "\n"
		"\n"
		"Options:\n"
		"      --workload PATH     in place of a pattern, run the steps of a YAML file or "
		"of a\n"
		"                          folder of Chakra traces, with -n %" PRIu64 " -w %" PRIu64
		" by default\n"
		"  -b, --minbytes SIZE     first size (8); 1M is 2^20 bytes\n"
		"  -e, --maxbytes SIZE     last size (64M)\n"
		"  -f, --stepfactor N      multiply the size by N (2)\n"
		"  -i, --stepbytes SIZE    or add SIZE to it\n"
		"  -n, --iters N           timed iterations (%" PRIu64 ")\n"
		"  -w, --warmup_iters N    iterations before those (%" PRIu64 ")\n"
		"  -d, --datatype TYPE     f32 (default; for atomic, i64), bf16, e4m3, e5m2, f16,\n"
		"                          f64, i8, u8, i16, u16, i32, u32, i64, u64 or all\n"
		"  -o, --op OP             sum (default), min, max, avg, prod, or for integers "
		"band,\n"
		"                          bor, bxor, land, lor, lxor; or all\n"
		"  -r, --root RANK         of reduce, broadcast, incast, multistore and "
		"loadreduce\n"
		"                          (0), or all\n"
		"  -m, --agg_iters N       calls that an iteration starts together (1)\n"
		"  -z, --blocking 0..3     wait for nothing, each call and a barrier, each call, "
		"or\n"
		"                          each iteration and a barrier (3)\n"
		"  -a, --average 0..3      the time of rank 0, or the ranks' mean, least or "
		"greatest\n"
		"  -c, --check N           check at least N calls of each size (1); 0 checks none\n"
		"  -N, --run_cycles N      go through the sizes N times (1); 0 for no end\n"
		"  -u, --unalign N         move the buffers by N elements (0)\n"
		"  -S, --report_timestamps 0|1  end each row with the time of day (0)\n"
		"      --algo switch|hosts|direct|ring|halving|tree|hierarchical\n"
		"                          the switches compute (default), or the hosts: by\n"
		"                          the fastest of their algorithms, or by the one named\n"
		"      --uneven            alltoall with unequal and empty parts\n"
		"      --experts N         of dispatch and combine (one for each rank)\n"
		"      --top-k K           experts that each token goes to (2)\n"
		"      --skew S            the i-th most popular expert has weight 1/i^S (0)\n"
		"      --hidden N          elements in a token (4096)\n"
		"      --seed N            of all that is drawn at random (1)\n"
		"      --in-place          one buffer for input and output\n"
		"      --no-saturate       FP8 overflow gives NaN or infinity\n"
		"      --input FILE        take raw little-endian files; {rank} stands for the "
		"rank\n"
		"      --output FILE       and write the result\n"
		"      --tree NAME         the tree to join (one of this job's own)\n"
		"      --lanes N           chunks in flight (the switch's choice)\n"
		"  -T, --timeout DURATION  for joining, and for a call that stands still (30s)\n"
		"      --json              print JSON\n"
		"  -h, --help\n"
		"      --version\n"
		"Other options of nccl-tests are accepted where they change nothing, as -t 1 -g "
		"1.\n",
		program->workload_iterations, program->workload_warmups, program->iterations,
		program->warmups);
}

enum {
	OPTION_ALGO = 256,
	OPTION_EXPERTS,
	OPTION_HIDDEN,
	OPTION_IN_PLACE,
	OPTION_INPUT,
	OPTION_JSON,
	OPTION_LANES,
	OPTION_NO_SATURATE,
	OPTION_OUTPUT,
	OPTION_SEED,
	OPTION_SKEW,
	OPTION_TOP_K,
	OPTION_TREE,
	OPTION_UNEVEN,
	OPTION_VERSION,
	OPTION_WORKLOAD,
	OPTION_PROGRAM, /* and up, for the program's own */
	OPERAND = 1,    /* what getopt calls one when its letters start with '-' */
};

static const char letters[] = "-:C:N:S:T:a:b:c:d:e:f:hi:m:n:o:r:u:w:z:" NCCL_FIXED_LETTERS;
static const struct option words[] = {
	{"minbytes", required_argument, NULL, 'b'},
	{"maxbytes", required_argument, NULL, 'e'},
	{"stepfactor", required_argument, NULL, 'f'},
	{"stepbytes", required_argument, NULL, 'i'},
	{"iters", required_argument, NULL, 'n'},
	{"warmup_iters", required_argument, NULL, 'w'},
	{"datatype", required_argument, NULL, 'd'},
	{"op", required_argument, NULL, 'o'},
	{"root", required_argument, NULL, 'r'},
	{"check", required_argument, NULL, 'c'},
	{"agg_iters", required_argument, NULL, 'm'},
	{"blocking", required_argument, NULL, 'z'},
	{"average", required_argument, NULL, 'a'},
	{"run_cycles", required_argument, NULL, 'N'},
	{"unalign", required_argument, NULL, 'u'},
	{"report_cputime", required_argument, NULL, 'C'},
	{"report_timestamps", required_argument, NULL, 'S'},
	{"help", no_argument, NULL, 'h'},
	{"algo", required_argument, NULL, OPTION_ALGO},
	{"experts", required_argument, NULL, OPTION_EXPERTS},
	{"hidden", required_argument, NULL, OPTION_HIDDEN},
	{"in-place", no_argument, NULL, OPTION_IN_PLACE},
	{"input", required_argument, NULL, OPTION_INPUT},
	{"json", no_argument, NULL, OPTION_JSON},
	{"lanes", required_argument, NULL, OPTION_LANES},
	{"no-saturate", no_argument, NULL, OPTION_NO_SATURATE},
	{"output", required_argument, NULL, OPTION_OUTPUT},
	{"seed", required_argument, NULL, OPTION_SEED},
	{"skew", required_argument, NULL, OPTION_SKEW},
	{"timeout", required_argument, NULL, 'T'},
	{"top-k", required_argument, NULL, OPTION_TOP_K},
	{"tree", required_argument, NULL, OPTION_TREE},
	{"uneven", no_argument, NULL, OPTION_UNEVEN},
	{"version", no_argument, NULL, OPTION_VERSION},
	{"workload", required_argument, NULL, OPTION_WORKLOAD},
	{0},
};

bool perf_parse_bytes(const char *text, uint64_t *bytes, struct error *err)
{
	return units_parse_size(text, bytes, err) &&
	       (*bytes <= PERF_BYTES_MAX ||
		error_set(err, "%.40s is over the limit of 2^50 bytes", text));
}

static bool parse_types(struct perf_options *options, const char *text, struct error *err)
{
	options->first_type = 0;
	options->last_type = ELEMENT_TYPE_COUNT - 1;
	if (strcasecmp(text, "all") == 0)
		return true;
	if (!element_type_parse(text, &options->first_type, err))
		return false;
	options->last_type = options->first_type;
	return true;
}

static bool parse_ops(struct perf_options *options, const char *text, struct error *err)
{
	options->first_op = 0;
	options->last_op = ELEMENT_OP_COUNT - 1;
	if (strcasecmp(text, "all") == 0)
		return true;
	if (!element_op_parse(text, &options->first_op, err))
		return false;
	options->last_op = options->first_op;
	return true;
}

/* nccl-tests documents "all", and its code takes -1. */
static bool parse_root(struct perf_options *options, const char *text, struct error *err)
{
	options->root = 0;
	options->all_roots = strcasecmp(text, "all") == 0 || strcmp(text, "-1") == 0;
	return options->all_roots ||
	       units_parse_count(text, 0, WIRE_RANKS_MAX - 1, &options->root, err);
}

/* Without a unit it is in seconds, as in nccl-tests. */
static bool parse_timeout(const char *text, uint64_t *timeout_ns, struct error *err)
{
	uint64_t seconds;

	if (units_parse_count(text, 0, UINT32_MAX, &seconds, err))
		*timeout_ns = seconds * NS_PER_S;
	else if (!units_parse_duration(text, timeout_ns, err))
		return false;
	return *timeout_ns > 0 ||
	       error_set(err, "every wait has a deadline; it must be above zero");
}

static bool apply(struct perf_options *options, int key, const char *text, struct error *err)
{
	switch (key) {
	case 'b':
		return perf_parse_bytes(text, &options->min_bytes, err);
	case 'e':
		return perf_parse_bytes(text, &options->max_bytes, err);
	case 'f':
		return units_parse_count(text, 1, 1024, &options->factor, err);
	case 'i':
		return perf_parse_bytes(text, &options->step_bytes, err) &&
		       (options->step_bytes > 0 || error_set(err, "a step must be above zero"));
	case 'n':
		return units_parse_count(text, 1, PERF_ITERATIONS_MAX, &options->iterations, err);
	case 'w':
		return units_parse_count(text, 0, PERF_ITERATIONS_MAX, &options->warmups, err);
	case 'd':
		options->type_given = true;
		return parse_types(options, text, err);
	case 'o':
		return parse_ops(options, text, err);
	case 'r':
		return parse_root(options, text, err);
	case 'c':
		return units_parse_count(text, 0, PERF_ITERATIONS_MAX, &options->checks, err);
	case 'm':
		return units_parse_count(text, 1, PERF_ITERATIONS_MAX, &options->aggregate, err);
	case 'z':
		return units_parse_count(text, 0, PERF_BLOCKING_ITERATION_AND_BARRIER,
					 &options->blocking, err);
	case 'a':
		return units_parse_count(text, 0, PERF_AVERAGE_MAX, &options->average, err);
	case 'N':
		return units_parse_count(text, 0, UINT32_MAX, &options->cycles, err);
	case 'u':
		return units_parse_count(text, 0, 1 << 20, &options->unaligned, err);
	case 'C':
		return units_parse_count(text, 0, 1, &options->cpu_time, err);
	case 'S':
		return units_parse_count(text, 0, 1, &options->timestamps, err);
	case OPTION_ALGO:
		options->algo_given = true;
		return wire_algorithm_parse(text, &options->algo, err);
	case OPTION_SEED:
		return units_parse_count(text, 0, UINT64_MAX, &options->seed, err);
	case OPTION_EXPERTS:
		return moe_set(&options->moe, MOE_EXPERTS, text, err);
	case OPTION_TOP_K:
		return moe_set(&options->moe, MOE_TOP_K, text, err);
	case OPTION_SKEW:
		return moe_set(&options->moe, MOE_SKEW, text, err);
	case OPTION_HIDDEN:
		return moe_set(&options->moe, MOE_HIDDEN, text, err);
	case OPTION_LANES:
		return units_parse_count(text, 1, WIRE_GROUPS_MAX, &options->lanes, err);
	case 'T':
		return parse_timeout(text, &options->timeout_ns, err);
	case OPTION_TREE:
		options->tree = text;
		return name_check("tree", text, err);
	case OPTION_WORKLOAD:
		options->workload = text;
		return *text || error_set(err, "it needs a file or a folder");
	case OPTION_INPUT:
		options->input = text;
		return true;
	case OPTION_OUTPUT:
		options->output = text;
		return true;
	default:
		if (key <= CHAR_MAX && strchr(NCCL_FIXED_LETTERS, key))
			return nccl_fixed_check(key, text, err);
		options->help |= key == 'h';
		options->version |= key == OPTION_VERSION;
		options->in_place |= key == OPTION_IN_PLACE;
		options->uneven |= key == OPTION_UNEVEN;
		options->json |= key == OPTION_JSON;
		options->no_saturate |= key == OPTION_NO_SATURATE;
		return true;
	}
}

/* The program's options, then ours. getopt takes the first that has the very name. Free it. */
static struct option *join_words(const struct perf_program *program)
{
	size_t count = 0;
	struct option *table;

	while (program->options && program->options[count])
		count++;
	table = calloc(count + NCCL_FIXED_COUNT + ARRAY_SIZE(words), sizeof(*table));
	if (!table)
		return NULL;
	for (size_t i = 0; i < count; i++)
		table[i] =
			(struct option){program->options[i],
					i < program->flag_count ? no_argument : required_argument,
					NULL, OPTION_PROGRAM + (int)i};
	nccl_fixed_words(table + count);
	memcpy(table + count + NCCL_FIXED_COUNT, words, sizeof(words));
	return table;
}

static bool take_operand(const struct perf_program *program, const char *word, const char **pattern,
			 struct error *err)
{
	const char **place = program->topology && !*program->topology ? program->topology : pattern;

	if (*place)
		return error_set(err, "unexpected argument \"%.40s\"", word);
	*place = word;
	return true;
}

static bool needs_pattern(int key)
{
	return key <= CHAR_MAX
		       ? strchr("CNSabefimruz", key) != NULL
		       : key == OPTION_IN_PLACE || key == OPTION_INPUT || key == OPTION_OUTPUT ||
				 key == OPTION_TREE || key == OPTION_UNEVEN;
}

static bool take_option(struct perf_options *options, struct perf_program *program, int key,
			const char *word, struct error *err)
{
	if (key == '?')
		return error_set(err, "unknown option %.40s", word);
	if (key == ':')
		return error_set(err, "%.40s needs a value", word);
	if (key >= OPTION_PROGRAM)
		return program->take(program, program->options[key - OPTION_PROGRAM], optarg, err);
	if (needs_pattern(key))
		options->pattern_option = word;
	return apply(options, key, optarg, err) ||
	       error_wrap(err, "%.*s", (int)strcspn(word, "="), word);
}

static bool read_arguments(struct perf_options *options, struct perf_program *program, int argc,
			   char **argv, const char **pattern, struct error *err)
{
	struct option *table = join_words(program);
	bool taken = table || error_set(err, "out of memory");

	optind = 0;
	for (int key, at = 1; taken && (key = getopt_long(argc, argv, letters, table, NULL)) != -1;
	     at = optind)
		taken = key == OPERAND ? take_operand(program, argv[at], pattern, err)
				       : take_option(options, program, key, argv[at], err);
	free(table);
	return taken &&
	       (optind == argc || error_set(err, "unexpected argument \"%.40s\"", argv[optind]));
}

/* An update takes one operand at a time, and so has no average. */
static bool is_defined(const struct perf_options *options, enum element_type type,
		       enum element_op op)
{
	return element_op_is_defined(type, op) &&
	       (op != ELEMENT_AVG || !pattern_of(options->pattern)->updates);
}

/* With `all`, the pairs that are not defined are left out. The integer types come last. */
static bool fit_types(struct perf_options *options, struct error *err)
{
	if (!options->type_given && options->pattern == PERF_ATOMIC)
		options->first_type = options->last_type = ELEMENT_I64;
	if (!element_op_check(options->last_type, options->first_op, err))
		return false;
	if (!is_defined(options, options->last_type, options->first_op))
		return error_set(err, "%s has no average; use -o sum",
				 pattern_of(options->pattern)->name);
	while (!is_defined(options, options->first_type, options->first_op))
		options->first_type++;
	return true;
}

/* As in nccl-tests, a pattern that has no use for -d, -o or -r ignores them. */
static bool fit_to_pattern(struct perf_options *options, struct error *err)
{
	const struct pattern *pattern = pattern_of(options->pattern);

	if (!pattern->reduces)
		options->first_op = options->last_op = ELEMENT_SUM;
	if (!pattern->rooted) {
		options->root = 0;
		options->all_roots = false;
	}
	if (options->uneven && options->pattern != PERF_ALLTOALL)
		return error_set(err, "--uneven is for alltoall");
	if (!pattern->routes_tokens && !moe_equal(&options->moe, &(struct moe){0}))
		return error_set(err,
				 "--experts, --top-k, --skew and --hidden are for dispatch and "
				 "combine");
	if (options->in_place && (pattern->kind == WIRE_ALLTOALL || pattern->is_remote))
		return error_set(err, "%s needs two buffers; drop --in-place", pattern->name);
	return fit_types(options, err);
}

static bool check_files(const struct perf_options *options, struct error *err)
{
	const struct pattern *pattern = pattern_of(options->pattern);

	if (!options->input)
		return !options->output || error_set(err, "--output needs --input");
	if (!pattern->takes_files || options->uneven)
		return error_set(err, "%s takes no --input",
				 options->uneven ? "--uneven" : pattern->name);
	if (options->first_type != options->last_type || options->first_op != options->last_op)
		return error_set(err, "--input needs one type and one operator, not all");
	if (options->all_roots || options->cycles != 1)
		return error_set(err, "--input makes one row; drop %s",
				 options->all_roots ? "-r all" : "-N");
	if (options->min_bytes != UNSET || options->max_bytes != UNSET ||
	    options->factor != UNSET || options->step_bytes != UNSET)
		return error_set(err,
				 "--input takes its size from the file; drop -b, -e, -f and -i");
	return true;
}

static void set_default(uint64_t *option, uint64_t value)
{
	if (*option == UNSET)
		*option = value;
}

static struct perf_rounds rounds_of(const struct perf_options *options)
{
	uint64_t calls = options->iterations * options->aggregate;

	switch (options->blocking) {
	case PERF_BLOCKING_NONE:
		return (struct perf_rounds){1, calls, MIN(calls, PERF_DEPTH_MAX)};
	case PERF_BLOCKING_CALL_AND_BARRIER:
		return (struct perf_rounds){calls, 1, 1};
	case PERF_BLOCKING_CALL:
		return (struct perf_rounds){1, calls, 1};
	default:
		return (struct perf_rounds){options->iterations, options->aggregate,
					    MIN(options->aggregate, PERF_DEPTH_MAX)};
	}
}

/* Where the rounds check too few calls, more warm-ups are checked. */
static bool plan_rounds(struct perf_options *options, struct error *err)
{
	options->rounds = rounds_of(options);

	uint64_t checked = perf_checks_rounds(options) ? options->rounds.count : 0;

	if (options->checks > checked + options->warmups)
		options->warmups = options->checks - checked;
	if (options->iterations * options->aggregate > PERF_ITERATIONS_MAX)
		return error_set(err, "-n times -m is over the limit of %d calls",
				 PERF_ITERATIONS_MAX);
	if (options->input && options->in_place && options->rounds.calls > 1)
		return error_set(err, "calls in a row would overwrite --input; drop --in-place");
	if (options->cpu_time && options->blocking == PERF_BLOCKING_NONE)
		return error_set(err, "-C 1: calls are timed until they end; drop it or -z 0");
	return options->cycles || !options->json ||
	       error_set(err, "-N 0 has no end at which to print --json; drop one of them");
}

static bool fit_to_workload(struct perf_options *options, const struct perf_program *program,
			    const char *pattern, struct error *err)
{
	if (program->topology && !*program->topology)
		return error_set(err, "name a topology, as in star:hosts=8 --workload step.yaml");
	if (pattern || options->pattern_option)
		return error_set(err, "a workload says what runs; drop \"%s\" or --workload",
				 text_quote(pattern ?: options->pattern_option).text);
	if (options->first_type != options->last_type || options->first_op != options->last_op)
		return error_set(err, "--workload needs one type and one operator, not all");
	set_default(&options->iterations, program->workload_iterations);
	set_default(&options->warmups, program->workload_warmups);
	options->factor = 2;
	return plan_rounds(options, err);
}

bool perf_options_parse(struct perf_options *options, struct perf_program *program, int argc,
			char **argv, struct error *err)
{
	const char *pattern = NULL;

	*options = (struct perf_options){
		.seed = 1,
		.aggregate = 1,
		.checks = 1,
		.cycles = 1,
		.average = PERF_AVERAGE_DEFAULT,
		.blocking = PERF_BLOCKING_ITERATION_AND_BARRIER,
	};
	options->min_bytes = options->max_bytes = options->factor = options->step_bytes = UNSET;
	options->iterations = options->warmups = UNSET;
	if (!read_arguments(options, program, argc, argv, &pattern, err))
		return false;
	if (options->help || options->version)
		return true;
	if (options->workload)
		return fit_to_workload(options, program, pattern, err);
	if (program->topology && !pattern)
		return error_set(err,
				 "name a topology and a pattern, as in star:hosts=8 allreduce");
	if (!pattern_parse(pattern, &options->pattern, err) || !fit_to_pattern(options, err) ||
	    !check_files(options, err))
		return false;
	set_default(&options->min_bytes, MIN(MIN_BYTES_DEFAULT, options->max_bytes));
	set_default(&options->max_bytes, MAX(MAX_BYTES_DEFAULT, options->min_bytes));
	set_default(&options->factor, options->step_bytes == UNSET ? 2 : 1);
	set_default(&options->step_bytes, 1 << 20);
	set_default(&options->iterations, options->input ? 1 : program->iterations);
	set_default(&options->warmups, options->input ? 0 : program->warmups);
	if (!plan_rounds(options, err))
		return false;
	return options->min_bytes <= options->max_bytes ||
	       error_set(err, "-b %s is above -e %s", units_size(options->min_bytes).text,
			 units_size(options->max_bytes).text);
}

bool perf_options_check_ranks(const struct perf_options *options, uint32_t ranks, struct error *err)
{
	if (ranks < 2 && (options->pattern == PERF_PERMUTATION || options->pattern == PERF_INCAST ||
			  pattern_is_pairwise(pattern_of(options->pattern))))
		return error_set(err, "%s needs two ranks or more",
				 pattern_of(options->pattern)->name);
	return options->root < ranks || error_set(err, "--root %" PRIu64 ": the ranks are 0 to %u",
						  options->root, ranks - 1);
}

struct perf_case perf_case_first(const struct perf_options *options)
{
	uint64_t size = options->pattern == PERF_BARRIER ? 0 : options->min_bytes;

	return (struct perf_case){options->first_type, options->first_op, .size = size};
}

bool perf_case_next(const struct perf_options *options, uint32_t ranks, struct perf_case *current)
{
	if (options->pattern == PERF_BARRIER)
		return ++current->cycle != options->cycles;
	current->size = options->factor > 1 ? MAX(current->size * options->factor, 1)
					    : current->size + options->step_bytes;
	if (current->size <= options->max_bytes && options->pattern != PERF_ATOMIC)
		return true;
	current->size = options->min_bytes;
	if (++current->cycle != options->cycles)
		return true;
	current->cycle = 0;
	if (options->all_roots && ++current->root < ranks)
		return true;
	current->root = 0;
	while (current->op++ < options->last_op)
		if (is_defined(options, current->type, current->op))
			return true;
	current->op = options->first_op;
	return current->type++ < options->last_type;
}
