#include "reduce/libsumwire/remote_request.h"

#include <inttypes.h>

#include "reduce/libsumwire/result.h"
#include "reduce/libsumwire/stream.h"

static struct sumwire_request *request_of(struct remote_call *call)
{
	return CONTAINER_OF(call, struct sumwire_request, remote);
}

static void read_input(struct remote_call *call, uint64_t offset, void *to, size_t length)
{
	memcpy(to, request_of(call)->input + offset, length);
}

static void write_output(struct remote_call *call, uint64_t offset, const void *from, size_t length)
{
	if (call->bytes >= STREAM_BYTES)
		stream_copy(request_of(call)->output + offset, from, length);
	else
		memcpy(request_of(call)->output + offset, from, length);
}

static void finish(struct remote_call *call, enum wire_fault fault)
{
	struct sumwire_request *request = request_of(call);

	if (request->result && !fault && call->status == REMOTE_OK) {
		const struct sumwire_status status = {call->rank, call->tag, call->bytes};

		if (call->kind == REMOTE_RECEIVE)
			memcpy(request->result, &status, sizeof(status));
		else
			memcpy(request->result, &call->value, element_size(call->type));
	}
	request_finish(request, fault);
}

static struct sumwire_request prepare(const struct remote_args *args)
{
	struct sumwire_request request = {.remote = args->call,
					  .is_remote = true,
					  .comm = args->comm,
					  .input = args->input,
					  .output = args->output,
					  .result = args->result};

	request.remote.read = read_input;
	request.remote.write = write_output;
	request.remote.done = finish;
	return request;
}

enum sumwire_result remote_request_submit(const struct remote_args *args,
					  struct sumwire_request **started)
{
	struct sumwire_request request = prepare(args);

	return request_submit(&request, started);
}

enum sumwire_result remote_request_detach(const struct remote_args *args)
{
	struct sumwire_request request = prepare(args);

	return request_detach(&request);
}

bool remote_check_rank(const struct sumwire_comm *comm, int rank, struct error *err)
{
	return (unsigned)rank < comm->config.size ||
	       error_set(err, "rank %d is not from 0 to %u", rank, comm->config.size - 1);
}

bool remote_check_buffer(const void *buffer, uint64_t bytes, struct error *err)
{
	if (bytes > SUMWIRE_BYTES_MAX)
		return error_set(err, "%" PRIu64 " bytes are not below the limit of 2^56", bytes);
	return buffer || !bytes || error_set(err, "the buffer is NULL");
}

enum sumwire_result remote_request_invalid(const struct remote_args *args)
{
	error_prepend(result_error(), "tree \"%s\": %s", args->comm->config.name,
		      remote_kind_name(args->call.kind));
	return SUMWIRE_ERROR_INVALID;
}
