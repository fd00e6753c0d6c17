#include "reduce/adapters/mpi/dispatch.h"

#include "reduce/adapters/mpi/failure.h"
#include "reduce/adapters/mpi/requests.h"

static int run(struct operation *operation)
{
	int error = operation_run(operation);

	operation_free(operation);
	return error;
}

/* Returns an error code, which it has not raised. */
static int offload(const struct call *call, struct comm_tree *tree, struct tally tally)
{
	struct operation *operation;
	int error = operation_create(&operation, call, tree, tally);

	if (error)
		return error;
	if (call->function.form == FORM_BLOCKING)
		return run(operation);
	if (call->function.form == FORM_NONBLOCKING)
		return request_adopt(operation, call->request);
	request_adopt_persistent(operation, call->request);
	return MPI_SUCCESS;
}

/* For a tree that has been joined. */
static void offload_or_fall_back(struct dispatch *dispatch, struct comm_tree *tree)
{
	const struct call *call = dispatch->call;

	dispatch->tally.path = tree->path;
	dispatch->is_for_mpi = tree->path != PATH_SWITCH && !tree->agreement.strict;
	if (dispatch->is_for_mpi)
		return;
	if (call->request)
		*call->request = MPI_REQUEST_NULL;
	dispatch->result = tree->offload
				   ? offload(call, tree, dispatch->tally)
				   : failure_code(call->function, tree->agreement.fallback_cause);
}

struct dispatch dispatch_offload(const struct call *call)
{
	struct dispatch dispatch = {
		call, {call->function, .path = PATH_COLLECTIVE}, .is_for_mpi = true};

	if (!process.active)
		return dispatch;
	dispatch.tally.bytes = call_bytes(call);
	if (collective_operation(call->function.collective) == OPERATION_NONE)
		return dispatch;

	struct comm_tree *tree = tree_of(call->comm);

	dispatch.tally.path = tree ? operation_path(call, tree->size) : PATH_COMMUNICATOR;
	if (dispatch.tally.path != PATH_SWITCH)
		return dispatch;
	if (call->function.form == FORM_PERSISTENT) {
		tree = tree_join_persistent(tree);
		offload_or_fall_back(&dispatch, tree);
		tree_release(tree);
	} else {
		tree_join(tree, call->function.form == FORM_BLOCKING);
		offload_or_fall_back(&dispatch, tree);
	}
	if (dispatch.result)
		failure_raise(call->comm, dispatch.result);
	return dispatch;
}

int dispatch_count(const struct dispatch *dispatch, int result)
{
	if (dispatch->tally.function.form != FORM_PERSISTENT || result != MPI_SUCCESS)
		report_count(dispatch->tally);
	else if (process.active)
		request_count_starts(*dispatch->call->request, dispatch->tally);
	return result;
}
