/* A file is refused in printable words with its line, or loads and is written back the same. */
#include <sys/mman.h>
#include <unistd.h>

#include "control/topology/diff.h"
#include "control/topology/json.h"
#include "control/topology/load.h"
#include "control/topology/write.h"
#include "tests/fuzz/fuzz.h"

static struct topology *load(const void *bytes, size_t size)
{
	int fd = memfd_create("topology", 0);
	struct topology *topology;
	struct error err;
	char path[32];

	require(write(fd, bytes, size) == (ssize_t)size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	topology = topology_load(path, NULL, &err);
	close(fd);
	if (!topology) {
		json_t *text = json_string(err.text);

		require(text && !strchr(err.text, '\n'));
		require(strtoul(err.text + strlen(path) + 1, NULL, 10) > 0);
		json_decref(text);
	}
	return topology;
}

/* Takes the text. */
static void require_same(const struct topology *first, const json_t *json, char *text)
{
	struct topology *second = load(text, strlen(text));

	require(second);

	json_t *again = topology_to_json(second), *diff = topology_diff(first, second);

	require(json_equal(json, again) && diff && !json_object_size(diff));
	json_decref(diff);
	json_decref(again);
	topology_free(second);
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct topology *topology = load(data, size);
	struct error err;

	if (!topology)
		return 0;

	json_t *json = topology_to_json(topology);

	require(json && topology_check(topology, &err));
	require_same(topology, json, json_dumps(json, JSON_INDENT(1)));
	require_same(topology, json, topology_to_yaml(topology));
	json_decref(json);
	topology_free(topology);
	return 0;
}
