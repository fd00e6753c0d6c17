/* The public one-sided operations, and the checks of their arguments. */
#include <inttypes.h>

#include "reduce/libsumwire/remote_request.h"
#include "reduce/libsumwire/result.h"
#include "reduce/libsumwire/window.h"

_Static_assert((int)SUMWIRE_EQ == REMOTE_EQ && (int)SUMWIRE_GE == REMOTE_GE, "comparisons");

/* As the user gave them. What an operation does not have is 0, and its type that of bytes. */
struct operation {
	enum remote_kind kind;
	struct sumwire_window *window;
	int rank;
	uint64_t offset, count;
	enum sumwire_type type;
	enum sumwire_op op;
	const void *input;
	void *output, *result;
	const void *operand, *expected;
	uint64_t value;
	bool has_signal;
	uint64_t signal_offset;
	enum sumwire_signal_op signal_op;
	enum sumwire_comparison comparison;
};

static bool is_atomic(enum remote_kind kind)
{
	return kind == REMOTE_FETCH_OP || kind == REMOTE_SWAP || kind == REMOTE_COMPARE_SWAP;
}

static bool check_range(const struct sumwire_window *window, unsigned rank, uint64_t offset,
			uint64_t bytes, size_t element_bytes, struct error *err)
{
	uint64_t size = window->sizes[rank];

	if (offset > size || bytes > size - offset)
		return error_set(err,
				 "%" PRIu64 " bytes at offset %" PRIu64
				 " do not lie within the window of rank %u, which has %" PRIu64,
				 bytes, offset, rank, size);
	return offset % element_bytes == 0 ||
	       error_set(err, "offset %" PRIu64 " is no multiple of the element's %zu bytes",
			 offset, element_bytes);
}

static bool check_elements(const struct operation *operation, struct error *err)
{
	enum element_type type = (enum element_type)operation->type;
	enum element_op op = (enum element_op)operation->op;

	if ((unsigned)type >= ELEMENT_TYPE_COUNT)
		return error_set(err, "type %d is not one of enum sumwire_type", operation->type);
	if ((unsigned)op >= ELEMENT_OP_COUNT)
		return error_set(err, "operator %d is not one of enum sumwire_op", operation->op);
	if (op == ELEMENT_AVG && operation->kind != REMOTE_LOADREDUCE)
		return error_set(err,
				 "an average cannot be taken one operand at a time; use a sum");
	if (operation->count > SUMWIRE_BYTES_MAX / element_size(type))
		return error_set(err, "a count of %" PRIu64 " is over the limit of 2^56 bytes",
				 operation->count);
	return element_op_check(type, op, err);
}

static bool check_operands(const struct operation *operation, uint64_t bytes, struct error *err)
{
	if ((unsigned)operation->signal_op > SUMWIRE_SIGNAL_ADD)
		return error_set(err, "%d is not one of enum sumwire_signal_op",
				 operation->signal_op);
	if ((unsigned)operation->comparison > SUMWIRE_GE)
		return error_set(err, "%d is not one of enum sumwire_comparison",
				 operation->comparison);
	if (is_atomic(operation->kind))
		return (operation->operand &&
			(operation->expected || operation->kind != REMOTE_COMPARE_SWAP)) ||
		       error_set(err, "an operand is NULL");
	return operation->kind == REMOTE_WAIT ||
	       remote_check_buffer(operation->input ?: operation->output, bytes, err);
}

/* An operation that includes this rank reads and writes both piece by piece. */
static bool check_overlap(const struct operation *operation, uint64_t bytes, struct error *err)
{
	const struct sumwire_window *window = operation->window;
	uintptr_t buffer = (uintptr_t)(operation->input ?: operation->output);
	uintptr_t own = (uintptr_t)window->remote.base + operation->offset;
	bool is_here = remote_kind_is_multimem(operation->kind) ||
		       operation->rank == window->comm->config.rank;

	return !is_here || !buffer || buffer == own || buffer >= own + bytes ||
	       own >= buffer + bytes ||
	       error_set(err, "the buffer and its place in this rank's window overlap in part");
}

static bool check(const struct operation *operation, struct error *err)
{
	const struct sumwire_window *window = operation->window;
	int rank = remote_kind_is_multimem(operation->kind) ? window->smallest : operation->rank;

	if (!remote_check_rank(window->comm, rank, err) || !check_elements(operation, err))
		return false;

	size_t element_bytes = element_size((enum element_type)operation->type);
	uint64_t bytes = operation->count * element_bytes;

	return check_operands(operation, bytes, err) &&
	       check_range(window, rank, operation->offset, bytes, element_bytes, err) &&
	       (!operation->has_signal || check_range(window, rank, operation->signal_offset,
						      sizeof(uint64_t), sizeof(uint64_t), err)) &&
	       check_overlap(operation, bytes, err);
}

static void describe(const struct operation *operation, struct remote_call *call)
{
	size_t element_bytes = element_size((enum element_type)operation->type);

	*call = (struct remote_call){
		.kind = operation->kind,
		.rank = operation->rank,
		.bytes = operation->count * element_bytes,
		.window = operation->window->remote.id,
		.offset = operation->offset,
		.type = (enum element_type)operation->type,
		.op = (enum element_op)operation->op,
		.value = operation->value,
		.signal_offset = operation->signal_offset,
		.comparison = (enum remote_comparison)operation->comparison,
	};
	if (operation->has_signal)
		call->signal = operation->signal_op == SUMWIRE_SIGNAL_SET ? REMOTE_SIGNAL_SET
									  : REMOTE_SIGNAL_ADD;
	if (operation->operand)
		memcpy(&call->value, operation->operand, element_bytes);
	if (operation->expected)
		memcpy(&call->expected, operation->expected, element_bytes);
}

static enum sumwire_result submit(struct operation operation, struct sumwire_request **started)
{
	if (!operation.window)
		return result_set(SUMWIRE_ERROR_INVALID, "the window is NULL");

	struct remote_args args = {operation.window->comm,
				   {.kind = operation.kind},
				   operation.input,
				   operation.output,
				   operation.result};

	if (!result_check_comm(args.comm))
		return SUMWIRE_ERROR_INVALID;
	if (operation.kind == REMOTE_WAIT)
		operation.rank = args.comm->config.rank;
	if (!check(&operation, result_error()))
		return remote_request_invalid(&args);
	describe(&operation, &args.call);
	return remote_request_submit(&args, started);
}

static enum sumwire_result start(struct operation operation, struct sumwire_request **started)
{
	return request_check_place(started) ? submit(operation, started) : SUMWIRE_ERROR_INVALID;
}

#define PARENTHESISED(...) __VA_ARGS__

/* Defines sumwire_NAME and sumwire_NAME_start, whose struct operation has those fields. */
#define OPERATION(name, parameters, ...) \
	enum sumwire_result sumwire_##name(struct sumwire_window *window, \
					   PARENTHESISED parameters) \
	{ \
		return submit((struct operation){.window = window, __VA_ARGS__}, NULL); \
	} \
	enum sumwire_result sumwire_##name##_start(struct sumwire_window *window, \
						   PARENTHESISED parameters, \
						   struct sumwire_request **request) \
	{ \
		return start((struct operation){.window = window, __VA_ARGS__}, request); \
	}

/* clang-format off */
OPERATION(put, (const void *data, uint64_t bytes, int rank, uint64_t offset),
	  .kind = REMOTE_PUT, .rank = rank, .offset = offset, .count = bytes, .type = SUMWIRE_U8,
	  .input = data)

OPERATION(get, (void *data, uint64_t bytes, int rank, uint64_t offset),
	  .kind = REMOTE_GET, .rank = rank, .offset = offset, .count = bytes, .type = SUMWIRE_U8,
	  .output = data)

OPERATION(put_signal, (const void *data, uint64_t bytes, int rank, uint64_t offset,
		       uint64_t signal_offset, enum sumwire_signal_op op, uint64_t value),
	  .kind = REMOTE_PUT, .rank = rank, .offset = offset, .count = bytes, .type = SUMWIRE_U8,
	  .input = data, .has_signal = true, .signal_offset = signal_offset, .signal_op = op,
	  .value = value)

OPERATION(wait_signal, (uint64_t signal_offset, enum sumwire_comparison comparison, uint64_t value,
			uint64_t *seen),
	  .kind = REMOTE_WAIT, .offset = signal_offset, .count = 1, .type = SUMWIRE_U64,
	  .comparison = comparison, .value = value, .result = seen)

OPERATION(fetch_op, (const void *operand, void *previous, enum sumwire_type type,
		     enum sumwire_op op, int rank, uint64_t offset),
	  .kind = REMOTE_FETCH_OP, .rank = rank, .offset = offset, .count = 1, .type = type,
	  .op = op, .operand = operand, .result = previous)

OPERATION(swap, (const void *value, void *previous, enum sumwire_type type, int rank,
		 uint64_t offset),
	  .kind = REMOTE_SWAP, .rank = rank, .offset = offset, .count = 1, .type = type,
	  .operand = value, .result = previous)

OPERATION(compare_swap, (const void *expected, const void *value, void *previous,
			 enum sumwire_type type, int rank, uint64_t offset),
	  .kind = REMOTE_COMPARE_SWAP, .rank = rank, .offset = offset, .count = 1, .type = type,
	  .operand = value, .expected = expected, .result = previous)

OPERATION(accumulate, (const void *data, uint64_t count, enum sumwire_type type, enum sumwire_op op,
		       int rank, uint64_t offset),
	  .kind = REMOTE_ACCUMULATE, .rank = rank, .offset = offset, .count = count, .type = type,
	  .op = op, .input = data)

OPERATION(multistore, (const void *data, uint64_t bytes, uint64_t offset),
	  .kind = REMOTE_MULTISTORE, .offset = offset, .count = bytes, .type = SUMWIRE_U8,
	  .input = data)

OPERATION(loadreduce, (void *output, uint64_t count, enum sumwire_type type, enum sumwire_op op,
		       uint64_t offset),
	  .kind = REMOTE_LOADREDUCE, .offset = offset, .count = count, .type = type, .op = op,
	  .output = output)
/* clang-format on */
