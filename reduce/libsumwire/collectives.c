/* The public collectives, and how each becomes a request. */
#include <stdlib.h>

#include "reduce/libsumwire/call.h"
#include "reduce/libsumwire/request.h"
#include "reduce/libsumwire/result.h"
#include "reduce/libsumwire/stream.h"

static struct sumwire_request *request_of(struct collective *collective)
{
	return CONTAINER_OF(collective, struct sumwire_request, collective);
}

static void read_input(struct collective *collective, uint64_t offset, void *to, size_t length)
{
	memcpy(to, request_of(collective)->input + offset, length);
}

static void write_output(struct collective *collective, uint64_t offset, const void *from,
			 size_t length)
{
	memcpy(request_of(collective)->output + offset, from, length);
}

static void stream_output(struct collective *collective, uint64_t offset, const void *from,
			  size_t length)
{
	stream_copy(request_of(collective)->output + offset, from, length);
}

/* In place, a line has just been read and is still in a cache. */
static bool output_is_cold(const struct call_args *call, bool in_place)
{
	return !in_place && call->kind != WIRE_ALLTOALL &&
	       call->count * element_size((enum element_type)call->type) >= STREAM_BYTES;
}

static void finish(struct collective *collective, enum wire_fault fault)
{
	request_finish(request_of(collective), fault);
}

/* Does all that needs no lock. */
static enum sumwire_result prepare(struct sumwire_request *request, const struct call_args *call)
{
	if (!result_check_comm(call->comm) || !call_check(call, result_error()))
		return SUMWIRE_ERROR_INVALID;

	unsigned size = call->comm->config.size;
	bool in_place = call_is_in_place(call);
	struct exchange *exchanges = NULL;

	if (call->kind == WIRE_ALLTOALL) {
		exchanges = malloc(size * sizeof(*exchanges));
		if (!exchanges)
			return result_set(SUMWIRE_ERROR_SYSTEM, "out of memory");
		for (unsigned rank = 0; rank < size; rank++)
			exchanges[rank] = call_exchange(call, rank);
	}
	*request = (struct sumwire_request){
		.collective =
			{
				.kind = call->kind,
				.type = (enum element_type)call->type,
				.op = (enum element_op)call->op,
				.count = call->count,
				.root = call->root,
				.exchanges = exchanges,
				.input_lasts = !in_place,
				.read = read_input,
				.write = output_is_cold(call, in_place) ? stream_output
									: write_output,
				.done = finish,
			},
		.comm = call->comm,
		.input = call->input,
		.output = call->output,
		.exchanges = exchanges,
	};
	call_copy_own_part(call);
	return SUMWIRE_OK;
}

static enum sumwire_result submit(const struct call_args *call, struct sumwire_request **started)
{
	struct sumwire_request request;
	enum sumwire_result result = prepare(&request, call);

	return result == SUMWIRE_OK ? request_submit(&request, started) : result;
}

static enum sumwire_result run(struct call_args call)
{
	return submit(&call, NULL);
}

static enum sumwire_result start(struct call_args call, struct sumwire_request **started)
{
	return request_check_place(started) ? submit(&call, started) : SUMWIRE_ERROR_INVALID;
}

static struct call_args describe(enum wire_kind kind, struct sumwire_comm *comm, const void *input,
				 void *output, uint64_t count, enum sumwire_type type,
				 enum sumwire_op op, int root)
{
	return (struct call_args){comm, kind, input, output, count, type, op, root, NULL};
}

enum sumwire_result sumwire_allreduce(struct sumwire_comm *comm, const void *input, void *output,
				      uint64_t count, enum sumwire_type type, enum sumwire_op op)
{
	return run(describe(WIRE_ALLREDUCE, comm, input, output, count, type, op, 0));
}

enum sumwire_result sumwire_allreduce_start(struct sumwire_comm *comm, const void *input,
					    void *output, uint64_t count, enum sumwire_type type,
					    enum sumwire_op op, struct sumwire_request **request)
{
	return start(describe(WIRE_ALLREDUCE, comm, input, output, count, type, op, 0), request);
}

enum sumwire_result sumwire_reduce(struct sumwire_comm *comm, const void *input, void *output,
				   uint64_t count, enum sumwire_type type, enum sumwire_op op,
				   int root)
{
	return run(describe(WIRE_REDUCE, comm, input, output, count, type, op, root));
}

enum sumwire_result sumwire_reduce_start(struct sumwire_comm *comm, const void *input, void *output,
					 uint64_t count, enum sumwire_type type, enum sumwire_op op,
					 int root, struct sumwire_request **request)
{
	return start(describe(WIRE_REDUCE, comm, input, output, count, type, op, root), request);
}

enum sumwire_result sumwire_broadcast(struct sumwire_comm *comm, const void *input, void *output,
				      uint64_t count, enum sumwire_type type, int root)
{
	return run(describe(WIRE_BROADCAST, comm, input, output, count, type, SUMWIRE_SUM, root));
}

enum sumwire_result sumwire_broadcast_start(struct sumwire_comm *comm, const void *input,
					    void *output, uint64_t count, enum sumwire_type type,
					    int root, struct sumwire_request **request)
{
	return start(describe(WIRE_BROADCAST, comm, input, output, count, type, SUMWIRE_SUM, root),
		     request);
}

enum sumwire_result sumwire_reduce_scatter(struct sumwire_comm *comm, const void *input,
					   void *output, uint64_t count, enum sumwire_type type,
					   enum sumwire_op op)
{
	return run(describe(WIRE_REDUCE_SCATTER, comm, input, output, count, type, op, 0));
}

enum sumwire_result sumwire_reduce_scatter_start(struct sumwire_comm *comm, const void *input,
						 void *output, uint64_t count,
						 enum sumwire_type type, enum sumwire_op op,
						 struct sumwire_request **request)
{
	return start(describe(WIRE_REDUCE_SCATTER, comm, input, output, count, type, op, 0),
		     request);
}

enum sumwire_result sumwire_allgather(struct sumwire_comm *comm, const void *input, void *output,
				      uint64_t count, enum sumwire_type type)
{
	return run(describe(WIRE_ALLGATHER, comm, input, output, count, type, SUMWIRE_SUM, 0));
}

enum sumwire_result sumwire_allgather_start(struct sumwire_comm *comm, const void *input,
					    void *output, uint64_t count, enum sumwire_type type,
					    struct sumwire_request **request)
{
	return start(describe(WIRE_ALLGATHER, comm, input, output, count, type, SUMWIRE_SUM, 0),
		     request);
}

enum sumwire_result sumwire_alltoall(struct sumwire_comm *comm, const void *input, void *output,
				     uint64_t count, enum sumwire_type type)
{
	return run(describe(WIRE_ALLTOALL, comm, input, output, count, type, SUMWIRE_SUM, 0));
}

enum sumwire_result sumwire_alltoall_start(struct sumwire_comm *comm, const void *input,
					   void *output, uint64_t count, enum sumwire_type type,
					   struct sumwire_request **request)
{
	return start(describe(WIRE_ALLTOALL, comm, input, output, count, type, SUMWIRE_SUM, 0),
		     request);
}

enum sumwire_result sumwire_alltoallv(struct sumwire_comm *comm, const void *input,
				      const uint64_t *send_counts, const uint64_t *send_offsets,
				      void *output, const uint64_t *receive_counts,
				      const uint64_t *receive_offsets, enum sumwire_type type)
{
	struct call_parts parts = {send_counts, send_offsets, receive_counts, receive_offsets};
	struct call_args call =
		describe(WIRE_ALLTOALL, comm, input, output, 0, type, SUMWIRE_SUM, 0);

	call.parts = &parts;
	return run(call);
}

enum sumwire_result sumwire_alltoallv_start(struct sumwire_comm *comm, const void *input,
					    const uint64_t *send_counts,
					    const uint64_t *send_offsets, void *output,
					    const uint64_t *receive_counts,
					    const uint64_t *receive_offsets, enum sumwire_type type,
					    struct sumwire_request **request)
{
	struct call_parts parts = {send_counts, send_offsets, receive_counts, receive_offsets};
	struct call_args call =
		describe(WIRE_ALLTOALL, comm, input, output, 0, type, SUMWIRE_SUM, 0);

	call.parts = &parts;
	return start(call, request);
}

enum sumwire_result sumwire_barrier(struct sumwire_comm *comm)
{
	return run((struct call_args){.comm = comm, .kind = WIRE_BARRIER});
}

enum sumwire_result sumwire_barrier_start(struct sumwire_comm *comm,
					  struct sumwire_request **request)
{
	return start((struct call_args){.comm = comm, .kind = WIRE_BARRIER}, request);
}
