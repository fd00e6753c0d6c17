/* Every collective gives the model's bits, whatever the network does. */
#include <stdlib.h>

#include "tests/unit/peer/net.h"

#define QUEUED 6

static const unsigned sizes[] = {1, 2, 3, 11};
static enum wire_algorithm algorithm; /* all tests run with each */

static void every_kind_type_and_operator(void **state UNUSED)
{
	for (unsigned i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct net net;

		net_open(&net, (struct net_config){.size = sizes[i],
						   .no_saturate = i == 2,
						   .algorithm = algorithm,
						   .jitter_ns = 20000});
		for (unsigned n = 0; n < WIRE_KIND_COUNT * ELEMENT_TYPE_COUNT * ELEMENT_OP_COUNT;
		     n++) {
			const struct checked_call_config call = {
				.kind = n % WIRE_KIND_COUNT,
				.type = n / WIRE_KIND_COUNT % ELEMENT_TYPE_COUNT,
				.op = n / WIRE_KIND_COUNT / ELEMENT_TYPE_COUNT,
				.count = 163,
				.root = n % sizes[i],
				.in_place = n % 2,
				.no_saturate = i == 2,
				.seed = n,
			};

			/* In a quick run each size gets every other type. */
			if ((call.type + i) % 2 && !getenv("SUMWIRE_TEST_FULL"))
				continue;
			if (wire_kind_folds(call.kind) ? element_op_is_defined(call.type, call.op)
						       : call.op <= ELEMENT_MIN)
				net_try(&net, call);
		}
		net_close(&net);
	}
}

/* Segments that are empty, short by one element, or end on a packet's boundary. */
static void awkward_lengths(void **state UNUSED)
{
	const uint64_t chunk = peer_chunk_bytes(WIRE_MTU_MIN) / 4;
	const uint64_t counts[] = {
		0, 1, 2, 10, 11, 12, 23, chunk, chunk + 1, 3 * chunk + 1, 11 * chunk - 1};

	for (unsigned i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct net net;

		net_open(&net, (struct net_config){.size = sizes[i], .algorithm = algorithm});
		for (unsigned n = 0; n < WIRE_KIND_COUNT * ARRAY_SIZE(counts); n++)
			net_try(&net,
				(struct checked_call_config){.kind = n % WIRE_KIND_COUNT,
							     .count = counts[n / WIRE_KIND_COUNT],
							     .root = n % sizes[i],
							     .in_place = true,
							     .seed = n});
		assert_int_equal(net_stats(&net).retransmissions, 0);
		net_close(&net);
	}
}

/* Each of these overflows its type, or for i32 wraps, if the sum on its way is kept in that type.
 */
static void an_average_of_equal_numbers_is_that_number(void **state UNUSED)
{
	static const struct {
		enum element_type type;
		uint64_t bits;
	} cases[] = {
		{ELEMENT_E4M3, 0x78},      {ELEMENT_E5M2, 0x7b},
		{ELEMENT_F16, 0x70e2},     {ELEMENT_BF16, 0x7f7f},
		{ELEMENT_F32, 0x7f000000}, {ELEMENT_F64, 0x7fe0000000000000},
		{ELEMENT_I32, 1000000000}, {ELEMENT_I64, INT64_MAX},
	};
	struct net net;

	net_open(&net, (struct net_config){.size = 8, .algorithm = algorithm});
	for (unsigned i = 0; i < ARRAY_SIZE(cases); i++) {
		struct checked_call check = checked_call_create(
			(struct checked_call_config){
				.type = cases[i].type, .op = ELEMENT_AVG, .count = 1},
			8);
		size_t size = element_size(cases[i].type);

		for (unsigned rank = 0; rank < 8; rank++) {
			memcpy(check.shares[rank].input, &cases[i].bits, size);
			memcpy(check.shares[rank].expected, &cases[i].bits, size);
		}
		net_submit_all(&net, &check);
		net_settle(&net);
		checked_call_verify(&check);
		checked_call_free(&check);
	}
	assert_int_equal(net_saturated(&net), 0);
	net_close(&net);
}

/* 448 + 448 - 448 is 448 with the tree's accumulator. The ring gives 0, and must say so. */
static void saturation_on_the_way_is_counted(void **state UNUSED)
{
	struct checked_call check = checked_call_create(
		(struct checked_call_config){
			.kind = WIRE_REDUCE, .type = ELEMENT_E4M3, .count = 1, .root = 2},
		3);
	bool direct = algorithm == WIRE_ALGORITHM_DIRECT;
	struct net net;

	net_open(&net, (struct net_config){.size = 3, .algorithm = algorithm});
	for (unsigned rank = 0; rank < 3; rank++)
		check.shares[rank].input[0] = rank < 2 ? 0x7e : 0xfe;
	net_submit_all(&net, &check);
	net_settle(&net);
	assert_int_equal(check.shares[2].output[0], direct ? 0x7e : 0);
	assert_int_equal(net_saturated(&net), !direct);
	checked_call_free(&check);
	net_close(&net);
}

static double draw_chance(struct rng *rng, double most)
{
	return rng_chance(rng, 0.5) ? most * (double)rng_below(rng, 101) / 100 : 0;
}

static struct net_config draw_network(struct rng *rng, uint64_t seed)
{
	struct net_config config = {.seed = seed, .size = sizes[rng_below(rng, ARRAY_SIZE(sizes))]};

	config.algorithm = algorithm;
	config.fabric = seed % NET_FABRIC_COUNT;
	config.fabric = seed % NET_FABRIC_COUNT;
	config.mtu = rng_chance(rng, 0.8) ? WIRE_MTU_MIN : WIRE_MTU_MAX;
	config.jitter_ns = rng_below(rng, UINT64_C(1) << rng_below(rng, 22));
	config.loss = draw_chance(rng, 0.3);
	config.duplication = draw_chance(rng, 0.3);
	config.straggling = draw_chance(rng, 0.02);
	config.trimming = draw_chance(rng, 0.3);
	config.marking = draw_chance(rng, 0.5);
	config.full = draw_chance(rng, 0.3);
	return config;
}

/* Ranks come to their calls at any time. The sequence wraps, and skips calls that a switch took. */
static void run_seed(uint64_t seed, size_t bytes_max)
{
	struct rng rng = rng_seeded(seed, 0);
	struct checked_call checks[QUEUED];
	unsigned submitted[11] = {0};
	struct net net;

	net_open(&net, draw_network(&rng, seed));
	for (unsigned i = 0; i < QUEUED; i++)
		checks[i] =
			net_create_call(&net, checked_call_draw(&rng, net.config.size, bytes_max));
	for (unsigned left = QUEUED * net.config.size; left > 0;) {
		unsigned rank = rng_below(&rng, net.config.size), call = submitted[rank];

		if (call == QUEUED)
			continue;
		net.ranks[rank].sequence += call == 0 ? UINT32_MAX - 3 : call % 2;
		net_submit(&net, &checks[submitted[rank]++], rank);
		net_run(&net, rng_below(&rng, UINT64_C(1) << rng_below(&rng, 28)));
		left--;
	}
	net_settle(&net);
	for (unsigned i = 0; i < QUEUED; i++) {
		checked_call_verify(&checks[i]);
		checked_call_free(&checks[i]);
	}
	net_close(&net);
}

static unsigned scale(void)
{
	return getenv("SUMWIRE_TEST_FULL") ? 3 : 1;
}

static void seeded_faults(void **state UNUSED)
{
	uint64_t seeds = algorithm <= WIRE_ALGORITHM_RING ? 150 : 24;

	for (uint64_t seed = 0; seed < seeds * scale(); seed++)
		run_seed(seed, 40000);
}

/* Several slices, more than a receiver keeps for later, and more packets than there are numbers. */
static void seeded_faults_with_long_tensors(void **state UNUSED)
{
	for (uint64_t seed = 0; seed < UINT64_C(2) * scale(); seed++) {
		struct rng rng = rng_seeded(seed, 1);
		struct net_config config = draw_network(&rng, seed);
		struct net net;

		config.size = 2 + seed % 2;
		config.fabric = NET_FLAT;
		config.loss += 0.01;
		net_open(&net, config);
		net_try(&net, (struct checked_call_config){
				      .type = ELEMENT_I64, .count = 600001, .in_place = true});
		net_try(&net, (struct checked_call_config){
				      .kind = WIRE_REDUCE + seed % 5,
				      .type = ELEMENT_I64,
				      .count = algorithm == WIRE_ALGORITHM_RING ? 420001 : 600001,
				      .root = 1});
		net_close(&net);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_type_and_operator),
		cmocka_unit_test(awkward_lengths),
		cmocka_unit_test(an_average_of_equal_numbers_is_that_number),
		cmocka_unit_test(saturation_on_the_way_is_counted),
		cmocka_unit_test(seeded_faults),
		cmocka_unit_test(seeded_faults_with_long_tensors),
	};
	const struct CMUnitTest for_all[] = {
		cmocka_unit_test(an_average_of_equal_numbers_is_that_number),
		cmocka_unit_test(seeded_faults),
	};
	int failed = 0;

	/* test_forests.c has the rest for the others. */
	for (algorithm = WIRE_ALGORITHM_DIRECT; algorithm < WIRE_ALGORITHM_COUNT; algorithm++) {
		const char *name = wire_algorithm_name(algorithm);

		failed += algorithm <= WIRE_ALGORITHM_RING
				  ? cmocka_run_group_tests_name(name, tests, NULL, NULL)
				  : cmocka_run_group_tests_name(name, for_all, NULL, NULL);
	}
	return failed;
}
