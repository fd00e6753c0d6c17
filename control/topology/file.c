#include "control/topology/build.h"

bool topology_read_file(struct topology *topology UNUSED, const char *path, struct error *err)
{
	return error_set(err, "%s: not a preset; use star:hosts=N", path);
}
