/*
 * A rank's windows, and the one check that everything passes before it touches one. Private to this
 * folder.
 */
#pragma once

#include "reduce/remote/state.h"

/* So many bytes, as elements of `element_bytes`. */
struct window_range {
	uint32_t window;
	uint64_t offset, bytes;
	size_t element_bytes;
};

/* Sets `found` only if it gives REMOTE_OK. */
enum remote_status window_check(struct remote *remote, struct window_range range,
				struct remote_window **found);
/* The same for one element that is to be used atomically. */
enum remote_status window_check_element(struct remote *remote, uint32_t window, uint64_t offset,
					size_t element_bytes, void **element);

void window_write(struct remote *remote, struct remote_window *window, uint64_t offset,
		  const void *from, size_t bytes);

void window_start_wait(struct remote *remote, struct remote_call *wait);
/* Finishes the waits whose signals have come, or whose windows are gone. */
void window_finish_waits(struct remote *remote);
