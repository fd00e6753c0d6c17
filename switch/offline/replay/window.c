#include "switch/offline/replay/window.h"

#include <stdlib.h>
#include <string.h>

#define BUCKETS (1U << 15) /* for each index */

TAILQ_HEAD(window_bucket, window_entry);

static struct window_bucket *bucket_of(const struct window *window, enum window_index index,
				       uint64_t key)
{
	return &window->buckets[(size_t)index * BUCKETS + key % BUCKETS];
}

static size_t entry_bytes(const struct capture_packet *packet)
{
	return sizeof(struct window_entry) + packet->captured;
}

bool window_add(struct window *window, const struct capture_packet *packet, uint64_t number,
		const struct window_keys *keys)
{
	if (!window->buckets)
		window->buckets =
			calloc((size_t)WINDOW_INDEX_COUNT * BUCKETS, sizeof(*window->buckets));

	struct window_entry *entry = window->buckets ? malloc(entry_bytes(packet)) : NULL;

	if (!entry)
		return false;
	*entry = (struct window_entry){.packet = *packet, .number = number, .keys = *keys};
	entry->packet.bytes = memcpy(entry->bytes, packet->bytes, packet->captured);
	for (enum window_index index = 0; index < WINDOW_INDEX_COUNT; index++) {
		struct window_bucket *bucket = bucket_of(window, index, keys->of[index]);

		if (TAILQ_EMPTY(bucket))
			TAILQ_INIT(bucket);
		TAILQ_INSERT_TAIL(bucket, entry, links[index]);
	}
	window->bytes += entry_bytes(packet);
	return true;
}

void window_remove(struct window *window, struct window_entry *entry)
{
	for (enum window_index index = 0; index < WINDOW_INDEX_COUNT; index++)
		TAILQ_REMOVE(bucket_of(window, index, entry->keys.of[index]), entry, links[index]);
	window->bytes -= entry_bytes(&entry->packet);
	free(entry);
}

void window_free(struct window *window)
{
	for (struct window_entry *entry = window_oldest(window), *next; entry; entry = next) {
		next = window_next(entry, WINDOW_ALL);
		free(entry);
	}
	free(window->buckets);
	*window = (struct window){0};
}

static struct window_entry *search_on(struct window_entry *entry, enum window_index index,
				      uint64_t key)
{
	while (entry && entry->keys.of[index] != key)
		entry = TAILQ_NEXT(entry, links[index]);
	return entry;
}

static struct window_entry *search_back(struct window_entry *entry, enum window_index index,
					uint64_t key)
{
	while (entry && entry->keys.of[index] != key)
		entry = TAILQ_PREV(entry, window_bucket, links[index]);
	return entry;
}

struct window_entry *window_first(const struct window *window, enum window_index index,
				  uint64_t key)
{
	return window->bytes ? search_on(TAILQ_FIRST(bucket_of(window, index, key)), index, key)
			     : NULL;
}

struct window_entry *window_last(const struct window *window, enum window_index index, uint64_t key)
{
	if (!window->bytes || TAILQ_EMPTY(bucket_of(window, index, key)))
		return NULL;
	return search_back(TAILQ_LAST(bucket_of(window, index, key), window_bucket), index, key);
}

struct window_entry *window_next(const struct window_entry *entry, enum window_index index)
{
	return search_on(TAILQ_NEXT(entry, links[index]), index, entry->keys.of[index]);
}

struct window_entry *window_previous(const struct window_entry *entry, enum window_index index)
{
	return search_back(TAILQ_PREV(entry, window_bucket, links[index]), index,
			   entry->keys.of[index]);
}
