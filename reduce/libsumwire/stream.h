/*
 * Copies that pass the caches by, for a tensor that would not stay in them. An ordinary store
 * first reads its line from memory, and then evicts the rings. No state; any thread.
 */
#pragma once

#include <stddef.h>

/* From this size an output is more than a core's own cache keeps. */
#define STREAM_BYTES (1 << 20)

void stream_copy(void *to, const void *from, size_t length);
/* Puts this thread's copies ahead of its later stores, as ordinary ones are. */
void stream_fence(void);
