/*
 * Packets that have been read ahead in a file and wait to be matched, found by any of several keys.
 * Its size is bounded. The caller owns the struct, which starts zeroed. One thread.
 */
#pragma once

#include <stddef.h>
#include <sys/queue.h>

#include "control/pcap/packet.h"

#define WINDOW_BYTES_MAX (32U << 20)

enum window_index {
	WINDOW_BY_IDENTITY,
	WINDOW_BY_BYTES,
	WINDOW_BY_BYTES_AND_TIME,
	WINDOW_BY_FLOW,
	WINDOW_BY_FLOW_AND_TIME,
	WINDOW_ALL, /* its key is always 0 */
	WINDOW_INDEX_COUNT,
};

struct window_keys {
	uint64_t of[WINDOW_INDEX_COUNT];
};

struct window_entry {
	struct capture_packet packet;
	uint64_t number; /* in its file */
	struct window_keys keys;
	TAILQ_ENTRY(window_entry) links[WINDOW_INDEX_COUNT];

	/* For the owner. They start at 0. */
	const char *drop_reason, *drop_place;
	bool is_overtaken;

	uint8_t bytes[];
};

struct window {
	struct window_bucket *buckets;
	size_t bytes;
};

/* Copies the packet. False without memory. */
bool window_add(struct window *window, const struct capture_packet *packet, uint64_t number,
		const struct window_keys *keys);
void window_remove(struct window *window, struct window_entry *entry);
void window_free(struct window *window);

/* The oldest and the newest with that key, and an entry's neighbours with its key. Or NULL. */
struct window_entry *window_first(const struct window *window, enum window_index index,
				  uint64_t key);
struct window_entry *window_last(const struct window *window, enum window_index index,
				 uint64_t key);
struct window_entry *window_next(const struct window_entry *entry, enum window_index index);
struct window_entry *window_previous(const struct window_entry *entry, enum window_index index);

static inline struct window_entry *window_oldest(const struct window *window)
{
	return window_first(window, WINDOW_ALL, 0);
}

static inline bool window_is_full(const struct window *window)
{
	return window->bytes >= WINDOW_BYTES_MAX;
}
