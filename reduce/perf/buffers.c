#include "reduce/perf/buffers.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"

/* In no type is this byte, repeated, a number that a test tensor holds. */
#define UNWRITTEN 0x7f

enum {
	SEND_COUNTS,
	SEND_OFFSETS,
	RECEIVE_COUNTS,
	RECEIVE_OFFSETS,
	PART_ARRAYS,
};

static bool fits(uint64_t bytes)
{
	return bytes < (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
}

static bool refuse(uint64_t bytes, struct error *err)
{
	return error_set(err,
			 "not enough memory for tensors of %s; use a smaller size or --in-place",
			 units_size(bytes).text);
}

bool buffers_check_memory(const struct perf_options *options, struct error *err)
{
	return options->pattern == PERF_BARRIER || options->input || fits(options->max_bytes) ||
	       refuse(options->max_bytes, err);
}

bool buffers_check_total(uint64_t bytes, struct error *err)
{
	return fits(bytes) ||
	       error_set(err,
			 "this rank's tensors would take over %s, which is more than the machine's "
			 "memory; use smaller sizes, or sumwire sim",
			 units_size(bytes).text);
}

/* In place, the smaller of the two is this rank's part of the larger. */
static bool place_buffers(struct buffers *buffers, struct error *err)
{
	const struct share *share = &buffers->share;
	const struct perf_traffic *traffic = share->traffic;
	bool in_place = traffic->options->in_place;
	uint64_t larger = MAX(share->input_bytes, share->output_bytes);
	/* Windows have the same layout on all ranks. */
	uint64_t input_room = traffic->pattern->is_remote ? larger : share->input_bytes;
	uint64_t output_at = in_place ? 0 : roundup(input_room, 64);
	uint64_t moved =
		BUFFERS_HEADROOM + traffic->options->unaligned * element_size(traffic->type);
	uint64_t bytes = moved + (in_place ? larger : output_at + share->output_bytes);

	free(buffers->memory);
	buffers->memory = fits(bytes) ? malloc(bytes + 1) : NULL;
	if (!buffers->memory)
		return refuse(larger, err);
	memset(buffers->memory, UNWRITTEN, bytes);
	buffers->input = buffers->memory + moved;
	buffers->output = buffers->input + output_at;
	if (in_place && traffic->pattern->kind == WIRE_ALLGATHER)
		buffers->input += share->rank * share->input_bytes;
	if (in_place && traffic->pattern->kind == WIRE_REDUCE_SCATTER)
		buffers->output += share->rank * share->output_bytes;
	return true;
}

static uint64_t *part_array(const struct buffers *buffers, size_t which)
{
	return buffers->parts + which * buffers->share.traffic->ranks;
}

static bool list_parts(struct buffers *buffers, struct error *err)
{
	const struct perf_traffic *traffic = buffers->share.traffic;
	size_t element_bytes = element_size(traffic->type);

	if (!buffers->parts &&
	    !(buffers->parts = calloc(traffic->ranks, PART_ARRAYS * sizeof(*buffers->parts))))
		return error_set(err, "out of memory");
	for (uint32_t peer = 0; peer < traffic->ranks; peer++) {
		const struct exchange *exchange = &buffers->share.exchanges[peer];

		part_array(buffers, SEND_COUNTS)[peer] = exchange->send_bytes / element_bytes;
		part_array(buffers, SEND_OFFSETS)[peer] = exchange->send_offset / element_bytes;
		part_array(buffers, RECEIVE_COUNTS)[peer] = exchange->receive_bytes / element_bytes;
		part_array(buffers, RECEIVE_OFFSETS)[peer] =
			exchange->receive_offset / element_bytes;
	}
	return true;
}

bool buffers_prepare(struct buffers *buffers, const struct perf_traffic *traffic, uint32_t rank,
		     struct error *err)
{
	bool needs_parts = !traffic->pattern->is_remote &&
			   (!traffic->pattern->in_parts || traffic->options->uneven);

	return share_update(&buffers->share, traffic, rank, err) && place_buffers(buffers, err) &&
	       (!buffers->share.exchanges || !needs_parts || list_parts(buffers, err));
}

void buffers_free(struct buffers *buffers)
{
	share_free(&buffers->share);
	free(buffers->memory);
	free(buffers->parts);
}

#define CALL(name, ...) (request ? name##_start(__VA_ARGS__, request) : name(__VA_ARGS__))

enum sumwire_result buffers_start(const struct buffers *buffers, struct sumwire_comm *comm,
				  struct sumwire_request **request)
{
	const struct perf_traffic *traffic = buffers->share.traffic;
	enum sumwire_type type = (enum sumwire_type)traffic->type;
	enum sumwire_op op = (enum sumwire_op)traffic->op;
	uint64_t count = traffic->count;
	int root = traffic->root;

	if (buffers->parts)
		return CALL(sumwire_alltoallv, comm, buffers->input,
			    part_array(buffers, SEND_COUNTS), part_array(buffers, SEND_OFFSETS),
			    buffers->output, part_array(buffers, RECEIVE_COUNTS),
			    part_array(buffers, RECEIVE_OFFSETS), type);
	switch (traffic->pattern->kind) {
	case WIRE_ALLREDUCE:
		return CALL(sumwire_allreduce, comm, buffers->input, buffers->output, count, type,
			    op);
	case WIRE_REDUCE:
		return CALL(sumwire_reduce, comm, buffers->input, buffers->output, count, type, op,
			    root);
	case WIRE_BROADCAST:
		return CALL(sumwire_broadcast, comm, buffers->input, buffers->output, count, type,
			    root);
	case WIRE_REDUCE_SCATTER:
		return CALL(sumwire_reduce_scatter, comm, buffers->input, buffers->output, count,
			    type, op);
	case WIRE_ALLGATHER:
		return CALL(sumwire_allgather, comm, buffers->input, buffers->output, count, type);
	case WIRE_ALLTOALL:
		return CALL(sumwire_alltoall, comm, buffers->input, buffers->output, count, type);
	default:
		return CALL(sumwire_barrier, comm);
	}
}

/* After an error, closing the communicator frees the requests that are left. */
enum sumwire_result buffers_call(const struct buffers *buffers, struct sumwire_comm *comm,
				 uint64_t calls, unsigned depth)
{
	struct sumwire_request *requests[PERF_DEPTH_MAX];
	enum sumwire_result result = SUMWIRE_OK;

	for (uint64_t started = 0, ended = 0; result == SUMWIRE_OK && ended < calls;) {
		if (depth <= 1) {
			result = buffers_start(buffers, comm, NULL);
			ended++;
		} else if (started < MIN(calls, ended + depth)) {
			result = buffers_start(buffers, comm, &requests[started++ % depth]);
		} else {
			result = sumwire_wait(requests[ended++ % depth]);
		}
	}
	return result;
}
