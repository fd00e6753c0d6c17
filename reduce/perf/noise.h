/*
 * Test data for patterns that only move it: an endless stream of bytes for each key, of which any
 * part can be made or checked. It holds every bit pattern, NaNs too. No state; any thread.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

void noise_read(uint64_t key, uint64_t offset, void *to, size_t length);
/* Returns how many elements of `data` differ from the stream's. */
uint64_t noise_compare(uint64_t key, uint64_t offset, const void *data, size_t length,
		       size_t element_bytes);
