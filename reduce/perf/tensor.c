#include "reduce/perf/tensor.h"

#include <math.h>
#include <string.h>

#include "base/rng.h"
#include "reduce/wire/message.h"

#define ITERATION_SHIFT 1237 /* elements */
#define FACTORS_MAX 8 /* of a rounded product that are not -1; it stays within E4M3's range */

/* The kinds of data, which take turns by position (tensor.h). */
enum data_kind {
	DATA_EXACT,
	DATA_ROUNDED,
	DATA_CANCELLED,
	DATA_KIND_COUNT,
};

/*
 * Exact inputs and their results are `unit` times a whole number from -`span` to `span`. The type
 * holds twice that exactly, which is the most that a sum without an order reaches, and the
 * accumulator holds the sum of any 4,096 inputs. E4M3's unit keeps an average of that many from
 * vanishing. The integers after i64 have exact inputs only for Min and Max.
 *
 * Other floats have one of three exponents from `small` up. The two that cancel are `large`, whose
 * last place in the accumulator is just above those. E4M3 has no value so large.
 */
static const struct type_facts {
	int64_t span, unit;
	int exponent_bits, mantissa_bits, small;
	double large;
} facts_of[ELEMENT_TYPE_COUNT] = {
	[ELEMENT_F32] = {4096, 1, 8, 23, -12, 0x1.8p14},
	[ELEMENT_BF16] = {128, 1, 8, 7, -12, 0x1.8p14},
	[ELEMENT_E4M3] = {8, 16, 4, 3, -5, 0x1.8p8},
	[ELEMENT_E5M2] = {4, 1, 5, 2, -12, 0x1.8p14},
	[ELEMENT_F16] = {1024, 1, 5, 10, -12, 0x1.8p14},
	[ELEMENT_F64] = {INT64_C(1) << 40, 1, 11, 52, -12, 0x1.8p43},
	[ELEMENT_I32] = {.span = 1 << 19, .unit = 1},
	[ELEMENT_I64] = {.span = INT64_C(1) << 50, .unit = 1},
	[ELEMENT_I8] = {.span = INT8_MAX, .unit = 1},
	[ELEMENT_U8] = {.span = INT8_MAX, .unit = 1},
	[ELEMENT_U32] = {.span = INT32_MAX, .unit = 1},
	[ELEMENT_U64] = {.span = INT64_C(1) << 50, .unit = 1},
	[ELEMENT_I16] = {.span = INT16_MAX, .unit = 1},
	[ELEMENT_U16] = {.span = INT16_MAX, .unit = 1},
};

static bool is_extreme(const struct tensor_spec *spec)
{
	return spec->op == ELEMENT_MIN || spec->op == ELEMENT_MAX;
}

static enum data_kind kind_at(const struct tensor_spec *spec, uint32_t position)
{
	return spec->order && !is_extreme(spec) ? position % DATA_KIND_COUNT : DATA_EXACT;
}

static uint64_t random_bits(uint32_t position, uint32_t stream)
{
	return hash_mix((uint64_t)(position + 1) << 32 | stream);
}

static int64_t draw(uint32_t position, uint32_t stream, int64_t bound)
{
	struct rng rng = rng_seeded(position, stream);

	return rng_below(&rng, bound);
}

/* The sum of the ranks below `rank`, but for a constant. Neighbours differ, by their parity. */
static int64_t level(int64_t span, uint32_t position, uint32_t rank)
{
	return 2 * draw(position, rank, span / 2) + ((position + rank) & 1);
}

/* At each position one rank, in turn, has the maximum to itself. */
static int64_t contender(int64_t span, uint32_t position, uint32_t rank, uint32_t ranks)
{
	int64_t lead = 1 + draw(position, ranks, 2 * span);

	return (position % ranks == rank ? lead : draw(position, rank, lead)) - span;
}

/*
 * For an algorithm that may add up any set of ranks and round that. Those that give anything
 * are so few, and their values so small, that the type holds all such sums, also with a rank twice.
 */
static int64_t summand(int64_t span, uint32_t position, uint32_t rank, uint32_t ranks)
{
	int64_t givers = MIN(ranks, 2 * span - 1), most = 2 * span / (givers + 1);
	int64_t drawn = draw(position, rank, 2 * most) - most;

	return (position + rank) % ranks < givers ? drawn + (drawn >= 0) : 0;
}

static int64_t exact_input(const struct tensor_spec *spec, uint32_t position, uint32_t rank)
{
	int64_t span = facts_of[spec->type].span, unit = facts_of[spec->type].unit;

	if (spec->op == ELEMENT_MAX)
		return unit * contender(span, position, rank, spec->ranks);
	if (spec->op == ELEMENT_MIN)
		return -unit * contender(span, position, rank, spec->ranks);
	if (spec->op == ELEMENT_SUM && !spec->order)
		return unit * summand(span, position, rank, spec->ranks);
	return unit * (level(span, position, rank + 1) - level(span, position, rank));
}

/* Ranks take turns by position: 0 for one rank, 1 for the next, and so on. */
static uint32_t turn_of(const struct tensor_spec *spec, uint32_t position, uint32_t rank)
{
	return (position + rank) % spec->ranks;
}

static unsigned bits_in(const struct tensor_spec *spec)
{
	return 8 * element_size(spec->type);
}

/* The top bits of a hash, as many as the type has. */
static uint64_t random_code(const struct tensor_spec *spec, uint32_t position, uint32_t stream)
{
	return random_bits(position, stream) >> (64 - bits_in(spec));
}

/* The top bit of the type, if it is signed. */
static uint64_t sign_bit(const struct tensor_spec *spec)
{
	return element_is_unsigned(spec->type) ? 0 : UINT64_C(1) << (bits_in(spec) - 1);
}

/* Never 0. All ranks share half of it, so that averages differ from place to place. */
static uint64_t any_summand(const struct tensor_spec *spec, uint32_t position, uint32_t rank)
{
	uint64_t code = random_code(spec, position, spec->ranks) / 2 +
			random_code(spec, position, rank) / 2;

	return code == sign_bit(spec) ? 1 : code - sign_bit(spec);
}

/* Odd factors never make a product 0, and these are not 1. One in three products has a 2 too. */
static uint64_t integer_factor(const struct tensor_spec *spec, uint32_t position, uint32_t rank)
{
	uint64_t odd = MAX(random_code(spec, position, rank) | 1, 3);

	return position % 3 == 0 && turn_of(spec, position / 3, rank) == 0 ? 2 * odd : odd;
}

/* For Or: each bit of the result comes from one rank, or from two if it is an odd one. */
static uint64_t own_bits(const struct tensor_spec *spec, uint32_t position, uint32_t rank)
{
	uint64_t own = 0;

	for (unsigned bit = 0; bit < bits_in(spec); bit++)
		own |= (uint64_t)(turn_of(spec, position + bit / 2, rank) <= bit % 2) << bit;
	return own & random_code(spec, position, spec->ranks);
}

/* Whether a rank is one of the two at most that decide a logical And or Or. Half have none. */
static bool decides(const struct tensor_spec *spec, uint32_t position, uint32_t rank)
{
	return turn_of(spec, position, rank) + 2 <= draw(position, spec->ranks, 4);
}

/* True is any one bit, so that a bitwise operator or a narrower comparison gives another result. */
static uint64_t truth(const struct tensor_spec *spec, uint32_t position, uint32_t rank, bool value)
{
	return (uint64_t)value << draw(position, rank, bits_in(spec));
}

/* Bits above those of the type do not count. */
static uint64_t integer_code(const struct tensor_spec *spec, uint32_t position, uint32_t rank)
{
	switch (spec->op) {
	case ELEMENT_MIN:
	case ELEMENT_MAX:
		/* Unsigned inputs lie about the middle of their range too. */
		return exact_input(spec, position, rank) +
		       ((uint64_t)element_is_unsigned(spec->type) << (bits_in(spec) - 1));
	case ELEMENT_PROD:
		return integer_factor(spec, position, rank);
	case ELEMENT_BAND:
		return ~own_bits(spec, position, rank);
	case ELEMENT_BOR:
		return own_bits(spec, position, rank);
	case ELEMENT_BXOR:
		return MAX(random_code(spec, position, rank), 1);
	case ELEMENT_LAND:
		return truth(spec, position, rank, !decides(spec, position, rank));
	case ELEMENT_LOR:
		return truth(spec, position, rank, decides(spec, position, rank));
	case ELEMENT_LXOR:
		return truth(spec, position, rank, random_bits(position, rank) & 1);
	default:
		if (spec->type > ELEMENT_I64)
			return any_summand(spec, position, rank);
		return kind_at(spec, position) == DATA_EXACT
			       ? (uint64_t)exact_input(spec, position, rank)
			       : random_bits(position, rank);
	}
}

static __int128 integer_input(const struct tensor_spec *spec, uint32_t position, uint32_t rank)
{
	uint64_t code = integer_code(spec, position, rank) & UINT64_MAX >> (64 - bits_in(spec));

	return (__int128)(code ^ sign_bit(spec)) - sign_bit(spec);
}

/*
 * A few ranks, in turn, give a factor near 1, and the others -1. So a product that lacks a rank or
 * has one twice is wrong. Every type holds the product of any of the exact factors.
 */
static double float_factor(const struct tensor_spec *spec, uint32_t position, uint32_t rank)
{
	static const double exact[][4] = {
		{1.5, -3, 0.75, -0.375}, {2, -2, 0.5, -0.5}, {2, -2, 4, -0.5}};
	int mantissa_bits = facts_of[spec->type].mantissa_bits;
	uint32_t turn = turn_of(spec, position / DATA_KIND_COUNT, rank);
	uint64_t bits = random_bits(position, rank);

	if (kind_at(spec, position) == DATA_EXACT)
		return turn < ARRAY_SIZE(exact) ? exact[turn][bits % 4] : -1;
	if (turn >= FACTORS_MAX)
		return -1;
	return (1 + ldexp((double)(bits >> (64 - mantissa_bits)), -mantissa_bits)) *
	       (bits & 1 ? 1 : -0.5);
}

/* Any sign and mantissa, and one of three exponents. */
static double small_float(const struct type_facts *facts, uint64_t bits)
{
	uint64_t exponent = 1023 + facts->small + (bits >> 52 & 0x7ff) % 3;
	uint64_t mantissa = bits & ((UINT64_C(1) << facts->mantissa_bits) - 1);
	union {
		uint64_t code;
		double value;
	} x = {bits >> 63 << 63 | exponent << 52 | mantissa << (52 - facts->mantissa_bits)};

	return x.value;
}

static double float_input(const struct tensor_spec *spec, uint32_t position, uint32_t rank)
{
	const struct type_facts *facts = &facts_of[spec->type];
	enum data_kind kind = kind_at(spec, position);
	uint32_t ranks = spec->ranks;

	if (spec->op == ELEMENT_PROD)
		return float_factor(spec, position, rank);
	if (kind == DATA_EXACT)
		return (double)exact_input(spec, position, rank);
	if (kind == DATA_CANCELLED && ranks > 2) {
		uint32_t plus = position / DATA_KIND_COUNT % ranks;
		uint32_t minus = (plus + 1 + random_bits(position, ranks) % (ranks - 1)) % ranks;

		if (rank == plus || rank == minus)
			return rank == plus ? facts->large : -facts->large;
	}
	return small_float(facts, random_bits(position, rank));
}

static __int128 combine_integers(enum element_op op, __int128 a, __int128 b)
{
	switch (op) {
	case ELEMENT_MIN:
		return MIN(a, b);
	case ELEMENT_MAX:
		return MAX(a, b);
	case ELEMENT_PROD:
		return (uint64_t)a * (uint64_t)b;
	case ELEMENT_BAND:
		return a & b;
	case ELEMENT_BOR:
		return a | b;
	case ELEMENT_BXOR:
		return a ^ b;
	case ELEMENT_LAND:
		return a && b;
	case ELEMENT_LOR:
		return a || b;
	case ELEMENT_LXOR:
		return !a != !b;
	default:
		return a + b;
	}
}

/* Storing it wraps a sum or a product. */
static uint64_t integer_result(const struct tensor_spec *spec, uint32_t position)
{
	__int128 result = integer_input(spec, position, 0);
	uint32_t ranks = 1;

	for (; ranks < spec->ranks; ranks++)
		result = combine_integers(spec->op, result, integer_input(spec, position, ranks));
	if (spec->op == ELEMENT_LAND || spec->op == ELEMENT_LOR || spec->op == ELEMENT_LXOR)
		return result != 0;
	return (uint64_t)(spec->op == ELEMENT_AVG ? result / ranks : result);
}

/* A double has so many bits that a sum, product or quotient of floats may be rounded to it first.
 */
static double to_accumulator(const struct tensor_spec *spec, double value)
{
	return spec->type == ELEMENT_F64 ? value : (float)value;
}

static double combine_floats(const struct tensor_spec *spec, double a, double b)
{
	if (is_extreme(spec))
		return spec->op == ELEMENT_MIN ? MIN(a, b) : MAX(a, b);
	return to_accumulator(spec, spec->op == ELEMENT_PROD ? a * b : a + b);
}

static double float_result(const struct tensor_spec *spec, uint32_t position)
{
	double stack[WIRE_RANKS_MAX], top = 0;
	unsigned depth = 0;

	for (uint32_t i = 0; i < spec->ranks; i++) {
		struct fold_step step = spec->order ? spec->order[i] : (struct fold_step){i, i > 0};

		top = float_input(spec, position, step.rank);
		for (; step.merges && depth; step.merges--)
			top = combine_floats(spec, stack[--depth], top);
		stack[depth++] = top;
	}
	return spec->op == ELEMENT_AVG ? to_accumulator(spec, top / spec->ranks) : top;
}

/* Rounds a value that does not overflow. A mantissa that rounds up carries into the exponent. */
static uint64_t narrow_float(float value, const struct type_facts *facts)
{
	int lowest = 2 - (1 << (facts->exponent_bits - 1));
	int exponent = value == 0 ? lowest : MAX(ilogbf(value), lowest);
	uint64_t steps = llrintf(ldexpf(fabsf(value), facts->mantissa_bits - exponent));
	uint64_t sign = value < 0;

	return (sign << (facts->exponent_bits + facts->mantissa_bits)) +
	       ((uint64_t)(exponent - lowest) << facts->mantissa_bits) + steps;
}

static void store_code(struct tensor *tensor, uint32_t position, uint64_t code)
{
	memcpy(&tensor->period[position * tensor->element_bytes], &code, tensor->element_bytes);
}

static uint64_t float_code(enum element_type type, double value)
{
	union {
		uint64_t code;
		float f32;
		double f64;
	} element = {0};

	if (type == ELEMENT_F64)
		element.f64 = value;
	else if (type == ELEMENT_F32)
		element.f32 = (float)value;
	else
		element.code = narrow_float((float)value, &facts_of[type]);
	return element.code;
}

static uint64_t input_code(const struct tensor_spec *spec, uint32_t position, uint32_t rank)
{
	return element_is_integer(spec->type)
		       ? integer_code(spec, position, rank)
		       : float_code(spec->type, float_input(spec, position, rank));
}

static uint64_t result_code(const struct tensor_spec *spec, uint32_t position)
{
	return element_is_integer(spec->type)
		       ? integer_result(spec, position)
		       : float_code(spec->type, float_result(spec, position));
}

void tensor_init_input(struct tensor *tensor, const struct tensor_spec *spec, uint32_t rank)
{
	tensor->element_bytes = element_size(spec->type);
	for (uint32_t position = 0; position < TENSOR_PERIOD; position++)
		store_code(tensor, position, input_code(spec, position, rank));
}

void tensor_init_result(struct tensor *tensor, const struct tensor_spec *spec)
{
	tensor->element_bytes = element_size(spec->type);
	for (uint32_t position = 0; position < TENSOR_PERIOD; position++)
		store_code(tensor, position, result_code(spec, position));
}

/* The bytes at `offset`. Cuts `length` to what lies in one piece there. */
static const uint8_t *piece_at(const struct tensor *tensor, uint64_t iteration, uint64_t offset,
			       size_t *length)
{
	size_t period_bytes = TENSOR_PERIOD * tensor->element_bytes;
	size_t shift = iteration % TENSOR_PERIOD * ITERATION_SHIFT * tensor->element_bytes;
	size_t at = (offset + shift) % period_bytes;

	*length = MIN(*length, period_bytes - at);
	return &tensor->period[at];
}

void tensor_read(const struct tensor *tensor, uint64_t iteration, uint64_t offset, void *to,
		 size_t length)
{
	for (size_t done = 0; done < length;) {
		size_t bytes = length - done;
		const uint8_t *piece = piece_at(tensor, iteration, offset + done, &bytes);

		memcpy((uint8_t *)to + done, piece, bytes);
		done += bytes;
	}
}

uint64_t elements_differing(const uint8_t *a, const uint8_t *b, size_t length, size_t element_bytes)
{
	uint64_t count = 0;

	if (memcmp(a, b, length) != 0)
		for (size_t at = 0; at < length; at += element_bytes)
			count += memcmp(a + at, b + at, element_bytes) != 0;
	return count;
}

uint64_t tensor_compare(const struct tensor *tensor, uint64_t iteration, uint64_t offset,
			const void *data, size_t length)
{
	uint64_t wrong = 0;

	for (size_t done = 0; done < length;) {
		size_t bytes = length - done;
		const uint8_t *piece = piece_at(tensor, iteration, offset + done, &bytes);

		wrong += elements_differing((const uint8_t *)data + done, piece, bytes,
					    tensor->element_bytes);
		done += bytes;
	}
	return wrong;
}
