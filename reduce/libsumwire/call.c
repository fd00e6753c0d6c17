#include "reduce/libsumwire/call.h"

#include <inttypes.h>

#include "reduce/wire/peer.h"

#define SAME(public, internal) _Static_assert((uint64_t)(public) == (internal), #public)
SAME(SUMWIRE_F32, ELEMENT_F32);
SAME(SUMWIRE_BF16, ELEMENT_BF16);
SAME(SUMWIRE_E4M3, ELEMENT_E4M3);
SAME(SUMWIRE_E5M2, ELEMENT_E5M2);
SAME(SUMWIRE_F16, ELEMENT_F16);
SAME(SUMWIRE_F64, ELEMENT_F64);
SAME(SUMWIRE_I32, ELEMENT_I32);
SAME(SUMWIRE_I64, ELEMENT_I64);
SAME(SUMWIRE_I8, ELEMENT_I8);
SAME(SUMWIRE_U8, ELEMENT_U8);
SAME(SUMWIRE_U32, ELEMENT_U32);
SAME(SUMWIRE_U64, ELEMENT_U64);
SAME(SUMWIRE_I16, ELEMENT_I16);
SAME(SUMWIRE_U16, ELEMENT_U16);
SAME(SUMWIRE_SUM, ELEMENT_SUM);
SAME(SUMWIRE_MIN, ELEMENT_MIN);
SAME(SUMWIRE_MAX, ELEMENT_MAX);
SAME(SUMWIRE_AVG, ELEMENT_AVG);
SAME(SUMWIRE_PROD, ELEMENT_PROD);
SAME(SUMWIRE_BAND, ELEMENT_BAND);
SAME(SUMWIRE_BOR, ELEMENT_BOR);
SAME(SUMWIRE_BXOR, ELEMENT_BXOR);
SAME(SUMWIRE_LAND, ELEMENT_LAND);
SAME(SUMWIRE_LOR, ELEMENT_LOR);
SAME(SUMWIRE_LXOR, ELEMENT_LXOR);
SAME(SUMWIRE_COUNT_MAX, WIRE_COUNT_MAX);
SAME(SUMWIRE_RANKS_MAX, WIRE_RANKS_MAX);
SAME(SUMWIRE_LANES_MAX, WIRE_GROUPS_MAX);

/* How much of each buffer this rank uses, and where its own part lies in them, in bytes. */
struct extent {
	uint64_t input_bytes, output_bytes;
	uint64_t input_offset, output_offset;
	uint64_t copied_bytes;
};

static uint64_t bytes_of(const struct call_args *call, uint64_t count)
{
	return count * element_size((enum element_type)call->type);
}

struct exchange call_exchange(const struct call_args *call, unsigned rank)
{
	const struct call_parts *parts = call->parts;
	uint64_t bytes = bytes_of(call, call->count);

	if (!parts)
		return (struct exchange){rank * bytes, bytes, rank * bytes, bytes};
	return (struct exchange){
		.send_offset = bytes_of(call, parts->send_offsets[rank]),
		.send_bytes = bytes_of(call, parts->send_counts[rank]),
		.receive_offset = bytes_of(call, parts->receive_offsets[rank]),
		.receive_bytes = bytes_of(call, parts->receive_counts[rank]),
	};
}

static struct extent extent_of(const struct call_args *call)
{
	const struct member_config *config = &call->comm->config;
	uint64_t bytes = bytes_of(call, call->count);
	uint64_t on_root = call->root == config->rank ? bytes : 0;
	uint64_t all = config->size * bytes, own = config->rank * bytes;

	switch (call->kind) {
	case WIRE_REDUCE:
		return (struct extent){bytes, on_root, 0, 0, 0};
	case WIRE_BROADCAST:
		return (struct extent){on_root, bytes, 0, 0, on_root};
	case WIRE_REDUCE_SCATTER:
		return (struct extent){all, bytes, own, 0, 0};
	case WIRE_ALLGATHER:
		return (struct extent){bytes, all, 0, own, bytes};
	default:
		return (struct extent){bytes, bytes, 0, 0, 0};
	}
}

void call_copy_own_part(const struct call_args *call)
{
	struct extent own = extent_of(call);

	if (call->kind == WIRE_ALLTOALL) {
		struct exchange part = call_exchange(call, call->comm->config.rank);

		own = (struct extent){0, 0, part.send_offset, part.receive_offset, part.send_bytes};
	}
	if (own.copied_bytes && call->input + own.input_offset != call->output + own.output_offset)
		memcpy(call->output + own.output_offset, call->input + own.input_offset,
		       own.copied_bytes);
}

/* Addresses, from `low` up to but without `high`. */
struct address_range {
	uintptr_t low, high;
};

static void range_cover(struct address_range *range, const void *buffer, uint64_t offset,
			uint64_t bytes)
{
	uintptr_t low = (uintptr_t)buffer + offset;

	if (bytes)
		*range = (struct address_range){range->high ? MIN(range->low, low) : low,
						MAX(range->high, low + bytes)};
}

static bool ranges_overlap(struct address_range a, struct address_range b)
{
	return a.low < b.high && b.low < a.high;
}

bool call_is_in_place(const struct call_args *call)
{
	struct extent extent = extent_of(call);
	struct address_range input = {0}, output = {0};

	range_cover(&input, call->input, 0, extent.input_bytes);
	range_cover(&output, call->output, 0, extent.output_bytes);
	return call->kind != WIRE_ALLTOALL && ranges_overlap(input, output);
}

static bool check_present(const struct call_args *call, struct address_range input,
			  struct address_range output, struct error *err)
{
	if (input.high && !call->input)
		return error_set(err, "the input is NULL");
	return !output.high || call->output || error_set(err, "the output is NULL");
}

static bool check_buffers(const struct call_args *call, struct error *err)
{
	struct extent extent = extent_of(call);
	struct address_range input = {0}, output = {0};
	bool same_length = extent.input_bytes == extent.output_bytes;

	range_cover(&input, call->input, 0, extent.input_bytes);
	range_cover(&output, call->output, 0, extent.output_bytes);
	if (!check_present(call, input, output, err))
		return false;
	if (ranges_overlap(input, output) &&
	    input.low + extent.input_offset != output.low + extent.output_offset)
		return error_set(
			err, "the input and the output overlap in part; %s, or separate buffers",
			same_length ? "pass one pointer for both"
				    : "pass this rank's part of the longer as the shorter");
	return true;
}

static bool check_parts(const struct call_args *call, struct error *err)
{
	const struct member_config *config = &call->comm->config;
	const struct call_parts *parts = call->parts;
	unsigned own = config->rank;

	if (!parts->send_counts || !parts->send_offsets || !parts->receive_counts ||
	    !parts->receive_offsets)
		return error_set(err, "an array of counts or offsets is NULL");
	for (unsigned r = 0; r < config->size; r++)
		if (MAX(parts->send_counts[r], parts->receive_counts[r]) > SUMWIRE_COUNT_MAX ||
		    (parts->send_counts[r] && parts->send_offsets[r] > SUMWIRE_COUNT_MAX) ||
		    (parts->receive_counts[r] && parts->receive_offsets[r] > SUMWIRE_COUNT_MAX))
			return error_set(
				err, "a count or offset for rank %u is over the limit of 2^56", r);
	if (parts->send_counts[own] != parts->receive_counts[own])
		return error_set(err, "rank %u sends itself %" PRIu64 " bytes but expects %" PRIu64,
				 own, bytes_of(call, parts->send_counts[own]),
				 bytes_of(call, parts->receive_counts[own]));
	return true;
}

static bool check_alltoall(const struct call_args *call, struct error *err)
{
	const struct member_config *config = &call->comm->config;
	struct address_range input = {0}, output = {0};

	if (call->parts && !check_parts(call, err))
		return false;
	for (unsigned rank = 0; rank < config->size; rank++) {
		struct exchange part = call_exchange(call, rank);

		range_cover(&input, call->input, part.send_offset, part.send_bytes);
		range_cover(&output, call->output, part.receive_offset, part.receive_bytes);
	}
	if (!check_present(call, input, output, err))
		return false;
	return !ranges_overlap(input, output) ||
	       error_set(err, "the input and the output overlap; pass separate buffers");
}

static bool check_arguments(const struct call_args *call, struct error *err)
{
	unsigned size = call->comm->config.size;
	bool for_each_rank = call->kind == WIRE_REDUCE_SCATTER || call->kind == WIRE_ALLGATHER ||
			     call->kind == WIRE_ALLTOALL;

	if ((unsigned)call->type >= ELEMENT_TYPE_COUNT)
		return error_set(err, "type %d is not one of enum sumwire_type", call->type);
	if ((unsigned)call->op >= ELEMENT_OP_COUNT)
		return error_set(err, "operator %d is not one of enum sumwire_op", call->op);
	if (!element_op_check((enum element_type)call->type, (enum element_op)call->op, err))
		return false;
	if ((unsigned)call->root >= size)
		return error_set(err, "root %d is not from 0 to %u", call->root, size - 1);
	if (call->count > SUMWIRE_COUNT_MAX / (for_each_rank ? size : 1))
		return error_set(err, "a count of %" PRIu64 "%s is over the limit of 2^56",
				 call->count, for_each_rank ? " for each rank" : "");
	return call->kind == WIRE_ALLTOALL ? check_alltoall(call, err) : check_buffers(call, err);
}

bool call_check(const struct call_args *call, struct error *err)
{
	return check_arguments(call, err) ||
	       error_wrap(err, "tree \"%s\": %s", call->comm->config.name,
			  peer_kind_name(call->kind));
}
