#include "reduce/libsumwire/window.h"

#include <stdlib.h>

#include "base/clock.h"
#include "reduce/libsumwire/remote_request.h"
#include "reduce/libsumwire/result.h"

static void read_window(struct remote_window *window, uint64_t offset, void *to, size_t length)
{
	memcpy(to, window->base + offset, length);
}

static void write_window(struct remote_window *window, uint64_t offset, const void *from,
			 size_t length)
{
	memcpy(window->base + offset, from, length);
}

static bool check_memory(const void *base, uint64_t bytes, struct error *err)
{
	if ((uintptr_t)base % sizeof(uint64_t))
		return error_set(err, "its base is not aligned to 8 bytes");
	return remote_check_buffer(base, bytes, err);
}

static enum sumwire_result add(struct sumwire_window *window)
{
	struct sumwire_comm *comm = window->comm;
	enum sumwire_result result = SUMWIRE_OK;

	pthread_mutex_lock(&comm->lock);
	if (member_add_window(comm->member, &window->remote, clock_now_ns())) {
		TAILQ_INSERT_TAIL(&comm->windows, window, listed);
		comm->has_windows = true;
	} else {
		result = result_set(SUMWIRE_ERROR_SYSTEM, "out of memory");
	}
	pthread_mutex_unlock(&comm->lock);
	return result;
}

static void destroy(struct sumwire_window *window)
{
	struct sumwire_comm *comm = window->comm;

	pthread_mutex_lock(&comm->lock);
	member_remove_window(comm->member, &window->remote);
	TAILQ_REMOVE(&comm->windows, window, listed);
	comm->has_windows = !TAILQ_EMPTY(&comm->windows);
	comm->deadline_ns = 0;
	comm_push(comm);
	pthread_mutex_unlock(&comm->lock);
	free(window);
}

/* It also tells each rank that all others have added theirs. */
static enum sumwire_result exchange_sizes(struct sumwire_window *window)
{
	const struct member_config *config = &window->comm->config;
	enum sumwire_result result = sumwire_allgather(window->comm, &window->remote.bytes,
						       window->sizes, 1, SUMWIRE_U64);

	for (uint16_t rank = 0; result == SUMWIRE_OK && rank < config->size; rank++)
		if (window->sizes[rank] < window->sizes[window->smallest])
			window->smallest = rank;
	return result;
}

enum sumwire_result sumwire_window_create(struct sumwire_comm *comm, void *base, uint64_t bytes,
					  struct sumwire_window **window)
{
	struct sumwire_window *made;
	enum sumwire_result result;
	struct error err;

	if (!window)
		return result_set(SUMWIRE_ERROR_INVALID, "the place for the window is NULL");
	*window = NULL;
	if (!result_check_comm(comm))
		return SUMWIRE_ERROR_INVALID;
	if (!check_memory(base, bytes, &err))
		return result_set(SUMWIRE_ERROR_INVALID, "tree \"%s\": window: %s",
				  comm->config.name, err.text);
	made = malloc(sizeof(*made) + comm->config.size * sizeof(*made->sizes));
	if (!made)
		return result_set(SUMWIRE_ERROR_SYSTEM, "out of memory");
	*made = (struct sumwire_window){{bytes, base, read_window, .write = write_window},
					.comm = comm};
	if ((result = add(made)) != SUMWIRE_OK)
		free(made);
	else if ((result = exchange_sizes(made)) != SUMWIRE_OK)
		destroy(made);
	else
		*window = made;
	return result;
}

enum sumwire_result sumwire_window_free(struct sumwire_window *window)
{
	if (!window)
		return SUMWIRE_OK;
	if (!result_check_comm(window->comm))
		return SUMWIRE_ERROR_INVALID;

	enum sumwire_result flushed = sumwire_flush(window->comm);
	enum sumwire_result met = sumwire_barrier(window->comm);

	destroy(window);
	return met != SUMWIRE_OK ? met : flushed;
}

void window_free_all(struct sumwire_comm *comm)
{
	for (struct sumwire_window *window = TAILQ_FIRST(&comm->windows), *next; window;
	     window = next) {
		next = TAILQ_NEXT(window, listed);
		free(window);
	}
}

enum sumwire_result sumwire_fence(struct sumwire_comm *comm)
{
	const struct remote_args args = {comm, .call.kind = REMOTE_FENCE};

	return result_check_comm(comm) ? remote_request_detach(&args) : SUMWIRE_ERROR_INVALID;
}

static enum sumwire_result flush(struct sumwire_comm *comm, struct sumwire_request **started)
{
	const struct remote_args args = {comm, .call.kind = REMOTE_FLUSH};

	return result_check_comm(comm) ? remote_request_submit(&args, started)
				       : SUMWIRE_ERROR_INVALID;
}

enum sumwire_result sumwire_flush(struct sumwire_comm *comm)
{
	return flush(comm, NULL);
}

enum sumwire_result sumwire_flush_start(struct sumwire_comm *comm, struct sumwire_request **request)
{
	return request_check_place(request) ? flush(comm, request) : SUMWIRE_ERROR_INVALID;
}
