#include "reduce/perf/share.h"

#include <stdlib.h>

#include "base/rng.h"
#include "reduce/perf/file.h"
#include "reduce/perf/noise.h"

#define EVERYBODY UINT32_MAX

static void widen(struct peer_range *range, uint32_t peer, uint64_t bytes)
{
	if (bytes)
		*range = (struct peer_range){range->high ? range->low : peer, peer + 1};
}

static void lay_out_exchanges(struct share *share)
{
	const struct perf_traffic *traffic = share->traffic;

	share->input_bytes = share->output_bytes = 0;
	share->receivers = share->senders = (struct peer_range){0};
	for (uint32_t peer = 0; peer < traffic->ranks; peer++) {
		struct exchange *exchange = &share->exchanges[peer];

		*exchange = (struct exchange){
			.send_offset = share->input_bytes,
			.send_bytes = traffic_part_bytes(traffic, share->rank, peer),
			.receive_offset = share->output_bytes,
			.receive_bytes = traffic_part_bytes(traffic, peer, share->rank),
		};
		share->input_bytes += exchange->send_bytes;
		share->output_bytes += exchange->receive_bytes;
		widen(&share->receivers, peer, exchange->send_bytes);
		widen(&share->senders, peer, exchange->receive_bytes);
	}
	share->own = share->exchanges[share->rank];
}

static void lay_out_tensors(struct share *share)
{
	const struct perf_traffic *traffic = share->traffic;
	enum wire_kind kind = traffic->pattern->kind;
	uint64_t bytes = traffic->count * element_size(traffic->type);
	bool is_root = share->rank == traffic->root;

	share->input_bytes = share->output_bytes = bytes;
	share->own = (struct exchange){0};
	if (kind == WIRE_REDUCE && !is_root) {
		share->output_bytes = 0;
	} else if (kind == WIRE_BROADCAST) {
		share->input_bytes = share->own.send_bytes = share->own.receive_bytes =
			is_root ? bytes : 0;
	} else if (kind == WIRE_REDUCE_SCATTER) {
		share->input_bytes *= traffic->ranks;
	} else if (kind == WIRE_ALLGATHER) {
		share->output_bytes *= traffic->ranks;
		share->own = (struct exchange){0, bytes, share->rank * bytes, bytes};
	}
}

static bool make_tensor(const struct perf_traffic *traffic, struct tensor **tensor, uint32_t rank)
{
	struct tensor_spec spec = traffic_tensor_spec(traffic, traffic->type, traffic->op);

	if (!*tensor && !(*tensor = malloc(sizeof(**tensor))))
		return false;
	tensor_init_input(*tensor, &spec, rank);
	return true;
}

static bool make_inputs(struct share *share)
{
	const struct perf_traffic *traffic = share->traffic;

	if (share->tensors_made == traffic->tensors_made)
		return true;
	share->tensors_made = traffic->tensors_made;
	if (traffic->pattern->updates)
		return make_tensor(traffic, &share->input, TRAFFIC_OPERAND) &&
		       make_tensor(traffic, &share->held, TRAFFIC_HELD);
	return make_tensor(traffic, &share->input, share->rank);
}

bool share_update(struct share *share, const struct perf_traffic *traffic, uint32_t rank,
		  struct error *err)
{
	share->traffic = traffic;
	share->rank = rank;
	if (!make_inputs(share))
		return error_set(err, "no memory for the test data");
	if (traffic->pattern->kind != WIRE_ALLTOALL) {
		lay_out_tensors(share);
		return true;
	}
	if (!share->exchanges &&
	    !(share->exchanges = calloc(traffic->ranks, sizeof(*share->exchanges))))
		return error_set(err, "no memory for the parts of %u ranks", traffic->ranks);
	lay_out_exchanges(share);
	return true;
}

void share_free(struct share *share)
{
	free(share->exchanges);
	free(share->input);
	free(share->held);
}

/* A run of bytes that one rank gives to another, or to all. */
struct piece {
	uint64_t key, offset; /* in its stream of noise */
	size_t length;
};

static uint64_t key_of(uint64_t iteration, uint32_t from, uint32_t to)
{
	return hash_add(hash_add(iteration, from), to);
}

static uint64_t start_of(const struct exchange *exchange, bool sent)
{
	return sent ? exchange->send_offset : exchange->receive_offset;
}

static uint64_t length_of(const struct exchange *exchange, bool sent)
{
	return sent ? exchange->send_bytes : exchange->receive_bytes;
}

/* The last part that starts at or before `offset`: earlier ones are empty or end before it. */
static uint32_t find_peer(const struct share *share, bool sent, uint64_t offset)
{
	struct peer_range range = sent ? share->receivers : share->senders;
	uint64_t mean_bytes = share->traffic->count * element_size(share->traffic->type);
	uint64_t guess = range.low + offset / mean_bytes;

	/* This guess is right where parts are even, and saves a search that misses the cache. */
	if (guess < range.high && offset - start_of(&share->exchanges[guess], sent) <
					  length_of(&share->exchanges[guess], sent))
		return guess;
	while (range.high - range.low > 1) {
		uint32_t middle = (range.low + range.high) / 2;

		if (start_of(&share->exchanges[middle], sent) <= offset)
			range.low = middle;
		else
			range.high = middle;
	}
	return range.low;
}

/* Up to `length` bytes of the input if `sent`, and else of the output. */
static struct piece piece_at(const struct share *share, bool sent, uint64_t offset, size_t length)
{
	uint64_t iteration = share->traffic->iteration;

	/* What a broadcast or an all-gather leaves on every rank is one stream. */
	if (!share->exchanges)
		return (struct piece){key_of(iteration, EVERYBODY, EVERYBODY),
				      offset + (sent ? share->own.receive_offset : 0), length};

	uint32_t peer = find_peer(share, sent, offset);
	const struct exchange *part = &share->exchanges[peer];
	uint64_t within = offset - start_of(part, sent);

	return (struct piece){
		.key = sent ? key_of(iteration, share->rank, peer)
			    : key_of(iteration, peer, share->rank),
		.offset = within,
		.length = MIN(length, length_of(part, sent) - within),
	};
}

void share_read(const struct share *share, uint64_t offset, void *to, size_t length)
{
	struct piece piece;

	if (share->traffic->pattern->reduces) {
		tensor_read(share->input, share->traffic->iteration, offset, to, length);
		return;
	}
	for (size_t done = 0; done < length; done += piece.length) {
		piece = piece_at(share, true, offset + done, length - done);
		noise_read(piece.key, piece.offset, (uint8_t *)to + done, piece.length);
	}
}

void share_read_held(const struct share *share, uint64_t offset, void *to, size_t length)
{
	tensor_read(share->held, share->traffic->iteration, offset, to, length);
}

bool share_was_held(const struct share *share, const void *element)
{
	return !tensor_compare(share->held, share->traffic->iteration, 0, element,
			       element_size(share->traffic->type));
}

void share_read_past(const struct share *share, const struct traffic_call *call, uint64_t offset,
		     void *to, size_t length)
{
	const struct perf_traffic *traffic = share->traffic;
	struct tensor past;

	if (!traffic->pattern->reduces) {
		if (traffic->pattern->kind == WIRE_ALLGATHER)
			offset += share->rank * call->count * element_size(call->type);
		noise_read(key_of(call->iteration, EVERYBODY, EVERYBODY), offset, to, length);
	} else if (call->type == traffic->type && call->op == traffic->op) {
		tensor_read(share->input, call->iteration, offset, to, length);
	} else {
		struct tensor_spec spec = traffic_tensor_spec(traffic, call->type, call->op);

		tensor_init_input(&past, &spec, share->rank);
		tensor_read(&past, call->iteration, offset, to, length);
	}
}

uint64_t share_compare(const struct share *share, uint64_t offset, const void *data, size_t length)
{
	const struct perf_traffic *traffic = share->traffic;
	uint64_t wrong = 0;
	struct piece piece;

	if (traffic->pattern->kind == WIRE_REDUCE_SCATTER)
		offset += share->rank * share->output_bytes;
	if (traffic->pattern->reduces)
		return tensor_compare(traffic->result, traffic->iteration, offset, data, length);
	for (size_t done = 0; done < length; done += piece.length) {
		piece = piece_at(share, false, offset + done, length - done);
		wrong += noise_compare(piece.key, piece.offset, (const uint8_t *)data + done,
				       piece.length, element_size(traffic->type));
	}
	return wrong;
}

bool share_save(const struct share *share, const void *output, struct error *err)
{
	const struct perf_options *options = share->traffic->options;

	return (options->pattern == PERF_REDUCE && share->rank != options->root) ||
	       file_write(options->output, share->rank, output, share->output_bytes, err);
}
