#include "reduce/perf/traffic.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/rng.h"

enum {
	STREAM_PARTNERS,
	STREAM_PARTS,
};

/* Shuffles until nobody is left with itself, which takes e tries on average. */
static void derange(uint16_t *partners, uint32_t ranks, uint64_t seed)
{
	struct rng rng = rng_seeded(seed, STREAM_PARTNERS);
	bool fixed_point;

	do {
		for (uint32_t rank = 0; rank < ranks; rank++) {
			uint32_t other = rng_below(&rng, rank + 1);

			partners[rank] = partners[other];
			partners[other] = rank;
		}
		fixed_point = false;
		for (uint32_t rank = 0; rank < ranks; rank++)
			fixed_point |= partners[rank] == rank;
	} while (fixed_point);
}

bool traffic_init(struct perf_traffic *traffic, const struct perf_options *options, uint32_t ranks,
		  struct error *err)
{
	*traffic = (struct perf_traffic){
		.options = options,
		.pattern = pattern_of(options->pattern),
		.ranks = ranks,
		.root = options->root,
		.iteration = options->seed,
	};
	if (!perf_options_check_ranks(options, ranks, err))
		return false;
	if (traffic->pattern->reduces)
		return (traffic->result = malloc(sizeof(*traffic->result))) ||
		       error_set(err, "out of memory");
	if (traffic->pattern->routes_tokens)
		return (traffic->router =
				moe_router_create(&options->moe, ranks, options->seed, err));
	if (options->pattern != PERF_PERMUTATION)
		return true;
	traffic->partners = calloc(ranks, sizeof(*traffic->partners));
	if (!traffic->partners)
		return error_set(err, "out of memory");
	derange(traffic->partners, ranks, options->seed);
	return true;
}

void traffic_free(struct perf_traffic *traffic)
{
	free(traffic->result);
	free(traffic->partners);
	moe_router_destroy(traffic->router);
}

uint64_t traffic_count(const struct perf_traffic *traffic, const struct perf_case *what)
{
	uint64_t bytes = what->size;

	if (traffic->options->pattern == PERF_ATOMIC)
		return 1;
	if (traffic->pattern->in_parts)
		bytes = bytes / traffic->ranks / TRAFFIC_PART_ALIGN_BYTES *
			TRAFFIC_PART_ALIGN_BYTES;

	uint64_t count = bytes / element_size(what->type);

	return traffic->router ? moe_whole_tokens(traffic->router, count) : count;
}

void traffic_set_case(struct perf_traffic *traffic, const struct perf_case *what)
{
	bool same_data =
		traffic->tensors_made && traffic->type == what->type && traffic->op == what->op;

	traffic->type = what->type;
	traffic->op = what->op;
	if (traffic->options->all_roots)
		traffic->root = what->root;
	traffic->count = traffic_count(traffic, what);
	if (traffic->router)
		moe_route(traffic->router, traffic->count);
	if (traffic->pattern->reduces && !same_data && !traffic->options->timing_only) {
		struct tensor_spec spec = traffic_tensor_spec(traffic, what->type, what->op);

		tensor_init_result(traffic->result, &spec);
		traffic->tensors_made++;
	}
}

bool traffic_set_file(struct perf_traffic *traffic, uint64_t bytes, struct error *err)
{
	const struct pattern *pattern = traffic->pattern;
	uint32_t parts = pattern->in_parts && pattern->kind != WIRE_ALLGATHER ? traffic->ranks : 1;
	uint64_t elements = bytes / element_size(traffic->options->first_type);

	traffic->type = traffic->options->first_type;
	traffic->op = traffic->options->first_op;
	traffic->count = elements / parts;
	return elements % parts == 0 ||
	       error_set(err,
			 "--input: %" PRIu64 " elements are not %u equal parts, one for each rank",
			 elements, parts);
}

/* One part in four is empty. The others are uniform up to 8/3 of the mean, which keeps the mean. */
static uint64_t uneven_count(const struct perf_traffic *traffic, uint32_t from, uint32_t to)
{
	struct rng rng =
		rng_seeded(hash_add(hash_add(traffic->options->seed, from), to), STREAM_PARTS);

	return rng_below(&rng, 4) == 0 ? 0 : rng_below(&rng, traffic->count * 8 / 3 + 1);
}

uint64_t traffic_part_bytes(const struct perf_traffic *traffic, uint32_t from, uint32_t to)
{
	const struct perf_options *options = traffic->options;

	if (traffic->router)
		return element_size(traffic->type) *
		       (options->pattern == PERF_DISPATCH
				? moe_elements(traffic->router, from, to)
				: moe_elements(traffic->router, to, from));
	if (options->pattern == PERF_PERMUTATION && to != traffic->partners[from])
		return 0;
	if (pattern_is_pairwise(traffic->pattern) && to != traffic_next(traffic, from))
		return 0;
	if (options->pattern == PERF_INCAST && (to != traffic->root || from == to))
		return 0;
	return (options->uneven ? uneven_count(traffic, from, to) : traffic->count) *
	       element_size(traffic->type);
}

uint64_t traffic_bytes(const struct perf_traffic *traffic)
{
	uint32_t ranks = traffic->ranks;
	uint64_t all_parts = 0;

	if (!traffic->options->uneven)
		return traffic->count * element_size(traffic->type) *
		       (traffic->pattern->in_parts ? ranks : 1);
	for (uint32_t from = 0; from < ranks; from++)
		for (uint32_t to = 0; to < ranks; to++)
			all_parts += traffic_part_bytes(traffic, from, to);
	return all_parts / MAX(ranks, 1);
}
