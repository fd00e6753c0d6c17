#include "switch/offline/replay/results.h"

#include <limits.h>
#include <string.h>

#define LINES_PER_KIND_MAX 8

typedef void line_printer(FILE *out, const char *prefix, const char *text);

static const char *text_at(json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

/* NULL if it passed. */
static const char *cause_of(json_t *result)
{
	const char *error = text_at(result, "error");

	return error ? error : text_at(json_object_get(result, "difference"), "text");
}

static void print_line(FILE *out, const char *prefix, const char *text)
{
	fprintf(out, "%s%s\n", prefix, text);
}

/* Those of one kind are next to each other. */
static void print_differences(FILE *out, const char *prefix, json_t *differences, size_t first,
			      line_printer *print)
{
	size_t i, left_out = 0, of_kind = 0;
	const char *kind = "";
	json_t *difference;
	char text[64];

	json_array_foreach(differences, i, difference) {
		of_kind = strcmp(kind, text_at(difference, "kind")) == 0 ? of_kind + 1 : 1;
		kind = text_at(difference, "kind");
		if (of_kind > LINES_PER_KIND_MAX)
			left_out++;
		else if (i >= first)
			print(out, prefix, text_at(difference, "text"));
	}
	snprintf(text, sizeof(text), "and %zu more, which --json lists", left_out);
	if (left_out)
		print(out, prefix, text);
}

void results_print_differences(FILE *out, const char *prefix, json_t *differences)
{
	print_differences(out, prefix, differences, 0, print_line);
}

/* The differences from `first` on, and where the actual output is. */
static void print_details(FILE *out, const char *prefix, json_t *result, size_t first,
			  line_printer *print)
{
	char text[2 * PATH_MAX];

	print_differences(out, prefix, json_object_get(result, "differences"), first, print);
	if (!text_at(result, "actual_output"))
		return;
	snprintf(text, sizeof(text), "the actual output is in %s",
		 text_at(result, "actual_output"));
	print(out, prefix, text);
}

size_t results_failed(json_t *results)
{
	size_t i, failed = 0;
	json_t *result;

	json_array_foreach(results, i, result)
		failed += cause_of(result) != NULL;
	return failed;
}

void results_print(FILE *out, json_t *results, bool updated)
{
	size_t i, failed = results_failed(results);
	json_t *result;

	json_array_foreach(results, i, result) {
		if (cause_of(result))
			fprintf(out, "FAILED  %s: %s\n", text_at(result, "name"), cause_of(result));
		else
			fprintf(out, "%-7s %s\n", updated ? "updated" : "ok",
				text_at(result, "name"));
		print_details(out, "        ", result, !text_at(result, "error"), print_line);
	}
	fprintf(out, "%zu %s, %zu failed\n", json_array_size(results) - failed,
		updated ? "updated" : "passed", failed);
}

void results_print_tap(FILE *out, json_t *results)
{
	json_t *result;
	size_t i;

	fprintf(out, "TAP version 13\n1..%zu\n", json_array_size(results));
	json_array_foreach(results, i, result) {
		fprintf(out, "%sok %zu - ", cause_of(result) ? "not " : "", i + 1);
		/* A bare "# SKIP" in a name would excuse a failure. */
		for (const char *at = text_at(result, "name"); *at; at++)
			fprintf(out, "%s%c", strchr("#\\", *at) ? "\\" : "", *at);
		fputc('\n', out);
		if (text_at(result, "error"))
			print_line(out, "# ", text_at(result, "error"));
		print_details(out, "# ", result, 0, print_line);
	}
}

/* Texts come through summary_text, so they are UTF-8 without control characters. */
static void print_escaped(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("<>&\"", *text))
			fprintf(out, "&#%d;", *text);
		else
			fputc(*text, out);
	}
}

static void print_escaped_line(FILE *out, const char *prefix, const char *text)
{
	fputs(prefix, out);
	print_escaped(out, text);
	fputc('\n', out);
}

static void print_attribute(FILE *out, const char *name, const char *text)
{
	fprintf(out, " %s=\"", name);
	print_escaped(out, text);
	fputc('"', out);
}

/* Some test runners show the message, and some the body. */
static void print_failure(FILE *out, json_t *result)
{
	const char *error = text_at(result, "error"), *tag = error ? "error" : "failure";

	fprintf(out, ">\n      <%s", tag);
	print_attribute(out, "message", cause_of(result));
	fputc('>', out);
	if (error)
		print_escaped_line(out, "", error);
	print_details(out, "", result, 0, print_escaped_line);
	fprintf(out, "</%s>\n    </testcase>\n", tag);
}

void results_print_junit(FILE *out, json_t *results)
{
	size_t i, errors = 0;
	json_t *result;

	json_array_foreach(results, i, result)
		errors += text_at(result, "error") != NULL;
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
		"  <testsuite name=\"sumwire replay\" tests=\"%zu\" failures=\"%zu\" "
		"errors=\"%zu\">\n",
		json_array_size(results), results_failed(results) - errors, errors);
	json_array_foreach(results, i, result) {
		fputs("    <testcase classname=\"replay\"", out);
		print_attribute(out, "name", text_at(result, "name"));
		if (cause_of(result))
			print_failure(out, result);
		else
			fputs("/>\n", out);
	}
	fputs("  </testsuite>\n</testsuites>\n", out);
}
