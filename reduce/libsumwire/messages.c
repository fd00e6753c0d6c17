/* The public sends and receives. */
#include "reduce/libsumwire/remote_request.h"
#include "reduce/libsumwire/result.h"

static bool check(const struct remote_args *args, struct error *err)
{
	const struct remote_call *call = &args->call;
	bool is_send = call->kind == REMOTE_SEND;

	if (is_send && call->tag == SUMWIRE_ANY_TAG)
		return error_set(err, "SUMWIRE_ANY_TAG is only for a receive");
	return ((!is_send && call->rank == SUMWIRE_ANY_SOURCE) ||
		remote_check_rank(args->comm, call->rank, err)) &&
	       remote_check_buffer(is_send ? args->input : args->output, call->bytes, err);
}

static enum sumwire_result submit(struct remote_args args, struct sumwire_request **started)
{
	if (!result_check_comm(args.comm))
		return SUMWIRE_ERROR_INVALID;
	return check(&args, result_error()) ? remote_request_submit(&args, started)
					    : remote_request_invalid(&args);
}

static enum sumwire_result start(struct remote_args args, struct sumwire_request **started)
{
	return request_check_place(started) ? submit(args, started) : SUMWIRE_ERROR_INVALID;
}

static struct remote_args describe_send(struct sumwire_comm *comm, const void *data, uint64_t bytes,
					int to, int64_t tag)
{
	return (struct remote_args){comm, {REMOTE_SEND, to, tag, .bytes = bytes}, .input = data};
}

static struct remote_args describe_receive(struct sumwire_comm *comm, void *data, uint64_t capacity,
					   int from, int64_t tag, struct sumwire_status *status)
{
	return (struct remote_args){comm,
				    {REMOTE_RECEIVE, from, tag, .bytes = capacity},
				    .output = data,
				    .result = status};
}

enum sumwire_result sumwire_send(struct sumwire_comm *comm, const void *data, uint64_t bytes,
				 int to, int64_t tag)
{
	return submit(describe_send(comm, data, bytes, to, tag), NULL);
}

enum sumwire_result sumwire_send_start(struct sumwire_comm *comm, const void *data, uint64_t bytes,
				       int to, int64_t tag, struct sumwire_request **request)
{
	return start(describe_send(comm, data, bytes, to, tag), request);
}

enum sumwire_result sumwire_receive(struct sumwire_comm *comm, void *data, uint64_t capacity,
				    int from, int64_t tag, struct sumwire_status *status)
{
	return submit(describe_receive(comm, data, capacity, from, tag, status), NULL);
}

enum sumwire_result sumwire_receive_start(struct sumwire_comm *comm, void *data, uint64_t capacity,
					  int from, int64_t tag, struct sumwire_status *status,
					  struct sumwire_request **request)
{
	return start(describe_receive(comm, data, capacity, from, tag, status), request);
}
