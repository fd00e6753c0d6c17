#include "switch/watch/lookout.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "dataplane/node.h"

static bool matches(const void *filter, const void *bytes, uint32_t captured, uint32_t length)
{
	return capture_filter_matches(filter, bytes, captured, length);
}

/* Populated, so that the worker takes no fault, and sealed, so that no reader can cause one. */
static bool map_ring(struct lookout *lookout, uint32_t capacity, struct error *err)
{
	size_t bytes = sizeof(struct sighting_ring) + capacity;
	void *memory = MAP_FAILED;

	lookout->fd = memfd_create("sumwire-watch", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (lookout->fd >= 0 && ftruncate(lookout->fd, (off_t)bytes) == 0 &&
	    fcntl(lookout->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0)
		memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
			      lookout->fd, 0);
	if (memory == MAP_FAILED)
		return error_set(err, "cannot make a buffer of %u bytes: %m", capacity);
	lookout->ring = memory;
	lookout->ring_bytes = bytes;
	return true;
}

struct lookout *lookout_create(const struct watcher_config *config, const char *filter,
			       uint32_t capacity, struct error *err)
{
	struct lookout *lookout = calloc(1, sizeof(*lookout));
	struct watcher_config filtered = *config;

	if (!lookout) {
		error_format(err, "out of memory");
		return NULL;
	}
	capacity = rte_align32pow2(capacity);
	if (!map_ring(lookout, capacity, err) ||
	    (filter && !(lookout->filter = capture_filter_create(filter, err)))) {
		lookout_destroy(lookout);
		return NULL;
	}
	filtered.matches = filter ? matches : NULL;
	filtered.filter = lookout->filter;
	watcher_init(&lookout->watcher, &filtered, lookout->ring, capacity);
	return lookout;
}

void lookout_destroy(struct lookout *lookout)
{
	if (lookout->ring)
		munmap(lookout->ring, lookout->ring_bytes);
	if (lookout->fd >= 0)
		close(lookout->fd);
	capture_filter_destroy(lookout->filter);
	free(lookout);
}

static uint32_t count_nodes(struct fabric *fabric, uint64_t now_ns)
{
	return fabric_node(fabric, 0, now_ns)->config.roster->node_count;
}

/* The first slot that holds this, or WATCHERS_MAX. */
static unsigned find_slot(const struct watch *watch, const struct watcher *watcher)
{
	unsigned slot = 0;

	while (slot < WATCHERS_MAX && watch->watchers[slot] != watcher)
		slot++;
	return slot;
}

static void point_nodes_at(struct fabric *fabric, struct watch *watch, uint64_t now_ns)
{
	for (uint32_t i = 0; i < count_nodes(fabric, now_ns); i++)
		fabric_node(fabric, i, now_ns)->watch = watch;
}

bool lookout_post(struct lookout *lookout, struct watch *watch, struct fabric *fabric,
		  uint64_t now_ns)
{
	unsigned slot = find_slot(watch, &lookout->watcher);

	if (slot == WATCHERS_MAX && (slot = find_slot(watch, NULL)) == WATCHERS_MAX)
		return false;
	point_nodes_at(fabric, watch, now_ns);
	for (uint32_t i = 0; i < count_nodes(fabric, now_ns); i++) {
		const struct node *node = fabric_node(fabric, i, now_ns);

		pthread_mutex_lock(&watch->lock);
		watcher_list_ports(&lookout->watcher, node);
		pthread_mutex_unlock(&watch->lock);
	}
	pthread_mutex_lock(&watch->lock);
	watch->watchers[slot] = &lookout->watcher;
	pthread_mutex_unlock(&watch->lock);
	return true;
}

void lookout_recall(struct lookout *lookout, struct watch *watch, struct fabric *fabric,
		    uint64_t now_ns)
{
	bool others = false;

	pthread_mutex_lock(&watch->lock);
	for (unsigned slot = 0; slot < WATCHERS_MAX; slot++) {
		if (watch->watchers[slot] == &lookout->watcher)
			watch->watchers[slot] = NULL;
		others |= watch->watchers[slot] != NULL;
	}
	pthread_mutex_unlock(&watch->lock);
	if (!others)
		point_nodes_at(fabric, NULL, now_ns);
}
