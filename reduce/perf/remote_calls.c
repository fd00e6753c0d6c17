#include "reduce/perf/remote_calls.h"

#include <string.h>

#define SIGNAL_OFFSET 0

/* What one call of the pattern has yet to wait for. */
struct pending {
	struct sumwire_request *outgoing, *incoming;
};

static uint64_t offset_of(const struct buffers *buffers, const uint8_t *buffer)
{
	return buffer - buffers->memory;
}

enum sumwire_result remote_caller_open(struct remote_caller *caller, const struct buffers *buffers,
				       struct sumwire_comm *comm)
{
	const struct share *share = &buffers->share;
	const struct perf_traffic *traffic = share->traffic;
	enum sumwire_result result;

	*caller = (struct remote_caller){buffers, .comm = comm};
	if (traffic->options->pattern == PERF_SENDRECV)
		return SUMWIRE_OK;
	memset(buffers->memory + SIGNAL_OFFSET, 0, sizeof(uint64_t));
	result = sumwire_window_create(comm, buffers->memory,
				       offset_of(buffers, buffers->output) + share->output_bytes,
				       &caller->window);
	/* The first multimem operation places its tree, which no row is to time. */
	if (result == SUMWIRE_OK && traffic->pattern->rooted && share->rank == traffic->root)
		return sumwire_multistore(caller->window, NULL, 0, 0);
	return result;
}

enum sumwire_result remote_caller_close(struct remote_caller *caller)
{
	struct sumwire_window *window = caller->window;

	caller->window = NULL;
	return sumwire_window_free(window);
}

static enum sumwire_result start_signalled(struct remote_caller *caller, uint64_t bytes,
					   struct sumwire_request **request)
{
	const struct buffers *buffers = caller->buffers;
	int next = traffic_next(buffers->share.traffic, buffers->share.rank);

	return sumwire_put_signal_start(caller->window, buffers->input, bytes, next,
					offset_of(buffers, buffers->output), SIGNAL_OFFSET,
					SUMWIRE_SIGNAL_ADD, 1, request);
}

static enum sumwire_result start(struct remote_caller *caller, struct pending *pending)
{
	const struct buffers *buffers = caller->buffers;
	const struct perf_traffic *traffic = buffers->share.traffic;
	struct sumwire_window *window = caller->window;
	enum sumwire_type type = (enum sumwire_type)traffic->type;
	enum sumwire_op op = (enum sumwire_op)traffic->op;
	uint64_t bytes = traffic_bytes(traffic);
	uint64_t input_at = offset_of(buffers, buffers->input);
	uint64_t output_at = offset_of(buffers, buffers->output);
	int next = traffic_next(traffic, buffers->share.rank);
	int previous = traffic_previous(traffic, buffers->share.rank);

	switch (traffic->options->pattern) {
	case PERF_SENDRECV:
		return sumwire_receive_start(caller->comm, buffers->output, bytes, previous, 0,
					     NULL, &pending->incoming)
			       ?: sumwire_send_start(caller->comm, buffers->input, bytes, next, 0,
						     &pending->outgoing);
	case PERF_PUT:
		return start_signalled(caller, bytes, &pending->outgoing);
	case PERF_GET:
		return sumwire_get_start(window, buffers->output, bytes, previous, input_at,
					 &pending->incoming);
	case PERF_ATOMIC:
		return sumwire_fetch_op_start(window, buffers->input, &caller->previous, type, op,
					      next, output_at, &pending->incoming);
	case PERF_ACCUMULATE:
		return sumwire_accumulate_start(window, buffers->input, traffic->count, type, op,
						next, output_at, &pending->incoming)
			       ?: start_signalled(caller, 0, &pending->outgoing);
	case PERF_MULTISTORE:
		return sumwire_multistore_start(window, buffers->input, bytes, output_at,
						&pending->outgoing);
	default:
		return sumwire_loadreduce_start(window, buffers->output, traffic->count, type, op,
						input_at, &pending->incoming);
	}
}

static enum sumwire_result finish(struct remote_caller *caller, struct pending *pending)
{
	enum perf_pattern pattern = caller->buffers->share.traffic->options->pattern;
	enum sumwire_result result = SUMWIRE_OK;

	if (pattern == PERF_PUT || pattern == PERF_ACCUMULATE)
		result = sumwire_wait_signal(caller->window, SIGNAL_OFFSET, SUMWIRE_GE,
					     ++caller->signals, NULL);
	if (result == SUMWIRE_OK && pending->incoming)
		result = sumwire_wait(pending->incoming);
	if (result == SUMWIRE_OK && pending->outgoing)
		result = sumwire_wait(pending->outgoing);
	*pending = (struct pending){0};
	return result;
}

/* After an error, closing the communicator frees the requests that are left. */
enum sumwire_result remote_caller_call(struct remote_caller *caller, uint64_t calls, unsigned depth)
{
	const struct share *share = &caller->buffers->share;
	struct pending pending[PERF_DEPTH_MAX];
	enum sumwire_result result = SUMWIRE_OK;

	if (!depth || (share->traffic->pattern->rooted && share->rank != share->traffic->root))
		return SUMWIRE_OK;
	memset(pending, 0, depth * sizeof(*pending));
	for (uint64_t started = 0, ended = 0; result == SUMWIRE_OK && ended < calls;)
		result = started < MIN(calls, ended + depth)
				 ? start(caller, &pending[started++ % depth])
				 : finish(caller, &pending[ended++ % depth]);
	return result;
}
