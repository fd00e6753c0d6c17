#include "reduce/libsumwire/request.h"

#include <stdlib.h>

#include "reduce/libsumwire/descriptor.h"
#include "reduce/libsumwire/result.h"
#include "reduce/libsumwire/stream.h"

static void release(struct sumwire_request *request)
{
	free(request->exchanges);
	free(request);
}

void request_finish(struct sumwire_request *request, enum wire_fault fault)
{
	struct sumwire_comm *comm = request->comm;

	stream_fence();
	request->done = true;
	request->failed = fault != WIRE_FAULT_NONE;
	comm->unfinished--;
	if (request->asynchronous) {
		if (TAILQ_EMPTY(&comm->uncollected))
			descriptor_signal(comm->done_fd);
		TAILQ_REMOVE(&comm->started, request, listed);
		TAILQ_INSERT_TAIL(&comm->uncollected, request, listed);
	} else if (request->detached) {
		release(request);
	}
	pthread_cond_broadcast(&comm->changed);
}

/* A detached request may be gone when this returns. */
static void submit(struct sumwire_request *request, uint64_t now_ns)
{
	struct sumwire_comm *comm = request->comm;

	comm->unfinished++;
	comm->deadline_ns = 0;
	if (request->is_remote)
		member_submit_remote(comm->member, &request->remote, now_ns);
	else
		member_submit(comm->member, &request->collective, now_ns);
}

static bool is_done(const struct sumwire_comm *comm UNUSED, const void *argument)
{
	const struct sumwire_request *request = argument;

	return request->done;
}

static void await(struct sumwire_request *request, uint64_t now_ns)
{
	struct sumwire_comm *comm = request->comm;

	if (request->is_remote && !request->done) {
		member_await(comm->member, &request->remote, now_ns);
		comm->deadline_ns = 0;
	}
	comm_wait(comm, is_done, request);
}

/* A call that succeeded stays a success, whatever has happened to the tree since. */
static enum sumwire_result outcome(const struct sumwire_request *request)
{
	result_tell_fallback(request->comm);
	if (request->failed)
		return result_of_fault(request->comm);
	return request->is_remote ? result_of_remote(request->comm, &request->remote) : SUMWIRE_OK;
}

static enum sumwire_result run(struct sumwire_request *request)
{
	struct sumwire_comm *comm = request->comm;
	enum sumwire_result result;

	pthread_mutex_lock(&comm->lock);

	uint64_t now_ns = clock_now_ns();

	submit(request, now_ns);
	await(request, now_ns);
	result = outcome(request);
	pthread_mutex_unlock(&comm->lock);
	free(request->exchanges);
	return result;
}

/* Submits a copy. Without `started` that is detached. */
static enum sumwire_result start(struct sumwire_request *prepared, struct sumwire_request **started)
{
	struct sumwire_comm *comm = prepared->comm;
	struct sumwire_request *request = malloc(sizeof(*request));
	enum sumwire_result result = SUMWIRE_OK;

	if (!request) {
		free(prepared->exchanges);
		return result_set(SUMWIRE_ERROR_SYSTEM, "out of memory");
	}
	*request = *prepared;
	request->asynchronous = started;
	request->detached = !started;
	pthread_mutex_lock(&comm->lock);
	if (started) {
		*started = request;
		TAILQ_INSERT_TAIL(&comm->started, request, listed);
	} else {
		result = result_of_fault(comm);
	}
	submit(request, clock_now_ns());
	comm_push(comm);
	pthread_mutex_unlock(&comm->lock);
	return result;
}

enum sumwire_result request_submit(struct sumwire_request *request,
				   struct sumwire_request **started)
{
	return started ? start(request, started) : run(request);
}

enum sumwire_result request_detach(struct sumwire_request *request)
{
	return start(request, NULL);
}

bool request_check_place(struct sumwire_request **started)
{
	if (!started)
		return error_set(result_error(), "the place for the request is NULL");
	*started = NULL;
	return true;
}

static void free_list(struct request_list *list)
{
	for (struct sumwire_request *request = TAILQ_FIRST(list), *next; request; request = next) {
		next = TAILQ_NEXT(request, listed);
		release(request);
	}
}

void request_free_all(struct sumwire_comm *comm)
{
	free_list(&comm->started);
	free_list(&comm->uncollected);
}

static enum sumwire_result collect(struct sumwire_request *request)
{
	struct sumwire_comm *comm = request->comm;
	enum sumwire_result result = outcome(request);

	TAILQ_REMOVE(&comm->uncollected, request, listed);
	if (TAILQ_EMPTY(&comm->uncollected))
		descriptor_clear(comm->done_fd);
	release(request);
	return result;
}

static bool check_request(const struct sumwire_request *request)
{
	return request ? result_check_comm(request->comm)
		       : error_set(result_error(), "the request is NULL");
}

/* A thread in sumwire_wait_any may be the poller, and must learn that no request is left. */
static void note_removal(struct sumwire_comm *comm)
{
	if (!TAILQ_EMPTY(&comm->started))
		return;
	pthread_cond_broadcast(&comm->changed);
	if (comm->asleep)
		descriptor_signal(comm->wake_fd);
}

static enum sumwire_result complete(struct sumwire_request *request, bool blocking)
{
	if (!check_request(request))
		return SUMWIRE_ERROR_INVALID;

	struct sumwire_comm *comm = request->comm;
	enum sumwire_result result;

	pthread_mutex_lock(&comm->lock);
	if (!request->done && blocking)
		await(request, clock_now_ns());
	else if (!request->done && !comm->has_poller)
		comm_push(comm);
	result = request->done ? collect(request) : SUMWIRE_IN_PROGRESS;
	pthread_mutex_unlock(&comm->lock);
	return result;
}

enum sumwire_result sumwire_test(struct sumwire_request *request)
{
	return complete(request, false);
}

enum sumwire_result sumwire_wait(struct sumwire_request *request)
{
	return complete(request, true);
}

static bool any_is_done(const struct sumwire_comm *comm, const void *argument UNUSED)
{
	return !TAILQ_EMPTY(&comm->uncollected) || TAILQ_EMPTY(&comm->started);
}

struct sumwire_request *sumwire_wait_any(struct sumwire_comm *comm)
{
	struct sumwire_request *request;

	if (!result_check_comm(comm))
		return NULL;
	pthread_mutex_lock(&comm->lock);
	comm_wait(comm, any_is_done, NULL);
	request = TAILQ_FIRST(&comm->uncollected);
	pthread_mutex_unlock(&comm->lock);
	return request;
}

enum sumwire_result sumwire_cancel(struct sumwire_request *request)
{
	if (!check_request(request))
		return SUMWIRE_ERROR_INVALID;

	struct sumwire_comm *comm = request->comm;

	pthread_mutex_lock(&comm->lock);

	bool cancelled = request->is_remote && !request->done &&
			 member_cancel(comm->member, &request->remote);

	if (cancelled) {
		comm->unfinished--;
		TAILQ_REMOVE(&comm->started, request, listed);
		release(request);
		note_removal(comm);
	}
	pthread_mutex_unlock(&comm->lock);
	return cancelled ? SUMWIRE_OK : SUMWIRE_IN_PROGRESS;
}
