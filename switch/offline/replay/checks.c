#include "switch/offline/replay/checks.h"

#include <unistd.h>

#include "switch/offline/replay/case_paths.h"

static bool exists(const char *path)
{
	return path && access(path, F_OK) == 0;
}

static bool apply_option(struct checks *checks, const char *key, const char *value,
			 struct error *err)
{
	return !value || tolerance_set(&checks->output.tolerance, key, value, err);
}

/* An update keeps a case to what it holds. A new one gets all, unless it has bounds instead. */
bool checks_load(struct checks *checks, const struct replay_request *request,
		 const struct topology *topology, struct error *err)
{
	const struct case_files *files = &request->files;
	bool update = request->paths.update;

	checks->request = request;
	if ((files->assertions &&
	     !assertions_load(&checks->assertions, files->assertions, topology, err)) ||
	    (exists(files->paths) && !(checks->stored_paths = case_paths_read(files->paths, err))))
		return false;
	checks->output = request->paths;
	checks->output.tolerance = checks->assertions.tolerance;

	bool has_packets = exists(request->paths.expect);
	bool has_only_bounds = checks->assertions.count && !has_packets && !checks->stored_paths;
	bool is_new = !has_packets && !has_only_bounds;

	if (has_only_bounds && !request->wants_paths)
		checks->output.expect = NULL;
	checks->writes_paths =
		update && files->paths && (is_new || checks->stored_paths || request->wants_paths);
	return apply_option(checks, "time", request->time, err) &&
	       apply_option(checks, "order", request->order, err);
}

void checks_free(struct checks *checks)
{
	assertions_free(&checks->assertions);
	json_decref(checks->stored_paths);
}

bool checks_need_paths(const struct checks *checks)
{
	return checks->writes_paths || checks->stored_paths || checks->assertions.count;
}

bool checks_allow_update(const struct checks *checks, const struct topology *topology,
			 json_t *paths, json_t *differences)
{
	if (checks->request->paths.update)
		assertions_check(&checks->assertions, topology, paths, differences);
	return !json_array_size(differences);
}

bool checks_finish(const struct checks *checks, const struct topology *topology, json_t *paths,
		   json_t *differences, struct error *err)
{
	const struct replay_request *request = checks->request;

	if (!request->paths.update)
		assertions_check(&checks->assertions, topology, paths, differences);
	if (checks->writes_paths)
		return case_paths_write(request->files.paths, paths, err);
	if (checks->stored_paths)
		case_paths_compare(paths, checks->stored_paths, differences);
	return !request->explains || !request->paths.out ||
	       case_paths_write(request->files.actual_paths, paths, err);
}
