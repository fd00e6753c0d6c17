#include "switch/offline/replay/explain.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_file(const char *path)
{
	struct stat status;

	return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool can_run_again(const struct replay_request *request)
{
	json_t *capture;
	size_t i;

	json_array_foreach(request->captures, i, capture)
		if (!is_file(json_string_value(capture)))
			return false;
	return request->files.actual || is_file(request->paths.expect);
}

/* `out` may be NULL. */
static bool run_again(const struct replay_request *first, const char *out,
		      struct replay_summary *summary, struct error *err)
{
	struct replay_request request = *first;
	struct replay_summary again;

	request.explains = true;
	request.trace_count = 0;
	request.paths.out = out;
	summary_init(&again);
	again.is_quiet = true;

	bool ran = replay_run(&request, &again, err);

	if (ran && json_array_size(again.differences)) {
		json_decref(summary->differences);
		summary->differences = json_incref(again.differences);
		summary->actual = out;
	}
	summary_free(&again);
	return ran;
}

bool replay_and_explain(const struct replay_request *request, struct replay_summary *summary,
			struct error *err)
{
	const struct case_files *files = &request->files;
	struct error cause;

	if (!replay_run(request, summary, err))
		return false;
	if (files->actual) {
		unlink(files->actual);
		unlink(files->actual_paths);
	}
	if (!json_array_size(summary->differences) || request->paths.update ||
	    !can_run_again(request) || run_again(request, files->actual, summary, &cause))
		return true;
	if (files->actual && run_again(request, NULL, summary, &(struct error){0}))
		summary_warn(summary, "the actual output is not saved: %s", cause.text);
	else
		summary_warn(summary, "the causes of missing packets are not known: %s",
			     cause.text);
	return true;
}
