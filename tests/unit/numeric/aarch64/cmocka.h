/* As much of cmocka as these tests use, so that tests/aarch64.sh needs no arm64 libraries. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct CMUnitTest {
	const char *name;
	void (*run)(void **state);
};

#define cmocka_unit_test(function) ((struct CMUnitTest){#function, function})
#define cmocka_run_group_tests(tests, setup, teardown) \
	run_tests(tests, sizeof(tests) / sizeof((tests)[0]))

#define fail_msg(format, ...) \
	(fprintf(stderr, "%s:%d: " format "\n", __FILE__, __LINE__, __VA_ARGS__), exit(1))
#define assert_true(condition) ((condition) ? (void)0 : fail_msg("failed: %s", #condition))
#define assert_false(condition) assert_true(!(condition))
#define assert_int_equal(a, b) assert_true((uint64_t)(a) == (uint64_t)(b))
#define assert_string_equal(a, b) assert_true(strcmp(a, b) == 0)

static inline int run_tests(const struct CMUnitTest *tests, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		tests[i].run(NULL);
		printf("ok %s\n", tests[i].name);
	}
	return 0;
}
