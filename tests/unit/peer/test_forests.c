/* The algorithms that are forests give the bits of their model, on any fabric. */
#include <stdlib.h>

#include "tests/unit/peer/net.h"

static const enum wire_algorithm algorithms[] = {WIRE_ALGORITHM_RING, WIRE_ALGORITHM_HALVING,
						 WIRE_ALGORITHM_TREE, WIRE_ALGORITHM_HIERARCHICAL,
						 WIRE_ALGORITHM_HOSTS};
static const enum wire_kind kinds[] = {WIRE_ALLREDUCE, WIRE_REDUCE, WIRE_REDUCE_SCATTER,
				       WIRE_BROADCAST, WIRE_ALLGATHER};

static unsigned scale(void)
{
	return getenv("SUMWIRE_TEST_FULL") ? 2 : 1;
}

static void every_type_and_operator(void **state UNUSED)
{
	for (unsigned i = 0; i < ARRAY_SIZE(algorithms); i++) {
		struct net net;

		net_open(&net, (struct net_config){.size = 6,
						   .seed = i,
						   .algorithm = algorithms[i],
						   .fabric = i ? NET_NODES : NET_TORUS,
						   .no_saturate = i == 2});
		for (unsigned n = 0; n < 3 * ELEMENT_TYPE_COUNT * ELEMENT_OP_COUNT; n++) {
			const struct checked_call_config call = {
				.kind = kinds[n % 3],
				.type = n / 3 % ELEMENT_TYPE_COUNT,
				.op = n / 3 / ELEMENT_TYPE_COUNT,
				.count = n % 3 == 2 ? 163 : 1201,
				.root = n / 3 % 6,
				.in_place = n % 2,
				.no_saturate = i == 2,
				.seed = n,
			};

			/* In a quick run the algorithms take turns at the kinds of call. */
			if (element_op_is_defined(call.type, call.op) &&
			    (scale() > 1 || (n + n / 3 + i) % 3 == 0))
				net_try(&net, call);
		}
		net_close(&net);
	}
}

/* BF16 shows every rounding, and so any other tree. Some lengths leave owners without a segment. */
static void any_ranks_and_places(void **state UNUSED)
{
	for (unsigned seed = 0; seed < 240 * scale(); seed++) {
		struct rng rng = rng_seeded(seed, 0);
		unsigned size = 2 + seed / 15 % 35;
		struct net net;

		net_open(&net, (struct net_config){.size = size,
						   .seed = seed,
						   .algorithm = algorithms[seed % 5],
						   .fabric = seed % NET_FABRIC_COUNT,
						   .jitter_ns = 20000});
		for (unsigned i = 0; i < ARRAY_SIZE(kinds); i++) {
			bool has_parts =
				kinds[i] == WIRE_REDUCE_SCATTER || kinds[i] == WIRE_ALLGATHER;

			net_try(&net,
				(struct checked_call_config){
					.kind = kinds[i],
					.type = ELEMENT_BF16,
					.count = 1 + rng_below(&rng, has_parts ? 700 : 700 * size),
					.root = rng_below(&rng, size),
					.in_place = true,
					.seed = seed,
				});
		}
		net_try(&net, (struct checked_call_config){.kind = WIRE_BARRIER});
		net_close(&net);
	}
}

static uint64_t highest_index;

/* Rank 1 never gets a word through. */
static bool note_index(struct net *net UNUSED, unsigned to UNUSED, const struct peer_packet *packet)
{
	if (packet->type == PEER_DATA)
		highest_index = MAX(highest_index, packet->position.index);
	return packet->from != 1 || packet->type != PEER_DATA;
}

/* While one rank is held up the others stop within the window, however long the tensor is. */
static void a_late_rank_holds_the_others_within_the_window(void **state UNUSED)
{
	const struct checked_call_config config = {
		.type = ELEMENT_I64, .count = 900001, .in_place = true};
	struct net net;

	net_open(&net, (struct net_config){.size = 3,
					   .mtu = WIRE_MTU_MAX,
					   .algorithm = WIRE_ALGORITHM_HALVING,
					   .loss = 0.01,
					   .jitter_ns = 20000});

	struct checked_call check = net_create_call(&net, config);

	net.tap = note_index;
	net_submit_all(&net, &check);
	net_run(&net, NS_PER_S);
	/* Each index stands for half a packet of the tensor. */
	assert_in_range(highest_index * peer_chunk_bytes(WIRE_MTU_MAX) / 2, 1 << 20, 3 << 20);
	net.tap = NULL;
	net_settle(&net);
	checked_call_verify(&check);
	checked_call_free(&check);
	net_close(&net);
}

/* Many windows, on networks that lose, repeat and refuse. */
static void long_tensors_with_faults(void **state UNUSED)
{
	for (unsigned seed = 0; seed < 2 * scale(); seed++) {
		struct net net;

		net_open(&net, (struct net_config){.size = 4,
						   .seed = seed,
						   .algorithm = algorithms[(seed + 2) % 5],
						   .fabric = NET_NODES + seed % 2,
						   .jitter_ns = 100000,
						   .loss = 0.05,
						   .duplication = 0.05,
						   .straggling = 0.001,
						   .full = 0.1});
		net_try(&net,
			(struct checked_call_config){.kind = kinds[seed % 2 ? 1 + seed / 2 % 4 : 0],
						     .type = ELEMENT_I64,
						     .count = 700001,
						     .root = 1,
						     .in_place = true});
		net_close(&net);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_type_and_operator),
		cmocka_unit_test(any_ranks_and_places),
		cmocka_unit_test(a_late_rank_holds_the_others_within_the_window),
		cmocka_unit_test(long_tensors_with_faults),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
