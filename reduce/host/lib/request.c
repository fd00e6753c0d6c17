/* The public collectives: checking their arguments, then blocking or start, test and wait. */
#include "reduce/host/lib/request.h"

#include <inttypes.h>
#include <stdlib.h>

#include "reduce/host/lib/descriptor.h"
#include "reduce/host/lib/result.h"

#define SAME(public, internal) _Static_assert((uint64_t)(public) == (internal), #public)
SAME(SUMWIRE_F32, ELEMENT_F32);
SAME(SUMWIRE_BF16, ELEMENT_BF16);
SAME(SUMWIRE_E4M3, ELEMENT_E4M3);
SAME(SUMWIRE_E5M2, ELEMENT_E5M2);
SAME(SUMWIRE_F16, ELEMENT_F16);
SAME(SUMWIRE_F64, ELEMENT_F64);
SAME(SUMWIRE_I32, ELEMENT_I32);
SAME(SUMWIRE_I64, ELEMENT_I64);
SAME(SUMWIRE_SUM, ELEMENT_SUM);
SAME(SUMWIRE_MIN, ELEMENT_MIN);
SAME(SUMWIRE_MAX, ELEMENT_MAX);
SAME(SUMWIRE_AVG, ELEMENT_AVG);
SAME(SUMWIRE_COUNT_MAX, WIRE_COUNT_MAX);
SAME(SUMWIRE_RANKS_MAX, WIRE_RANKS_MAX);
SAME(SUMWIRE_LANES_MAX, WIRE_LANES_MAX);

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

static void finish(struct collective *collective, enum wire_fault fault)
{
	struct sumwire_request *request = request_of(collective);
	struct sumwire_comm *comm = request->comm;

	request->done = true;
	request->failed = fault != WIRE_FAULT_NONE;
	comm->unfinished--;
	if (request->asynchronous && comm->uncollected++ == 0)
		descriptor_signal(comm->done_fd);
	pthread_cond_broadcast(&comm->changed);
}

static bool check_buffers(const void *input, const void *output, uint64_t bytes, struct error *err)
{
	uintptr_t low = MIN((uintptr_t)input, (uintptr_t)output);
	uintptr_t high = MAX((uintptr_t)input, (uintptr_t)output);

	if (bytes > 0 && (!input || !output))
		return error_set(err, "the %s is NULL", input ? "output" : "input");
	if (low != high && high - low < bytes)
		return error_set(err, "the input and the output overlap in part; pass one pointer "
				      "for both, or separate buffers");
	return true;
}

static bool check_allreduce(const struct sumwire_request *request, struct error *err)
{
	const struct collective *call = &request->collective;

	if ((unsigned)call->type >= ELEMENT_TYPE_COUNT)
		return error_set(err, "type %d is not one of enum sumwire_type", call->type);
	if ((unsigned)call->op >= ELEMENT_OP_COUNT)
		return error_set(err, "operator %d is not one of enum sumwire_op", call->op);
	if (call->count > SUMWIRE_COUNT_MAX)
		return error_set(err, "a count of %" PRIu64 " is over the limit of 2^56",
				 call->count);
	return check_buffers(request->input, request->output,
			     call->count * element_size(call->type), err);
}

static bool check(const struct sumwire_request *request)
{
	if (!result_check_comm(request->comm))
		return false;
	return request->collective.kind == WIRE_BARRIER ||
	       check_allreduce(request, result_error()) ||
	       error_wrap(result_error(), "tree \"%s\": all-reduce", request->comm->config.name);
}

static void submit(struct sumwire_request *request)
{
	struct sumwire_comm *comm = request->comm;

	request->collective.read = read_input;
	request->collective.write = write_output;
	request->collective.done = finish;
	comm->unfinished++;
	comm->deadline_ns = 0;
	member_submit(comm->member, &request->collective, clock_now_ns());
}

static bool is_done(const struct sumwire_comm *comm UNUSED, const void *argument)
{
	const struct sumwire_request *request = argument;

	return request->done;
}

/* A call that succeeded stays a success, whatever has happened to the tree since. */
static enum sumwire_result outcome(const struct sumwire_request *request)
{
	return request->failed ? result_of_fault(request->comm) : SUMWIRE_OK;
}

static enum sumwire_result run(struct sumwire_request request)
{
	struct sumwire_comm *comm = request.comm;
	enum sumwire_result result;

	if (!check(&request))
		return SUMWIRE_ERROR_INVALID;
	pthread_mutex_lock(&comm->lock);
	submit(&request);
	comm_wait(comm, is_done, &request);
	result = outcome(&request);
	pthread_mutex_unlock(&comm->lock);
	return result;
}

static enum sumwire_result start(struct sumwire_request wanted, struct sumwire_request **started)
{
	struct sumwire_comm *comm = wanted.comm;
	struct sumwire_request *request;

	if (!started)
		return result_set(SUMWIRE_ERROR_INVALID, "the place for the request is NULL");
	*started = NULL;
	if (!check(&wanted))
		return SUMWIRE_ERROR_INVALID;
	request = malloc(sizeof(*request));
	if (!request)
		return result_set(SUMWIRE_ERROR_SYSTEM, "out of memory");
	*request = wanted;
	request->asynchronous = true;
	*started = request;
	pthread_mutex_lock(&comm->lock);
	LIST_INSERT_HEAD(&comm->requests, request, listed);
	submit(request);
	comm_push(comm);
	pthread_mutex_unlock(&comm->lock);
	return SUMWIRE_OK;
}

static enum sumwire_result collect(struct sumwire_request *request)
{
	struct sumwire_comm *comm = request->comm;
	enum sumwire_result result = outcome(request);

	if (--comm->uncollected == 0)
		descriptor_clear(comm->done_fd);
	LIST_REMOVE(request, listed);
	free(request);
	return result;
}

static enum sumwire_result complete(struct sumwire_request *request, bool blocking)
{
	struct sumwire_comm *comm;
	enum sumwire_result result;

	if (!request)
		return result_set(SUMWIRE_ERROR_INVALID, "the request is NULL");
	comm = request->comm;
	if (!result_check_comm(comm))
		return SUMWIRE_ERROR_INVALID;
	pthread_mutex_lock(&comm->lock);
	if (!request->done && blocking)
		comm_wait(comm, is_done, request);
	else if (!request->done && !comm->driven)
		comm_push(comm);
	result = request->done ? collect(request) : SUMWIRE_IN_PROGRESS;
	pthread_mutex_unlock(&comm->lock);
	return result;
}

static struct sumwire_request allreduce(struct sumwire_comm *comm, const void *input, void *output,
					uint64_t count, enum sumwire_type type, enum sumwire_op op)
{
	return (struct sumwire_request){
		.collective.kind = WIRE_ALLREDUCE,
		.collective.type = (enum element_type)type,
		.collective.op = (enum element_op)op,
		.collective.count = count,
		.comm = comm,
		.input = input,
		.output = output,
	};
}

static struct sumwire_request barrier(struct sumwire_comm *comm)
{
	return (struct sumwire_request){.collective.kind = WIRE_BARRIER, .comm = comm};
}

enum sumwire_result sumwire_allreduce(struct sumwire_comm *comm, const void *input, void *output,
				      uint64_t count, enum sumwire_type type, enum sumwire_op op)
{
	return run(allreduce(comm, input, output, count, type, op));
}

enum sumwire_result sumwire_barrier(struct sumwire_comm *comm)
{
	return run(barrier(comm));
}

enum sumwire_result sumwire_allreduce_start(struct sumwire_comm *comm, const void *input,
					    void *output, uint64_t count, enum sumwire_type type,
					    enum sumwire_op op, struct sumwire_request **request)
{
	return start(allreduce(comm, input, output, count, type, op), request);
}

enum sumwire_result sumwire_barrier_start(struct sumwire_comm *comm,
					  struct sumwire_request **request)
{
	return start(barrier(comm), request);
}

enum sumwire_result sumwire_test(struct sumwire_request *request)
{
	return complete(request, false);
}

enum sumwire_result sumwire_wait(struct sumwire_request *request)
{
	return complete(request, true);
}
