#include "switch/offline/replay/cases.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "control/pcap/case.h"
#include "control/rpc/method.h"
#include "switch/offline/replay/explain.h"

#define DEPTH_MAX 8 /* symbolic links may loop */

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

/* Not alphasort, whose order is the locale's. */
static int by_name(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static bool matches(const char *pattern, const char *name)
{
	return fnmatch(pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static json_t *path_in(const char *folder, const char *name)
{
	char path[2 * PATH_MAX];

	snprintf(path, sizeof(path), "%s%s%s", folder, matches("*/", folder) ? "" : "/", name);
	return json_string_nocheck(path);
}

/* With two files of one role, one would go unchecked. */
static void set_once(json_t *found, const char *role, json_t *path)
{
	if (json_object_get(found, role))
		json_object_set_new(found, "twins",
				    json_pack("[O, O]", json_object_get(found, role), path));
	json_object_set(found, role, path);
}

static void sort_entry(const char *folder, const char *name, json_t *found, json_t *folders)
{
	json_t *path = path_in(folder, name);
	struct stat status;

	if (stat(json_string_value(path), &status) == 0 && S_ISDIR(status.st_mode))
		json_array_append(folders, path);
	else if (matches("expected.pcap?(ng)?(.gz)", name))
		json_object_set(found, "expect", path);
	else if (matches(CASE_LAB_DROPS "?(.gz)", name))
		set_once(found, "lab_drops", path);
	else if (matches(CASE_LAB_ADDRESSES, name))
		set_once(found, "lab_addresses", path);
	else if (matches("assert.y?(a)ml", name))
		set_once(found, "assertions", path);
	else if (matches("*.?(p)cap?(ng)?(.gz)", name) && !matches(CASE_ACTUAL, name))
		json_array_append(json_object_get(found, "captures"), path);
	else if (matches("topology.y?(a)ml", name))
		json_object_set(found, "config", path);
	json_decref(path);
}

/* Adds the folder's own case, if any, to `cases`, and its subfolders to `folders`. */
static bool read_folder(const char *folder, json_t *cases, json_t *folders, struct error *err)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, is_visible, by_name);

	if (count < 0)
		return error_set(err, "%s: %m", folder);

	json_t *found = json_pack("{s:o, s:[]}", "name", summary_text(folder), "captures");

	for (int i = 0; i < count; i++) {
		sort_entry(folder, entries[i]->d_name, found, folders);
		free(entries[i]);
	}
	free(entries);
	if (json_array_size(json_object_get(found, "captures")) ||
	    json_object_get(found, "expect") || json_object_get(found, "assertions"))
		json_array_append(cases, found);
	if (!json_object_get(found, "expect"))
		json_object_set_new(found, "expect", path_in(folder, "expected.pcapng"));
	json_object_set_new(found, "paths", path_in(folder, CASE_PATHS));
	json_object_set_new(found, "lab_faults", path_in(folder, CASE_LAB_FAULTS));
	json_object_set_new(found, "actual", path_in(folder, CASE_ACTUAL));
	json_object_set_new(found, "actual_paths", path_in(folder, CASE_ACTUAL_PATHS));
	json_decref(found);
	return true;
}

static bool search(const char *folder, unsigned depth, json_t *cases, struct error *err)
{
	json_t *folders = json_array(), *below;
	bool searched = read_folder(folder, cases, folders, err);
	size_t i;

	json_array_foreach(folders, i, below)
		searched =
			searched &&
			(depth < DEPTH_MAX ? search(json_string_value(below), depth + 1, cases, err)
					   : error_set(err, "%s: cases lie at most %d folders deep",
						       json_string_value(below), DEPTH_MAX));
	json_decref(folders);
	return searched;
}

bool cases_find(const char *folder, json_t *cases, struct error *err)
{
	size_t before = json_array_size(cases);

	return search(folder, 0, cases, err) &&
	       (json_array_size(cases) > before ||
		error_set(err,
			  "%s: no case is in it; a case is a folder with captures and "
			  "expected.pcapng",
			  folder));
}

struct replay_request cases_request(const json_t *found, const struct replay_request *common)
{
	struct replay_request request = *common;

	request.captures = json_object_get(found, "captures");
	request.paths.expect = json_string_value(json_object_get(found, "expect"));
	request.case_config = json_string_value(json_object_get(found, "config"));
	request.files = (struct case_files){.assertions = rpc_text(found, "assertions"),
					    .lab_addresses = rpc_text(found, "lab_addresses"),
					    .lab_drops = rpc_text(found, "lab_drops"),
					    .lab_faults = rpc_text(found, "lab_faults"),
					    .paths = rpc_text(found, "paths"),
					    .actual = rpc_text(found, "actual"),
					    .actual_paths = rpc_text(found, "actual_paths")};
	return request;
}

static bool check_files(const json_t *found, struct error *err)
{
	const json_t *twins = json_object_get(found, "twins");

	if (twins)
		return error_set(err, "it has both %s and %s; keep one",
				 text_quote_path(json_string_value(json_array_get(twins, 0))).text,
				 text_quote_path(json_string_value(json_array_get(twins, 1))).text);
	return json_array_size(json_object_get(found, "captures")) ||
	       error_set(err, "it has an expectation and no capture to replay");
}

json_t *cases_run(const json_t *found, const struct replay_request *common)
{
	struct replay_request request = cases_request(found, common);
	struct replay_summary summary;
	struct error err;

	summary_init(&summary);

	bool ran = check_files(found, &err) && replay_and_explain(&request, &summary, &err);
	json_t *result = json_pack("{s:O, s:b, s:o*}", "name", json_object_get(found, "name"),
				   "passed", ran && !json_array_size(summary.differences), "error",
				   ran ? NULL : summary_text(err.text));

	json_object_update_new(result, summary_to_json(&summary));
	summary_free(&summary);
	return result;
}
