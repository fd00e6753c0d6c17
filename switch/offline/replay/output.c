#include "switch/offline/replay/output.h"

#include <string.h>

#include "base/outfile.h"
#include "control/pcap/spool.h"
#include "control/pcap/writer.h"

struct sink {
	struct outfile file;
	struct capture_writer writer; /* on a spool into the file */
};

struct output {
	struct replay_summary *summary;
	struct sink sinks[2];
	unsigned sink_count;
	struct sink *out; /* that of --out, or NULL */
	struct expectation *expectation;
};

static struct sink *add_sink(struct output *output, const char *path, struct error *err)
{
	struct sink *sink = &output->sinks[output->sink_count];

	if (!outfile_open(&sink->file, path, err))
		return NULL;

	FILE *spool = capture_spool(fileno(sink->file.stream), capture_names_gzip(path));

	if (!spool) {
		error_format(err, "cannot write %s: %m", text_quote_path(sink->file.name).text);
		outfile_discard(&sink->file);
		return NULL;
	}
	capture_writer_init(&sink->writer, spool);
	output->sink_count++;
	return sink;
}

static bool open_expectation(struct output *output, const struct output_paths *paths,
			     struct error *err)
{
	if (paths->update)
		return add_sink(output, paths->expect, err);
	return (output->expectation = expect_open(paths->expect, paths->tolerance, err));
}

struct output *output_open(const struct output_paths *paths, struct replay_summary *summary,
			   struct error *err)
{
	struct output *output = calloc(1, sizeof(*output));

	if (!output) {
		error_format(err, "out of memory");
		return NULL;
	}
	output->summary = summary;
	if ((!paths->expect || open_expectation(output, paths, err)) &&
	    (!paths->out || (output->out = add_sink(output, paths->out, err))))
		return output;
	output_close(output);
	return NULL;
}

/* Returns once all that was switched is in the file, which stays open. */
static bool drain_sink(struct sink *sink, struct error *err)
{
	if (!sink->writer.file)
		return true;

	bool written = capture_writer_flush(&sink->writer, err);

	if (fclose(sink->writer.file) != 0 && written)
		written = error_set(err, "cannot write the capture: %m");
	capture_writer_free(&sink->writer);
	return written || error_wrap(err, "%s", text_quote_path(sink->file.name).text);
}

void output_close(struct output *output)
{
	struct error ignored;

	if (!output)
		return;
	for (unsigned i = 0; i < output->sink_count; i++) {
		drain_sink(&output->sinks[i], &ignored);
		outfile_discard(&output->sinks[i].file);
	}
	expect_close(output->expectation);
	free(output);
}

struct expectation *output_expectation(struct output *output)
{
	return output->expectation;
}

void output_add_port(struct output *output, const char *name)
{
	for (unsigned i = 0; i < output->sink_count; i++)
		capture_write_interface(&output->sinks[i].writer, name, NULL);
}

void output_write(struct output *output, const char *port, const struct capture_packet *packet)
{
	output->summary->written++;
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
	for (unsigned i = 0; i < output->sink_count; i++)
		if (!drain_sink(&output->sinks[i], err))
			return false;
	for (unsigned i = 0; i < output->sink_count; i++)
		if (!outfile_commit(&output->sinks[i].file, err))
			return false;
	return !output->expectation ||
	       expect_finish(output->expectation, output->summary->differences, err);
}

void output_keep_partial(struct output *output, struct error *damage)
{
	struct error cause = *damage, failure;
	struct sink *out = output->out;

	if (out && out->file.replaces)
		error_format(damage, "%s; %s stays as it was", cause.text,
			     text_quote_path(out->file.name).text);
	else if (out && !(drain_sink(out, &failure) && outfile_commit(&out->file, &failure)))
		error_format(damage, "%s; %s", cause.text, failure.text);
}
