#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "control/cli/command.h"
#include "control/rpc/method.h"

#define FOLLOW_INTERVAL_NS (100 * NS_PER_MS)

static bool check_kind(const char *key, const char *text, struct error *err)
{
	char kinds[ERROR_TEXT_SIZE / 2] = "";

	for (enum log_kind kind = 0; kind < LOG_KIND_COUNT; kind++) {
		if (strcmp(text, log_kind_name(kind)) == 0)
			return true;
		snprintf(kinds + strlen(kinds), sizeof(kinds) - strlen(kinds), "%s%s",
			 kind ? ", " : "", log_kind_name(kind));
	}
	return error_set(err, "--%s: \"%s\" is not one of %s", key, text_quote(text).text, kinds);
}

static bool is_wanted(const json_t *event, const json_t *kinds)
{
	const json_t *kind;
	size_t i;

	json_array_foreach(kinds, i, kind)
		if (json_equal(kind, json_object_get(event, "kind")))
			return true;
	return !kinds;
}

/* Those after the event numbered `after`. */
static json_t *read_events(const struct invocation *invocation, json_int_t after, struct error *err)
{
	json_t *params = rpc_result(json_pack("{s:I}", "after", after), err);
	json_t *result = params ? command_call(invocation, "log.list", params, err) : NULL;
	json_t *events = json_object_get(result, "events");

	for (size_t i = json_array_size(events); i-- > 0;)
		if (!is_wanted(json_array_get(events, i),
			       json_object_get(invocation->params, "kind")))
			json_array_remove(events, i);
	json_decref(params);
	return result;
}

static void print_event(FILE *out, const json_t *event)
{
	struct timespec time = clock_timespec(rpc_integer(event, "time_ns"));
	char date[32] = "";
	struct tm local;

	if (localtime_r(&time.tv_sec, &local))
		strftime(date, sizeof(date), "%F %T", &local);
	fprintf(out, "%s.%03ld  %-7s  %s\n", date, time.tv_nsec / (long)NS_PER_MS,
		rpc_text(event, "kind"), rpc_text(event, "text"));
}

static void note_lost(const json_t *result)
{
	if (rpc_integer(result, "lost"))
		fprintf(stderr, "sumwire: the log no longer has %lld earlier events\n",
			rpc_integer(result, "lost"));
}

static void print_log(FILE *out, json_t *result)
{
	json_t *event;
	size_t i;

	note_lost(result);
	json_array_foreach(json_object_get(result, "events"), i, event)
		print_event(out, event);
}

static void print_json_lines(FILE *out, json_t *result)
{
	json_t *event;
	size_t i;

	note_lost(result);
	json_array_foreach(json_object_get(result, "events"), i, event) {
		json_dumpf(event, out, 0);
		fputc('\n', out);
	}
}

/* Until a signal ends the process, the daemon ends or the output fails. */
static json_t *follow_log(struct invocation *invocation, struct error *err)
{
	struct timespec interval = clock_timespec(FOLLOW_INTERVAL_NS);
	json_int_t last = 0;
	json_t *result;

	invocation->json_lines = true;
	while ((result = read_events(invocation, last, err))) {
		(invocation->json ? print_json_lines : print_log)(stdout, result);
		/* A daemon that has started again counts from 1. */
		last = rpc_integer(result, "last") < last ? 0 : rpc_integer(result, "last");
		json_decref(result);
		if (fflush(stdout) != 0)
			return json_null();
		nanosleep(&interval, NULL);
	}
	return NULL;
}

static json_t *show_log(struct invocation *invocation, struct error *err)
{
	return rpc_flag(invocation->params, "follow") ? follow_log(invocation, err)
						      : read_events(invocation, 0, err);
}

const struct command log_commands[] = {
	{
		.name = "log",
		.summary = "Tell what has happened: links, jobs, loops, restarts and changes",
		.details = "The daemon keeps the latest 4096 events.\n",
		.options = WORDS({.name = "follow",
				  .letter = 'f',
				  .kind = WORD_SET,
				  .help = "go on until interrupted; with --json, an event a line"},
				 {.name = "kind",
				  .value = "LIST",
				  .kind = WORD_LIST,
				  .help = "only these, such as link,job",
				  .check = check_kind}),
		.run = show_log,
		.print = print_log,
	},
	{0},
};
