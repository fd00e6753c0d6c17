#include "tests/unit/peer/checked_call.h"

#include <stdlib.h>

#include "tests/unit/numeric/model.h"
#include "tests/unit/peer/forest_model.h"

static struct share *share_of(struct collective *collective)
{
	return CONTAINER_OF(collective, struct share, collective);
}

static void read_input(struct collective *collective, uint64_t offset, void *to, size_t length)
{
	struct share *share = share_of(collective);
	ptrdiff_t first = MAX((ptrdiff_t)offset + share->overlap, 0);
	ptrdiff_t end =
		MIN((ptrdiff_t)(offset + length) + share->overlap, (ptrdiff_t)share->output_bytes);

	assert_false(collective->finished);
	assert_true(offset + length <= share->input_bytes);
	if (share->in_place && first < end)
		assert_null(memchr(share->written + first, 1, end - first));
	memcpy(to, share->input + offset, length);
}

static void write_output(struct collective *collective, uint64_t offset, const void *from,
			 size_t length)
{
	struct share *share = share_of(collective);

	assert_false(collective->finished);
	assert_true(offset + length <= share->output_bytes);
	assert_null(memchr(share->written + offset, 1, length));
	memset(share->written + offset, 1, length);
	memcpy(share->output + offset, from, length);
}

static void note_done(struct collective *collective, enum wire_fault fault)
{
	share_of(collective)->done = true;
	share_of(collective)->fault = fault;
}

static void lay_out_exchanges(const struct checked_call *check, struct share *share, unsigned rank)
{
	const struct checked_call_config *config = &check->config;
	size_t element_bytes = element_size(config->type);

	share->collective.exchanges = share->exchanges =
		calloc(check->size, sizeof(*share->exchanges));
	for (unsigned other = 0; other < check->size; other++) {
		struct exchange part = {
			share->input_bytes,
			element_bytes *
				(config->part ? config->part(config, rank, other) : config->count),
			share->output_bytes,
			element_bytes *
				(config->part ? config->part(config, other, rank) : config->count),
		};

		share->exchanges[other] = part;
		share->input_bytes += part.send_bytes;
		share->output_bytes += part.receive_bytes;
	}
}

/* The table in collective.h. */
static void lay_out(const struct checked_call *check, struct share *share, unsigned rank)
{
	enum wire_kind kind = check->config.kind;
	size_t bytes = check->config.count * element_size(check->config.type);
	bool is_root = rank == check->config.root;

	if (kind == WIRE_ALLTOALL)
		lay_out_exchanges(check, share, rank);
	if (kind == WIRE_ALLTOALL || kind == WIRE_BARRIER)
		return;
	share->in_place = check->config.in_place;
	share->input_bytes = kind == WIRE_BROADCAST && !is_root ? 0 : bytes;
	share->output_bytes = kind == (is_root ? WIRE_BROADCAST : WIRE_REDUCE) ? 0 : bytes;
	if (kind == WIRE_REDUCE_SCATTER) {
		share->input_bytes *= check->size;
		share->overlap = -(ptrdiff_t)(rank * bytes);
	} else if (kind == WIRE_ALLGATHER) {
		share->output_bytes *= check->size;
		share->overlap = (ptrdiff_t)(rank * bytes);
	}
}

/*
 * Most floats are close in size, so that the order of a sum shows. A few have any bits at all. Half
 * of FP8's factors are below 2, since a packet counts no more saturations than it has elements.
 */
static void fill(uint8_t *bytes, size_t length, const struct checked_call_config *config,
		 struct rng *rng)
{
	enum element_type type = config->type;
	size_t element_bytes = element_size(type);

	for (size_t at = 0; at < length; at += element_bytes) {
		uint64_t bits = rng_next(rng);

		memcpy(bytes + at, &bits, element_bytes);
		if (!element_is_integer(type) && element_bytes > 1 && hash_mix(bits) % 64)
			bytes[at + element_bytes - 1] =
				(bytes[at + element_bytes - 1] & 0x81) | 0x3e;
		if (!element_is_integer(type) && element_bytes == 1 && config->op == ELEMENT_PROD &&
		    bits >> 63)
			bytes[at] &= 0xbf;
	}
}

/* In the order owner + 1, owner + 2, ..., owner. Only an average is not rounded each time. */
static void fold_on_ring(const struct checked_call *check, struct fold_spec spec, unsigned owner,
			 size_t at, uint8_t *to)
{
	_Alignas(16) uint8_t total[32], before[32];
	struct fold_source sources[2] = {
		{.data = check->shares[(owner + 1) % check->size].input + at}};

	for (unsigned turn = MIN(2, check->size); turn <= check->size; turn++) {
		spec.partial = spec.op == ELEMENT_AVG && turn < check->size;
		sources[1].data = check->shares[(owner + turn) % check->size].input + at;
		model_fold(&spec, total, sources, MIN(2, check->size), 1);
		sources[0] =
			(struct fold_source){memcpy(before, total, sizeof(total)), spec.partial};
	}
	memcpy(to, total, element_size(spec.type));
}

/* Two accumulators at a time, as reduce/wire/fold_order.h says. Returns whether it saturates. */
static uint64_t fold_in_order(const struct checked_call *check, struct fold_spec spec, size_t at,
			      uint8_t *to)
{
	_Alignas(16) uint8_t stack[8][32], merged[32];
	unsigned depth = 0;

	spec.partial = true;
	for (unsigned i = 0; i < check->size; i++) {
		const struct fold_step *step = &check->config.order[i];

		assert_true(depth < ARRAY_SIZE(stack));
		model_fold(&spec, stack[depth++],
			   &(struct fold_source){.data = check->shares[step->rank].input + at}, 1,
			   1);
		for (unsigned merge = 0; merge < step->merges; merge++, depth--) {
			const struct fold_source top[] = {{stack[depth - 2], true},
							  {stack[depth - 1], true}};

			model_fold(&spec, merged, top, 2, 1);
			memcpy(stack[depth - 2], merged, sizeof(merged));
		}
	}
	spec.partial = false;
	return model_fold(&spec, to, &(struct fold_source){stack[0], true}, 1, 1);
}

static uint64_t fold_in_forest(const struct checked_call *check, struct fold_spec spec,
			       size_t first, size_t count, uint8_t *to)
{
	const uint8_t *inputs[MODEL_RANKS_MAX];
	size_t size = element_size(spec.type);
	uint64_t saturated = 0;

	for (size_t at = first, end; at < first + count; at = end) {
		struct model_tree tree = model_tree_of(check->config.algorithm, check->config.job,
						       &check->shares->collective, at);

		end = MIN(tree.end, first + count);
		for (unsigned rank = 0; rank < check->size; rank++)
			inputs[rank] = check->shares[rank].input + at * size;
		saturated +=
			model_fold_tree(&tree, spec, inputs, end - at, to + (at - first) * size);
	}
	return saturated;
}

static void fold_segment(const struct checked_call *check, unsigned owner, size_t first,
			 size_t count, struct share *share, uint8_t *to)
{
	const struct checked_call_config *config = &check->config;
	const struct fold_spec spec = {config->type, config->op, check->size,
				       .no_saturate = config->no_saturate};
	size_t size = element_size(config->type);

	if (config->job) {
		share->saturated += fold_in_forest(check, spec, first, count, to);
		return;
	}
	for (size_t i = 0; i < count; i++)
		if (config->order)
			share->saturated +=
				fold_in_order(check, spec, (first + i) * size, to + i * size);
		else
			fold_on_ring(check, spec, owner, (first + i) * size, to + i * size);
}

static void expect_allreduce(const struct checked_call *check)
{
	size_t count = check->config.count, per = (count + check->size - 1) / check->size;
	struct share *first = check->shares;

	for (unsigned owner = 0; owner * per < count; owner++)
		fold_segment(check, owner, owner * per, MIN(per, count - owner * per), first,
			     first->expected + owner * per * element_size(check->config.type));
	for (unsigned rank = 1; rank < check->size; rank++) {
		memcpy(check->shares[rank].expected, first->expected, first->output_bytes);
		check->shares[rank].saturated = first->saturated;
	}
}

/* A rank's own part stays 0: it is the caller's to copy. */
static void expect(const struct checked_call *check, unsigned rank)
{
	const struct checked_call_config *config = &check->config;
	struct share *share = &check->shares[rank];

	if (config->kind == WIRE_ALLREDUCE && rank == 0)
		expect_allreduce(check);
	else if (config->kind == WIRE_REDUCE && rank == config->root)
		fold_segment(check, rank, 0, config->count, share, share->expected);
	else if (config->kind == WIRE_REDUCE_SCATTER)
		fold_segment(check, rank, rank * config->count, config->count, share,
			     share->expected);
	else if (config->kind == WIRE_BROADCAST)
		memcpy(share->expected, check->shares[config->root].input, share->output_bytes);
	for (unsigned from = 0; from < check->size; from++) {
		const struct share *other = &check->shares[from];

		if (from != rank && config->kind == WIRE_ALLGATHER)
			memcpy(share->expected + from * other->input_bytes, other->input,
			       other->input_bytes);
		if (from != rank && config->kind == WIRE_ALLTOALL)
			memcpy(share->expected + share->exchanges[from].receive_offset,
			       other->input + other->exchanges[rank].send_offset,
			       share->exchanges[from].receive_bytes);
	}
}

struct checked_call checked_call_create(struct checked_call_config config, unsigned size)
{
	struct checked_call check = {config, size, calloc(size, sizeof(struct share))};
	struct rng rng = rng_seeded(config.seed, 7);

	for (unsigned rank = 0; rank < size; rank++) {
		struct share *share = &check.shares[rank];

		share->collective = (struct collective){
			.kind = config.kind,
			.type = config.type,
			.op = config.op,
			.count = config.count,
			.root = config.root,
			.read = read_input,
			.write = write_output,
			.done = note_done,
		};
		lay_out(&check, share, rank);
		share->input = malloc(share->input_bytes + 1);
		share->output = calloc(3, share->output_bytes + 1);
		share->expected = share->output + share->output_bytes;
		share->written = share->expected + share->output_bytes;
		fill(share->input, share->input_bytes, &config, &rng);
	}
	for (unsigned rank = 0; rank < size; rank++)
		expect(&check, rank);
	return check;
}

void checked_call_verify(const struct checked_call *check)
{
	const struct checked_call_config *config = &check->config;

	for (unsigned rank = 0; rank < check->size; rank++) {
		const struct share *share = &check->shares[rank];

		assert_true(share->collective.finished);
		if (memcmp(share->output, share->expected, share->output_bytes) != 0)
			fail_msg("wrong result on rank %u of %u: kind %d, %zu of %s by %s", rank,
				 check->size, config->kind, (size_t)config->count,
				 element_type_name(config->type), element_op_name(config->op));
	}
}

void checked_call_free(struct checked_call *check)
{
	for (unsigned rank = 0; rank < check->size; rank++) {
		free(check->shares[rank].exchanges);
		free(check->shares[rank].input);
		free(check->shares[rank].output);
	}
	free(check->shares);
}

/* Half are empty. */
static uint64_t uneven_part(const struct checked_call_config *config, unsigned from, unsigned to)
{
	uint64_t hash = hash_add(hash_add(config->seed, from), to);

	return hash & 1 ? (hash >> 1) % (config->count + 1) : 0;
}

struct checked_call_config checked_call_draw(struct rng *rng, unsigned size, size_t bytes_max)
{
	struct checked_call_config config = {.seed = rng_next(rng)};

	config.kind = rng_below(rng, WIRE_KIND_COUNT);
	config.type = rng_below(rng, ELEMENT_TYPE_COUNT);
	config.op =
		rng_below(rng, element_is_integer(config.type) ? ELEMENT_OP_COUNT : ELEMENT_BAND);
	config.root = rng_below(rng, size);
	config.in_place = rng_chance(rng, 0.5);
	config.part = rng_chance(rng, 0.7) ? uneven_part : NULL;

	uint64_t most = bytes_max / element_size(config.type) /
			(config.kind >= WIRE_REDUCE_SCATTER ? size : 1);

	config.count = rng_below(rng, rng_chance(rng, 0.3) ? 2 * size : most + 1);
	return config;
}
