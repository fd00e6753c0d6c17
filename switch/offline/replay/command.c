#include "switch/offline/replay/command.h"

#include "base/fileset.h"
#include "base/outfile.h"
#include "control/topology/load.h"
#include "switch/dpdk/eal.h"
#include "switch/offline/replay/cases.h"
#include "switch/offline/replay/explain.h"
#include "switch/offline/replay/results.h"

#define EXIT_USAGE 2
#define LEARNING_SWITCH "switches: [{name: s1}]"

struct command_line {
	struct replay_request request;
	const char *config, *filter, *junit;
	int folders, json, tap;
	json_t *cases; /* those in the folders */
	FILE *report;  /* standard output, unless a capture or JUnit goes there */
};

static void print_json(FILE *out, json_t *value)
{
	json_dumpf(value, out, JSON_INDENT(2));
	fputc('\n', out);
	json_decref(value);
}

static int fail(const struct command_line *line, const struct error *err)
{
	json_t *text = summary_text(err->text);

	fprintf(stderr, "sumwire: %s\n", json_string_value(text));
	if (line->json)
		print_json(line->report, json_pack("{s:O}", "error", text));
	else if (line->tap)
		fprintf(line->report, "Bail out! %s\n", json_string_value(text));
	json_decref(text);
	return EXIT_FAILURE;
}

static int run_captures(const struct command_line *line)
{
	const struct output_paths *paths = &line->request.paths;
	int status = EXIT_SUCCESS;
	struct replay_summary summary;
	struct error err;

	summary_init(&summary);
	if (!replay_and_explain(&line->request, &summary, &err))
		status = fail(line, &err);
	else if (line->json)
		print_json(line->report, summary_to_json(&summary));
	else
		summary_print(line->report, &summary);
	if (json_array_size(summary.differences)) {
		fflush(line->report);
		fprintf(stderr,
			"sumwire: the output differs from %s; if that is meant, pass --update\n",
			text_quote_path(paths->expect).text);
		results_print_differences(stderr, "  ", summary.differences);
		status = EXIT_FAILURE;
	} else if (paths->expect && !status && !line->json) {
		fprintf(line->report, "%s %s\n", paths->update ? "updated" : "the output matches",
			paths->expect);
	}
	summary_free(&summary);
	return status;
}

static bool run_each(const struct command_line *line, json_t *results, struct error *err)
{
	struct outfile junit = {0};
	json_t *item;
	size_t i;

	if (line->junit && !outfile_open(&junit, line->junit, err))
		return false;
	json_array_foreach(line->cases, i, item) {
		if (json_array_append_new(results, cases_run(item, &line->request)) != 0) {
			outfile_discard(&junit);
			return error_set(err, "out of memory");
		}
	}
	if (!line->junit)
		return true;
	results_print_junit(junit.stream, results);
	return outfile_commit(&junit, err);
}

static int run_folders(const struct command_line *line)
{
	json_t *results = json_array();
	struct error err;
	bool ran = run_each(line, results, &err);
	size_t failed = results_failed(results);

	if (!ran)
		fail(line, &err);
	else if (line->json)
		print_json(line->report, json_pack("{s:I, s:I, s:O}", "passed",
						   (json_int_t)(json_array_size(results) - failed),
						   "failed", (json_int_t)failed, "cases", results));
	else if (line->tap)
		results_print_tap(line->report, results);
	else
		results_print(line->report, results, line->request.paths.update);
	if (failed && line->request.is_just_recorded)
		fputs("sumwire: the recording is kept, but has no expectation; mend its "
		      "topology.yaml, "
		      "and run `sumwire replay --update` on its folder\n",
		      stderr);
	json_decref(results);
	return ran && !failed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static bool unpack(json_t *words, struct command_line *line)
{
	struct replay_request *request = &line->request;
	int update = false, wants_paths = false, is_recorded = false, trace_count = 0;

	if (json_unpack(words, "{s:o, s?o, s?s, s?s, s?s, s?b, s?i, s?s}", "captures",
			&request->captures, "fabric", &request->fabric_options, "config",
			&line->config, "out", &request->paths.out, "expect", &request->paths.expect,
			"update", &update, "trace", &trace_count, "trace-filter",
			&request->trace_filter) != 0 ||
	    json_unpack(words, "{s?s, s?s, s?b, s?b, s?b}", "filter", &line->filter, "junit",
			&line->junit, "folders", &line->folders, "json", &line->json, "tap",
			&line->tap) != 0 ||
	    json_unpack(words, "{s?s, s?s, s?b, s?b}", "time", &request->time, "order",
			&request->order, "paths", &wants_paths, "recorded", &is_recorded) != 0)
		return false;
	request->trace_count = trace_count;
	request->paths.update = update;
	request->wants_paths = wants_paths;
	request->is_just_recorded = is_recorded;

	const char *file = line->folders ? line->junit : request->paths.out;

	line->report = file && strcmp(file, "-") == 0 ? stderr : stdout;
	return true;
}

static bool find_cases(const struct command_line *line, struct error *err)
{
	json_t *folder;
	size_t i;

	json_array_foreach(line->request.captures, i, folder)
		if (!cases_find(json_string_value(folder), line->cases, err))
			return false;
	return true;
}

static bool add_files(struct fileset *files, const struct replay_request *request,
		      struct error *err)
{
	const struct output_paths *paths = &request->paths;
	const struct case_files *others = &request->files;
	json_t *capture;
	size_t i;

	json_array_foreach(request->captures, i, capture)
		if (!fileset_add_input(files, "the capture", json_string_value(capture), err))
			return false;
	return fileset_add_input(files, "the topology", request->case_config, err) &&
	       (paths->update ? fileset_add_output : fileset_add_input)(files, "the expectation",
									paths->expect, err) &&
	       (paths->update ? fileset_add_output : fileset_add_input)(files, "the expected paths",
									others->paths, err) &&
	       fileset_add_input(files, "the lab's faults", others->lab_faults, err) &&
	       fileset_add_input(files, "the assertions", others->assertions, err) &&
	       fileset_add_input(files, "the lab's addresses", others->lab_addresses, err) &&
	       fileset_add_input(files, "the lab's drops", others->lab_drops, err) &&
	       fileset_add_output(files, "the actual output", others->actual, err) &&
	       fileset_add_output(files, "the actual paths", others->actual_paths, err) &&
	       fileset_add_output(files, "--out", paths->out, err);
}

/* A case that is reached twice writes the same bytes twice, which does no harm. */
static bool add_cases(struct fileset *files, const struct command_line *line, struct error *err)
{
	json_t *seen = json_object(), *item;
	char folder[PATH_MAX];
	bool distinct = true;
	size_t i;

	json_array_foreach(line->cases, i, item) {
		struct replay_request request = cases_request(item, &line->request);

		if (realpath(json_string_value(json_object_get(item, "name")), folder)) {
			if (json_object_get(seen, folder))
				continue;
			json_object_set_new_nocheck(seen, folder, json_true());
		}
		distinct = distinct && add_files(files, &request, err);
	}
	json_decref(seen);
	return distinct;
}

static bool check_files(const struct command_line *line, struct error *err)
{
	struct fileset files = {0};
	bool distinct = fileset_add_input(&files, "the topology", line->config, err) &&
			add_files(&files, &line->request, err) && add_cases(&files, line, err) &&
			fileset_add_output(&files, "--junit", line->junit, err) &&
			fileset_add_streams(&files, err);

	fileset_free(&files);
	return distinct;
}

static int run_checked(struct command_line *line)
{
	struct capture_filter *filter = NULL;
	struct error err;
	struct topology_source *config =
		line->config
			? topology_source_read(line->config, &err)
			: topology_source_from_text("the default switch", LEARNING_SWITCH, &err);
	int status;

	if (!config || (line->filter && !(filter = capture_filter_create(line->filter, &err))) ||
	    !eal_start_quickly(&err)) {
		status = fail(line, &err);
	} else {
		line->request.config = config;
		line->request.config_name = line->config;
		line->request.filter = filter;
		status = line->folders ? run_folders(line) : run_captures(line);
		eal_stop();
	}
	capture_filter_destroy(filter);
	topology_source_free(config);
	return status;
}

static int run(struct command_line *line)
{
	struct error err;
	int status;

	if (line->folders && !find_cases(line, &err)) {
		status = fail(line, &err);
	} else if (!check_files(line, &err)) {
		fail(line, &err);
		status = EXIT_USAGE;
	} else {
		status = run_checked(line);
	}
	if (fflush(stdout) == 0 && !ferror(stdout))
		return status;
	perror("sumwire: cannot write the output");
	return EXIT_FAILURE;
}

int replay_command(int argc, char **argv)
{
	json_t *words = argc == 2 ? json_loads(argv[1], 0, NULL) : NULL;
	struct command_line line = {.cases = json_array()};
	int status = EXIT_USAGE;

	if (unpack(words, &line))
		status = run(&line);
	else
		fprintf(stderr, "sumwire-offline: run `sumwire replay` instead\n");
	json_decref(line.cases);
	json_decref(words);
	return status;
}
