#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "reduce/perf/report.h"

static char *render(bool json, uint64_t wrong, const char *failure)
{
	struct perf_options options = {.iterations = 20, .json = json};
	struct report_run run = {"t", "vhost", .ranks = 8, .lanes = 64, .mtu = 9000};
	struct report_row row = {
		{ELEMENT_BF16, ELEMENT_MAX, 1000001}, .time_us = 500, .p99_us = 750, .wrong = wrong,
		.tx_bytes_per_host = 1010000,
	};
	struct report report;
	char *text;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	report_begin(&report, &options, &run, out);
	report_add(&report, &row);
	report_end(&report, failure);
	fclose(out);
	return text;
}

/* A megabyte in half a millisecond is 2 GB/s, and 2 (8 - 1) / 8 of that is 3.5. */
static void table(void **state UNUSED)
{
	char *text = render(false, 3, NULL);

	assert_non_null(strstr(text, "     1000000       500000   bf16    max       500.0       "
				     "750.0    2.000    3.500       3\n"));
	assert_non_null(strstr(text, "3 FAILED"));
	free(text);
}

static void json_keeps_rows_and_cause(void **state UNUSED)
{
	char *text = render(true, 0, "cannot read \"in\xff\"");
	json_t *document = json_loads(text, 0, NULL);
	const char *type, *op, *algo, *cause;
	int bytes, wrong, tx_bytes;
	double time_us, p99_us;

	assert_int_equal(json_unpack(document, "{ss s[{si ss ss ss sF sF si si}!]}", "error",
				     &cause, "results", "bytes", &bytes, "type", &type, "op", &op,
				     "algo", &algo, "time_us", &time_us, "p99_us", &p99_us, "wrong",
				     &wrong, "tx_bytes_per_host", &tx_bytes),
			 0);
	assert_string_equal(cause, "cannot read \"in?\"");
	assert_string_equal(algo, "switch");
	assert_int_equal(bytes, 1000000);
	assert_int_equal(tx_bytes, 1010000);
	assert_true(time_us == 500 && p99_us == 750);
	json_decref(document);
	free(text);
}

static void mean_and_percentile(void **state UNUSED)
{
	int64_t times_ns[200];
	struct report_row row;

	for (size_t i = 0; i < ARRAY_SIZE(times_ns); i++)
		times_ns[i] = 1000 * (200 - i);
	report_set_times(&row, times_ns, 200);
	assert_true(row.time_us == 100.5 && row.p99_us == 198);
	report_set_times(&row, times_ns, 20);
	assert_true(row.p99_us == 20);
	report_set_times(&row, times_ns, 1);
	assert_true(row.time_us == 1 && row.p99_us == 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(table),
		cmocka_unit_test(json_keeps_rows_and_cause),
		cmocka_unit_test(mean_and_percentile),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
