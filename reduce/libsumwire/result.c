#include "reduce/libsumwire/result.h"

#include <stdio.h>

struct error *result_error(void)
{
	static _Thread_local struct error last;

	return &last;
}

bool result_check_comm(const struct sumwire_comm *comm)
{
	if (!comm)
		return error_set(result_error(), "the communicator is NULL");
	if (comm->inherited)
		return error_set(result_error(),
				 "tree \"%s\": the communicator was opened before fork and belongs "
				 "to the parent; open another",
				 comm->config.name);
	return true;
}

void result_tell_fallback(struct sumwire_comm *comm)
{
	if (!comm->tells_fallback || member_fallback_text(comm->member) == comm->told_fallback)
		return;
	comm->told_fallback = member_fallback_text(comm->member);
	fprintf(stderr,
		"sumwire: falling back to the direct algorithm (SUMWIRE_STRICT=1 forbids that): "
		"%s%s\n",
		member_stats(comm->member).algorithm == WIRE_ALGORITHM_SWITCH
			? "for multimem operations, "
			: "",
		member_fallback_text(comm->member));
}

enum sumwire_result result_of_fault(const struct sumwire_comm *comm)
{
	static const enum sumwire_result codes[WIRE_FAULT_COUNT] = {
		[WIRE_FAULT_TIMEOUT] = SUMWIRE_ERROR_TIMEOUT,
		[WIRE_FAULT_MISMATCH] = SUMWIRE_ERROR_MISMATCH,
		[WIRE_FAULT_REFUSED] = SUMWIRE_ERROR_REFUSED,
		[WIRE_FAULT_PEER] = SUMWIRE_ERROR_PEER,
		[WIRE_FAULT_LOCAL] = SUMWIRE_ERROR_SYSTEM,
	};
	enum wire_fault fault = member_fault(comm->member);
	bool is_silence = fault == WIRE_FAULT_LOCAL && !comm->aborted && comm->config.silence_ns;
	struct error why;

	if (fault == WIRE_FAULT_NONE)
		return SUMWIRE_OK;
	if (is_silence && comm->netdev->ops->diagnose(comm->netdev, comm->config.silence_ns, &why))
		return result_set(SUMWIRE_ERROR_SYSTEM,
				  "tree \"%s\": the switch has not answered rank %u: %s",
				  comm->config.name, comm->config.rank, why.text);
	if (fault == WIRE_FAULT_TIMEOUT &&
	    comm->netdev->ops->diagnose(comm->netdev, comm->config.timeout_ns, &why))
		return result_set(SUMWIRE_ERROR_SYSTEM, "tree \"%s\": %s", comm->config.name,
				  why.text);
	return result_set(comm->aborted ? SUMWIRE_ERROR_ABORTED : codes[fault], "%s",
			  member_fault_text(comm->member));
}

enum sumwire_result result_of_remote(const struct sumwire_comm *comm,
				     const struct remote_call *call)
{
	const char *tree = comm->config.name, *name = remote_kind_name(call->kind);

	if (call->status == REMOTE_OK)
		return SUMWIRE_OK;
	if (call->status == REMOTE_CLOSED && call->rank == REMOTE_ANY_RANK)
		return result_set(SUMWIRE_ERROR_PEER,
				  "tree \"%s\": all other ranks closed without matching a receive",
				  tree);
	if (call->status == REMOTE_CLOSED && remote_kind_is_message(call->kind))
		return result_set(SUMWIRE_ERROR_PEER,
				  "tree \"%s\": rank %d closed without matching a %s", tree,
				  call->rank, name);
	return result_set(call->status == REMOTE_CLOSED ? SUMWIRE_ERROR_PEER
							: SUMWIRE_ERROR_INVALID,
			  "tree \"%s\": rank %d refused a %s, as %s", tree, call->rank,
			  call->kind == REMOTE_FLUSH ? "put or an accumulate" : name,
			  remote_status_text(call->status));
}

const char *sumwire_last_error(void)
{
	return result_error()->text;
}

const char *sumwire_result_name(enum sumwire_result result)
{
	static const char *const names[] = {
		[SUMWIRE_OK] = "ok",
		[SUMWIRE_IN_PROGRESS] = "in progress",
		[SUMWIRE_ERROR_INVALID] = "invalid",
		[SUMWIRE_ERROR_SYSTEM] = "system",
		[SUMWIRE_ERROR_TIMEOUT] = "timeout",
		[SUMWIRE_ERROR_MISMATCH] = "mismatch",
		[SUMWIRE_ERROR_REFUSED] = "refused",
		[SUMWIRE_ERROR_PEER] = "peer",
		[SUMWIRE_ERROR_ABORTED] = "aborted",
	};

	return (unsigned)result < ARRAY_SIZE(names) ? names[result] : "unknown";
}
