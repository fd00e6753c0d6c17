#include "control/lab/programs.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* `built_in` leads from sumwire's folder in the build tree to that of `program`. */
static bool folder_of(const char *program, const char *built_in, char folder[PATH_MAX])
{
	const char *places[] = {".", built_in};
	char own[PATH_MAX];
	char path[2 * PATH_MAX];

	if (!realpath("/proc/self/exe", own))
		return false;
	*strrchr(own, '/') = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		snprintf(path, sizeof(path), "%s/%s/%s", own, places[i], program);
		if (access(path, X_OK) == 0) {
			*strrchr(path, '/') = '\0';
			return realpath(path, folder) != NULL;
		}
	}
	return false;
}

static bool is_listed(const char *list, const char *folder)
{
	size_t length = strlen(folder);

	for (const char *at = list; (at = strstr(at, folder)); at++)
		if ((at == list || at[-1] == ':') && (at[length] == ':' || at[length] == '\0'))
			return true;
	return false;
}

static bool expose(const char *program, const char *built_in, struct error *err)
{
	const char *list = getenv("PATH");
	char folder[PATH_MAX];
	char *longer;

	if (!list)
		list = "/bin:/usr/bin"; /* as execvp has it */
	if (!folder_of(program, built_in, folder) || is_listed(list, folder))
		return true;
	if (asprintf(&longer, "%s:%s", folder, list) < 0)
		return error_set(err, "setting PATH: %m");
	bool ok = setenv("PATH", longer, 1) == 0 || error_set(err, "setting PATH: %m");
	free(longer);
	return ok;
}

bool lab_programs_expose(struct error *err)
{
	return expose("sumwire", ".", err) && expose("sumwired", "../../switch", err) &&
	       expose("sumwire-perf", "../../reduce/perf", err);
}

char *lab_programs_daemon(void)
{
	char folder[PATH_MAX];
	char *path;

	if (!folder_of("sumwired", "../../switch", folder))
		return strdup("sumwired");
	return asprintf(&path, "%s/sumwired", folder) < 0 ? NULL : path;
}
