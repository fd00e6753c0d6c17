/* Ranks' shares against a plain model of each pattern, and the faults that they must notice. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "reduce/numeric/fold.h"
#include "reduce/perf/share.h"

#define RANKS 7
#define ROOT 2
#define BYTES_MAX 65536

static struct perf_options options;
static struct perf_traffic traffic;
static struct share shares[RANKS];
static uint8_t inputs[RANKS][BYTES_MAX], output[BYTES_MAX];

/* Inputs are read in pieces that cross the borders of parts. */
static void begin(struct perf_options wanted, enum element_type type)
{
	size_t step = 37 * element_size(type);
	struct error err;

	options = wanted;
	assert_true(traffic_init(&traffic, &options, RANKS, &err));
	traffic_set_case(&traffic, &(struct perf_case){type, ELEMENT_SUM, .size = 7000});
	for (uint32_t rank = 0; rank < RANKS; rank++) {
		struct share *share = &shares[rank];

		*share = (struct share){0};
		assert_true(share_update(share, &traffic, rank, &err));
		for (size_t at = 0; at < share->input_bytes; at += step)
			share_read(share, at, inputs[rank] + at,
				   MIN(step, share->input_bytes - at));
	}
}

static void end(void)
{
	for (uint32_t rank = 0; rank < RANKS; rank++)
		share_free(&shares[rank]);
	traffic_free(&traffic);
}

static size_t model_sum(size_t first)
{
	struct fold_source sources[RANKS];
	size_t element_bytes = element_size(traffic.type);

	for (uint32_t rank = 0; rank < RANKS; rank++)
		sources[rank] = (struct fold_source){.data = inputs[rank] + first * element_bytes};
	fold(&(struct fold_spec){traffic.type, ELEMENT_SUM, .ranks = RANKS}, output, sources, RANKS,
	     traffic.count);
	return traffic.count * element_bytes;
}

/* Fills `output` as the collective would for `rank`, and returns its length. */
static size_t model(uint32_t rank)
{
	enum wire_kind kind = traffic.pattern->kind;
	size_t length = 0;

	if (traffic.pattern->reduces)
		return kind == WIRE_REDUCE && rank != ROOT
			       ? 0
			       : model_sum(kind == WIRE_REDUCE_SCATTER ? rank * traffic.count : 0);
	for (uint32_t from = 0; from < RANKS; from++) {
		struct exchange part = {.send_bytes = shares[from].input_bytes};

		if (kind == WIRE_ALLTOALL)
			part = shares[from].exchanges[rank];
		memcpy(output + length, inputs[from] + part.send_offset, part.send_bytes);
		length += part.send_bytes;
	}
	return length;
}

static void check_rank(uint32_t rank)
{
	const struct share *share = &shares[rank];
	size_t length = model(rank), element_bytes = element_size(traffic.type);
	size_t half = length / element_bytes / 2;

	assert_int_equal(length, share->output_bytes);
	assert_int_equal(share_compare(share, 0, output, length), 0);
	if (length == 0)
		return;
	/* Misplaced, then stale, then damaged. */
	assert_true(share_compare(share, half * element_bytes, output, half * element_bytes) >
		    half / 2);
	traffic.iteration++;
	assert_true(share_compare(share, 0, output, length) > half);
	traffic.iteration--;
	output[length - 1] ^= 1;
	assert_int_equal(share_compare(share, 0, output, length), 1);
	/* Meant for another rank. */
	if (traffic.pattern->in_parts && !traffic.pattern->same_output)
		assert_true(share_compare(share, 0, output,
					  MIN(length, model((rank + 1) % RANKS))) > 100);
}

static void right_passes_and_faults_show(void **state UNUSED)
{
	for (enum perf_pattern pattern = 0; pattern <= PERF_COLLECTIVE_COUNT; pattern++)
		for (enum element_type type = 0;
		     type < ELEMENT_TYPE_COUNT && pattern != PERF_BARRIER; type++) {
			bool uneven = pattern == PERF_COLLECTIVE_COUNT;

			begin((struct perf_options){uneven ? PERF_ALLTOALL : pattern, .root = ROOT,
						    .uneven = uneven},
			      type);
			for (uint32_t rank = 0; rank < RANKS; rank++)
				check_rank(rank);
			end();
		}
}

static void a_permutation_is_a_derangement(void **state UNUSED)
{
	bool first_sends_to[RANKS] = {0};

	for (uint64_t seed = 0; seed < 100; seed++) {
		begin((struct perf_options){PERF_PERMUTATION, .seed = seed}, ELEMENT_F32);
		for (uint32_t rank = 0; rank < RANKS; rank++) {
			assert_int_equal(shares[rank].input_bytes, 7000);
			assert_int_equal(shares[rank].output_bytes, 7000);
			assert_int_equal(shares[rank].own.send_bytes, 0);
		}
		first_sends_to[traffic.partners[0]] = true;
		end();
	}
	assert_null(memchr(first_sends_to + 1, false, RANKS - 1));
}

static void an_incast_meets_at_the_root(void **state UNUSED)
{
	begin((struct perf_options){PERF_INCAST, .root = ROOT}, ELEMENT_F32);
	for (uint32_t rank = 0; rank < RANKS; rank++) {
		assert_int_equal(shares[rank].input_bytes, rank == ROOT ? 0 : 7000);
		assert_int_equal(shares[rank].output_bytes, rank == ROOT ? 42000 : 0);
	}
	end();
}

static void uneven_parts_keep_the_mean(void **state UNUSED)
{
	const uint32_t ranks = 100;
	unsigned empty = 0;
	struct error err;

	options = (struct perf_options){PERF_ALLTOALL, .uneven = true};
	assert_true(traffic_init(&traffic, &options, ranks, &err));
	traffic_set_case(&traffic, &(struct perf_case){ELEMENT_BF16, ELEMENT_SUM, .size = 1600000});
	for (uint32_t pair = 0; pair < ranks * ranks; pair++)
		empty += traffic_part_bytes(&traffic, pair / ranks, pair % ranks) == 0;
	assert_in_range(empty, 2300, 2700);
	assert_in_range(traffic_bytes(&traffic), 1550000, 1650000);
}

static void an_earlier_input_can_be_made_again(void **state UNUSED)
{
	static const enum perf_pattern patterns[] = {PERF_ALLREDUCE, PERF_BROADCAST, PERF_ALLGATHER,
						     PERF_REDUCE_SCATTER};
	struct error err;

	for (size_t i = 0; i < 2 * ARRAY_SIZE(patterns); i++) {
		begin((struct perf_options){patterns[i / 2], .root = ROOT}, ELEMENT_BF16);

		struct traffic_call call = traffic_call(&traffic);
		size_t bytes = shares[ROOT].input_bytes;

		traffic.iteration++;
		traffic_set_case(&traffic, &(struct perf_case){i % 2 ? ELEMENT_BF16 : ELEMENT_F64,
							       ELEMENT_SUM, .size = 900});
		assert_true(share_update(&shares[ROOT], &traffic, ROOT, &err));
		share_read_past(&shares[ROOT], &call, 64, output, bytes - 64);
		assert_memory_equal(output, inputs[ROOT] + 64, bytes - 64);
		end();
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(right_passes_and_faults_show),
		cmocka_unit_test(a_permutation_is_a_derangement),
		cmocka_unit_test(an_incast_meets_at_the_root),
		cmocka_unit_test(uneven_parts_keep_the_mean),
		cmocka_unit_test(an_earlier_input_can_be_made_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
