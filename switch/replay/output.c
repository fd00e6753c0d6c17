#include "switch/replay/output.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "control/capture/spool.h"
#include "control/capture/writer.h"
#include "switch/replay/expect.h"

struct sink {
	const char *path; /* for messages */
	struct capture_writer writer;
};

struct output {
	struct tally *tally;
	struct sink sinks[2];
	unsigned sink_count;
	char *draft; /* the expectation's next version, until it is renamed */
	const char *expect_path;
	struct expectation *expectation;
};

static const char *volatile unfinished; /* the draft, for a signal's handler */

static void remove_draft(int number)
{
	if (unfinished)
		unlink(unfinished);
	raise(number);
}

/* Whatever would end the process still does, but leaves no draft among the user's cases. */
static void guard_draft(const char *draft)
{
	static const int numbers[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
	const struct sigaction action = {.sa_handler = remove_draft, .sa_flags = SA_RESETHAND};
	struct sigaction old;

	unfinished = draft;
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
			sigaction(numbers[i], &action, NULL);
}

/* Creates `path` to hold what will be known as `name`. */
static bool add_sink(struct output *output, const char *path, const char *name, struct error *err)
{
	FILE *file = capture_spool(path, capture_names_gzip(name));
	struct sink *sink = &output->sinks[output->sink_count];

	if (!file)
		return error_set(err, "%s: cannot create it: %m", name);
	sink->path = name;
	capture_writer_init(&sink->writer, file);
	output->sink_count++;
	return true;
}

static bool open_expectation(struct output *output, bool update, struct error *err)
{
	const char *path = output->expect_path;

	if (!update)
		return (output->expectation = expect_open(path, err));
	if (asprintf(&output->draft, "%s.%d~", path, getpid()) < 0) {
		output->draft = NULL;
		return error_set(err, "out of memory");
	}
	guard_draft(output->draft);
	return add_sink(output, output->draft, path, err);
}

struct output *output_open(const struct output_paths *paths, struct tally *tally, struct error *err)
{
	struct output *output = calloc(1, sizeof(*output));

	if (!output) {
		error_format(err, "out of memory");
		return NULL;
	}
	output->tally = tally;
	output->expect_path = paths->expect;
	if ((!paths->expect || open_expectation(output, paths->update, err)) &&
	    (!paths->out || add_sink(output, paths->out, paths->out, err)))
		return output;
	output_close(output);
	return NULL;
}

/* After a failure too, what was switched before it is in the file. */
static bool close_sinks(struct output *output, struct error *err)
{
	bool written = true;

	while (output->sink_count) {
		struct sink *sink = &output->sinks[--output->sink_count];
		bool flushed = capture_writer_flush(&sink->writer, err);

		if (fclose(sink->writer.file) != 0 && flushed)
			flushed = error_set(err, "cannot write the capture: %m");
		if (!flushed)
			written = error_wrap(err, "%s", sink->path);
		capture_writer_free(&sink->writer);
	}
	return written;
}

void output_close(struct output *output)
{
	struct error ignored;

	if (!output)
		return;
	close_sinks(output, &ignored);
	if (output->draft)
		unlink(output->draft);
	unfinished = NULL;
	expect_close(output->expectation);
	free(output->draft);
	free(output);
}

void output_add_port(struct output *output, const char *name)
{
	for (unsigned i = 0; i < output->sink_count; i++)
		capture_write_interface(&output->sinks[i].writer, name, NULL);
}

void output_write(struct output *output, const char *port, const struct capture_packet *packet)
{
	output->tally->written++;
	for (unsigned i = 0; i < output->sink_count; i++)
		capture_write_packet(&output->sinks[i].writer, packet);
	if (output->expectation)
		expect_packet(output->expectation, port, packet);
}

bool output_has_failed(const struct output *output)
{
	return output->sinks[0].writer.failure || output->sinks[1].writer.failure;
}

bool output_finish(struct output *output, struct error *err)
{
	if (!close_sinks(output, err))
		return false;
	if (output->draft && rename(output->draft, output->expect_path) != 0)
		return error_set(err, "%s: cannot replace it: %m", output->expect_path);
	return !output->expectation ||
	       expect_finish(output->expectation, &output->tally->difference, err);
}
