#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/heap.h"
#include "base/macros.h"
#include "base/rng.h"

#define NODES 50

/* The model: a time and a turn for each node, searched in full. */
struct model {
	uint64_t time_ns[NODES], turn[NODES], turns;
};

static int model_first(const struct model *model)
{
	int first = -1;

	for (int i = 0; i < NODES; i++)
		if (model->time_ns[i] != TIME_NEVER &&
		    (first < 0 || model->time_ns[i] < model->time_ns[first] ||
		     (model->time_ns[i] == model->time_ns[first] &&
		      model->turn[i] < model->turn[first])))
			first = i;
	return first;
}

static void agrees_with_a_linear_search(void **state UNUSED)
{
	struct heap_node nodes[NODES] = {0};
	struct heap heap = {0};
	struct model model = {0};
	struct rng rng = rng_seeded(1, 0);

	for (int i = 0; i < NODES; i++)
		model.time_ns[i] = TIME_NEVER;
	for (int step = 0; step < 100000; step++) {
		uint64_t time_ns = rng_chance(&rng, 0.1) ? TIME_NEVER : rng_below(&rng, 20);
		unsigned index = rng_below(&rng, NODES);
		int first = model_first(&model);

		assert_int_equal(heap_deadline(&heap),
				 first < 0 ? TIME_NEVER : model.time_ns[first]);
		if (rng_chance(&rng, 0.7)) {
			heap_set(&heap, &nodes[index], time_ns);
			if (model.time_ns[index] != time_ns)
				model.turn[index] = model.turns++;
			model.time_ns[index] = time_ns;
		} else if (first >= 0 && model.time_ns[first] <= time_ns) {
			assert_ptr_equal(heap_pop(&heap, time_ns), &nodes[first]);
			model.time_ns[first] = TIME_NEVER;
		} else {
			assert_null(heap_pop(&heap, time_ns));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_a_linear_search)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
