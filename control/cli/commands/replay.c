/* sumwire replay and sumwire record (docs/replay.md). Both end by exec'ing sumwire-offline. */
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/outfile.h"
#include "base/units.h"
#include "control/cli/capture/client.h"
#include "control/lab/programs.h"
#include "control/pcap/filter.h"
#include "control/pcap/recorder.h"
#include "control/pcap/tolerance.h"
#include "control/pcap/traces.h"
#include "control/rpc/method.h"

static bool check_filter(UNUSED const char *key, const char *text, struct error *err)
{
	return capture_filter_check(text, err);
}

static bool check_tolerance(const char *key, const char *text, struct error *err)
{
	struct error cause;

	return tolerance_set(&(struct tolerance){0}, key, text, &cause) ||
	       error_set(err, "--%s", cause.text);
}

static bool is_stream(const char *path)
{
	return path && strcmp(path, "-") == 0;
}

static bool check_captures(json_t *params, struct error *err)
{
	const char *out = rpc_text(params, "out"), *expect = rpc_text(params, "expect");
	bool update = json_object_get(params, "update");
	unsigned streams = is_stream(expect) + is_stream(rpc_text(params, "config"));
	json_t *capture;
	size_t i;

	if (json_object_get(params, "tap") || json_object_get(params, "junit"))
		return error_set(err, "--tap and --junit report on cases; name a folder of them");
	if (json_object_get(params, "paths"))
		return error_set(err, "--paths is for cases; name a folder of them");
	if (!expect && (rpc_text(params, "time") || rpc_text(params, "order")))
		return error_set(err, "--time and --order are for a comparison; give --expect");
	if (update && (!expect || outfile_is_stdout(expect)))
		return error_set(err, "--update needs --expect with the file to write");
	if (is_stream(out) && isatty(STDOUT_FILENO))
		return error_set(
			err, "--out -: a capture is not for a terminal; pipe it, or name a file");
	json_array_foreach(json_object_get(params, "captures"), i, capture) {
		const char *path = json_string_value(capture);

		if (is_stream(path) && isatty(STDIN_FILENO))
			return error_set(err, "standard input is a terminal; pipe a capture in");
		streams += is_stream(path);
	}
	return streams < 2 || error_set(err, "standard input can be read only once");
}

static bool check_folders(const struct invocation *invocation, struct error *err)
{
	json_t *params = invocation->params;

	if (json_object_get(params, "out") || json_object_get(params, "expect") ||
	    json_object_get(params, "trace"))
		return error_set(
			err,
			"--out, --expect and --trace are for captures, and a folder holds cases; "
			"name the files in it");
	if (json_object_get(params, "paths") && !json_object_get(params, "update"))
		return error_set(err, "--paths needs --update");
	return !(invocation->json && json_object_get(params, "tap")) ||
	       error_set(err, "--json and --tap both want standard output; give one");
}

/* Adds "folders" to the parameters. */
static bool check_usage(struct invocation *invocation, struct error *err)
{
	json_t *paths = json_object_get(invocation->params, "captures"), *path;
	size_t i, folders = 0;
	struct stat status;

	json_array_foreach(paths, i, path) {
		if (is_stream(json_string_value(path)))
			continue;
		if (stat(json_string_value(path), &status) != 0) {
			invocation->exit_status = EXIT_FAILURE;
			return error_set(err, "%s: %m", json_string_value(path));
		}
		folders += S_ISDIR(status.st_mode);
	}
	invocation->exit_status = EXIT_USAGE;
	json_object_set_new(invocation->params, "folders", json_boolean(folders));
	if (folders && folders < json_array_size(paths))
		return error_set(err, "name either captures or folders of cases, not both");
	return folders ? check_folders(invocation, err) : check_captures(invocation->params, err);
}

/* Makes the parameter a number. */
static bool check_trace(json_t *params, struct error *err)
{
	const char *text = rpc_text(params, "trace");
	uint64_t count;

	if (!text)
		return !rpc_text(params, "trace-filter") ||
		       error_set(err, "--trace-filter needs --trace");
	if (!units_parse_count(text, 1, TRACES_MAX, &count, err))
		return error_wrap(err, "--trace");
	json_object_set_new(params, "trace", json_integer(count));
	return true;
}

/* Turns any name of standard output into "-", so that the summary is not mixed into it. */
static void name_standard_output(json_t *params, const char *key)
{
	if (outfile_is_stdout(rpc_text(params, key)))
		json_object_set_new(params, key, json_string("-"));
}

/* Returns only on failure. */
static json_t *exec_replay(struct invocation *invocation, json_t *params, struct error *err)
{
	json_object_set_new(params, "json", json_boolean(invocation->json));

	char *words = json_dumps(params, JSON_COMPACT);

	if (words)
		lab_programs_exec_offline((const char *[]){"replay", words, NULL}, err);
	else
		error_format(err, "out of memory");
	invocation->exit_status = EXIT_FAILURE;
	free(words);
	return NULL;
}

static json_t *replay(struct invocation *invocation, struct error *err)
{
	if (!check_usage(invocation, err) || !check_trace(invocation->params, err))
		return NULL;
	name_standard_output(invocation->params, "out");
	name_standard_output(invocation->params, "junit");
	json_object_set(invocation->params, "fabric", invocation->fabric);
	return exec_replay(invocation, invocation->params, err);
}

static bool record_into(struct recorder *recorder, struct capture_client *client, struct error *err)
{
	struct recorder_totals totals;

	fputs("sumwire: listening, to record a case\n", stderr);
	while (capture_client_wait(client, recorder_drain(recorder, client->ring)) &&
	       !recorder_has_failed(recorder))
		;
	capture_client_stop(client);
	recorder_drain(recorder, client->ring);
	if (!recorder_finish(recorder, &totals, err))
		return false;

	uint64_t missed = atomic_load(&client->ring->missed);

	fprintf(stderr,
		"sumwire: recorded %" PRIu64 " frames, %" PRIu64 " drops and %" PRIu64 " changes\n",
		totals.sent, totals.dropped, totals.changes);
	if (missed)
		fprintf(stderr,
			"sumwire: warning: %" PRIu64
			" more were missed, so the case is not all that "
			"happened; give a larger --buffer\n",
			missed);
	return true;
}

/* The replay that ends it writes the expectation. */
static json_t *record(struct invocation *invocation, struct error *err)
{
	json_t *update = json_pack("{s:[O], s:b, s:b, s:b}", "captures",
				   json_object_get(invocation->params, "case"), "folders", true,
				   "update", true, "recorded", true);
	struct recorder *recorder = recorder_open(rpc_text(invocation->params, "case"), err);
	struct capture_client client;
	bool is_recorded = false;

	json_object_del(invocation->params, "case");
	if (recorder && capture_client_open(&client, invocation, "watch.record", -1, err)) {
		is_recorded = record_into(recorder, &client, err);
		capture_client_close(&client);
	}
	if (recorder)
		recorder_close(recorder);
	if (is_recorded) {
		signal(SIGALRM, SIG_IGN); /* Ctrl-C has set an alarm, which outlasts exec */
		exec_replay(invocation, update, err);
	}
	json_decref(update);
	return NULL;
}

const struct command replay_commands[] = {
	{
		.name = "replay",
		.summary = "Run captures through the switch on virtual time",
		.details = "It needs no lab and no privileges, and the same input gives the same "
			   "bytes.\n"
			   "A case is a folder with captures, expected.pcapng and maybe "
			   "topology.yaml\nand assert.yaml. `sumwire record` makes one.\n",
		.arguments =
			WORDS({.name = "CAPTURE",
			       .key = "captures",
			       .help = "pcap or pcapng, maybe gzipped; - for standard input; or a "
				       "folder of cases",
			       .repeats = true}),
		.options =
			WORDS({.name = "config",
			       .value = "TOPOLOGY",
			       .help = "a preset or a YAML file (default: one learning switch)"},
			      {.name = "out",
			       .value = "FILE",
			       .help = "write pcapng, with an interface for each port; - for "
				       "standard output"},
			      {.name = "expect",
			       .value = "FILE",
			       .help = "compare with an earlier output, and fail at a difference"},
			      {.name = "update",
			       .help = "rewrite the expectation instead",
			       .kind = WORD_SET},
			      {.name = "paths",
			       .help = "with --update: also hold older cases to their paths",
			       .kind = WORD_SET},
			      {.name = "time",
			       .value = "TOLERANCE",
			       .help = "how late or early a packet may be: exact, 10us or ignore",
			       .check = check_tolerance},
			      {.name = "order",
			       .value = "MODE",
			       .help = "exact, flow (only within each flow) or ignore",
			       .check = check_tolerance},
			      {.name = "filter",
			       .value = "BPF",
			       .help = "replay only the packets that match, such as 'tcp port 80'",
			       .check = check_filter},
			      {.name = "trace",
			       .value = "N",
			       .help = "tell each decision taken for the first N packets"},
			      {.name = "trace-filter",
			       .value = "BPF",
			       .help = "trace only packets that match, and replay all",
			       .check = check_filter},
			      {.name = "tap", .help = "report on cases in TAP", .kind = WORD_SET},
			      {.name = "junit",
			       .value = "FILE",
			       .help = "also report on cases in JUnit XML"}),
		.fabric_options = true,
		.run = replay,
	},
	{
		.name = "record",
		.summary = "Record a replay case from a running lab or daemon",
		.details =
			"The case has the frames that enter the fabric, its topology, the changes "
			"that are\nmade meanwhile and the frames that it loses. It ends on Ctrl-C, "
			"or with the lab.\n",
		.arguments =
			WORDS({.name = "FOLDER", .key = "case", .help = "a new or empty folder"}),
		.options = WORDS({.name = "duration",
				  .value = "TIME",
				  .help = "stop after this long, such as 10s"},
				 {.name = "buffer",
				  .value = "SIZE",
				  .help = "what may wait to be written (default: 32M)"}),
		.run = record,
	},
	{0},
};
