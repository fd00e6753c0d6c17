/* The slowest rank of a tree of two levels, from arrival times that are worked out by hand. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/macros.h"
#include "control/cli/top/slowest.h"

/* Ranks 0 and 1 meet at leaf1, 2 and 3 at leaf2, and the leaves at two spines. */
enum {
	LEAF1 = 4,
	LEAF2,
	ROOT
};
static const char *const names[] = {"h1", "h2", "h3", "h4", "leaf1", "leaf2"};

/* After 10 chunks that each rank sent at these times, on links without delay. */
static json_t *tree_of(const int sent_ns[4])
{
	int left = MAX(sent_ns[0], sent_ns[1]), right = MAX(sent_ns[2], sent_ns[3]);
	json_t *nodes = json_array();

	for (int rank = 0; rank < 4; rank++) {
		int late_ns = MAX(sent_ns[rank] - sent_ns[rank ^ 1], 0);

		json_array_append_new(nodes,
				      json_pack("{si ss si}", "parent", LEAF1 + rank / 2, "host",
						names[rank], "late_ns", 10 * late_ns));
	}
	for (int leaf = LEAF1; leaf < ROOT; leaf++) {
		int late_ns = MAX(leaf == LEAF1 ? left - right : right - left, 0);

		json_array_append_new(nodes, json_pack("{si si s[{si}]}", "parent", ROOT, "late_ns",
						       10 * late_ns, "engines", "chunks", 10));
	}
	json_array_append_new(nodes, json_pack("{sn s[{si} {si}]}", "parent", "engines", "chunks",
					       4, "chunks", 6));
	return json_pack("{so}", "nodes", nodes);
}

static json_t *engine_of(json_t *tree, int id)
{
	json_t *node = json_array_get(json_object_get(tree, "nodes"), id);

	return json_array_get(json_object_get(node, "engines"), 0);
}

static void stall(json_t *tree, int at, int awaited, int missing, uint64_t waited_ms)
{
	json_object_set_new(engine_of(tree, at), "stall",
			    json_pack("{si ss si sI}", "for_node", awaited, "for",
				      awaited < ROOT ? names[awaited] : "spine1",
				      "children_missing", missing, "waited_ns",
				      (json_int_t)waited_ms * NS_PER_MS));
}

/* `name` is NULL for nobody. */
static void expect(const json_t *before, const json_t *after, const char *name, const char *key,
		   uint64_t value)
{
	json_t *found = slowest_find(before, after);

	assert_int_equal(json_is_null(found), !name);
	if (name) {
		assert_string_equal(json_string_value(json_object_get(found, "name")), name);
		assert_int_equal(json_integer_value(json_object_get(found, key)), value);
	}
	json_decref(found);
}

static void the_lag_is_from_the_first_rank_to_the_last(UNUSED void **state)
{
	static const struct {
		int sent_ns[4];
		const char *name;
		int lag_ns;
	} cases[] = {
		{{0, 0, 0, 700}, "h4", 700},       {{0, 500, 0, 0}, "h2", 500},
		{{0, 600, 900, 890}, "h3", 900}, /* h2 is far later than its sibling, and h3 hardly
						  */
		{{300, 100, 200, 250}, "h1", 200}, {{5, 5, 5, 5}, NULL, 0},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		json_t *tree = tree_of(cases[i].sent_ns);

		expect(NULL, tree, cases[i].name, "lag_ns", cases[i].lag_ns);
		expect(tree, tree, NULL, NULL, 0);
		json_object_set_new(engine_of(tree, LEAF2), "chunks", json_null());
		expect(NULL, tree, NULL, NULL, 0);
		json_decref(tree);
	}
}

static void a_stall_is_followed_down(UNUSED void **state)
{
	json_t *tree = tree_of((const int[]){9, 0, 0, 0});

	stall(tree, LEAF1, ROOT, 0, 900);
	stall(tree, ROOT, LEAF2, 1, 49);
	expect(tree, tree, NULL, NULL, 0);
	stall(tree, ROOT, LEAF2, 1, 800);
	expect(tree, tree, "leaf2", "awaited_ns", 800 * NS_PER_MS);
	stall(tree, LEAF2, 3, 1, 700);
	expect(tree, tree, "h4", "rank", 3);
	expect(NULL, tree, "h1", "lag_ns", 9);
	stall(tree, LEAF2, 3, 1, 1000);
	expect(NULL, tree, "h4", "awaited_ns", NS_PER_S);
	json_decref(tree);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_lag_is_from_the_first_rank_to_the_last),
		cmocka_unit_test(a_stall_is_followed_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
