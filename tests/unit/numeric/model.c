#include "tests/unit/numeric/model.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "reduce/numeric/convert.h"
#include "tests/unit/numeric/harness.h"

/* Its range holds any sum of doubles, and its 113 bits make rounding one twice harmless. */
#ifdef __x86_64__
typedef __float128 quad;
#else
typedef long double quad;
#endif

static bool is_extreme(const struct fold_spec *spec)
{
	return spec->op == ELEMENT_MIN || spec->op == ELEMENT_MAX;
}

/* The integer of `size` bytes at `index`. */
static __int128 integer_at(const void *array, size_t size, size_t index, bool is_signed)
{
	const uint8_t *bytes = (const uint8_t *)array + index * size;
	__int128 value = is_signed ? (int8_t)bytes[size - 1] : bytes[size - 1];

	for (size_t i = size - 1; i-- > 0;)
		value = value * 256 + bytes[i];
	return value;
}

static __int128 combine_integers(enum element_op op, __int128 a, __int128 b)
{
	const __int128 results[ELEMENT_OP_COUNT] = {
		[ELEMENT_SUM] = a + b,
		[ELEMENT_MIN] = MIN(a, b),
		[ELEMENT_MAX] = MAX(a, b),
		[ELEMENT_AVG] = a + b,
		[ELEMENT_PROD] = (uint64_t)a * (uint64_t)b,
		[ELEMENT_BAND] = a & b,
		[ELEMENT_BOR] = a | b,
		[ELEMENT_BXOR] = a ^ b,
		[ELEMENT_LAND] = a & b,
		[ELEMENT_LOR] = a | b,
		[ELEMENT_LXOR] = a ^ b,
	};

	return results[op];
}

static void fold_integer(const struct fold_spec *spec, char *out, const struct fold_source *sources,
			 unsigned source_count, size_t at)
{
	bool is_signed = element_type_name(spec->type)[0] == 'i';
	bool is_narrow =
		spec->narrow_average && (spec->type == ELEMENT_I32 || spec->type == ELEMENT_I64);
	size_t size = element_size(spec->type);
	size_t wide = spec->op == ELEMENT_AVG && !is_narrow ? MAX(2 * size, 4) : size;
	__int128 total = 0;

	for (unsigned s = 0; s < source_count; s++) {
		__int128 x = integer_at(sources[s].data, sources[s].partial ? wide : size, at,
					is_signed);

		if (spec->op >= ELEMENT_LAND)
			x = x != 0;
		total = s ? combine_integers(spec->op, total, x) : x;
		total = integer_at(&total, wide, 0, is_signed); /* wraps it */
	}
	if (spec->op == ELEMENT_AVG && !spec->partial)
		total /= spec->ranks;
	size = spec->partial ? wide : size;
	memcpy(out + at * size, &total, size);
}

/* To the precision of `type`, with no limit above. */
static quad round_unbounded(enum element_type type, quad x)
{
	quad scale = x > 1 || x < -1 ? 0x1p100 : 1;

	return scale * (type == ELEMENT_F64 ? (double)(x / scale) : (float)(x / scale));
}

/* A partial beyond its type is divided by 2^16, and has its bit set in the map after them all. */
static void average_float(const struct fold_spec *spec, uint8_t *out,
			  const struct fold_source *sources, unsigned source_count, size_t at,
			  size_t count)
{
	enum element_type wide = spec->type == ELEMENT_F64 ? ELEMENT_F64 : ELEMENT_F32;
	size_t map = count * element_size(wide) + at / 8;
	quad total = -0.0, largest = wide == ELEMENT_F64 ? DBL_MAX : FLT_MAX;

	for (unsigned s = 0; s < source_count; s++) {
		enum element_type type = sources[s].partial ? wide : spec->type;
		const uint8_t *data = sources[s].data;
		quad x = element_to_double(type, data + at * element_size(type));

		if (sources[s].partial && data[map] >> at % 8 & 1)
			x *= 0x1p16;
		total = round_unbounded(wide, total + x);
	}
	if (!spec->partial) {
		element_from_double(spec->type, out + at * element_size(spec->type),
				    (double)round_unbounded(wide, total / spec->ranks), false);
		return;
	}
	if ((total > largest || total < -largest) && isfinite((double)(total / 0x1p16))) {
		total /= 0x1p16;
		out[map] |= 1 << at % 8;
	}
	element_from_double(wide, out + at * element_size(wide), (double)total, false);
}

static double multiply(enum element_type type, double a, double b)
{
	double product = type == ELEMENT_F64 ? a * b : (float)a * (float)b;

	if (element_size(type) > 1 || !isfinite(a) || !isfinite(b) || a == 0 || b == 0)
		return product;
	return isinf(product) || fabs(a) == FLT_MAX || fabs(b) == FLT_MAX
		       ? copysign(FLT_MAX, product)
		       : product;
}

static double combine(const struct fold_spec *spec, double a, double b)
{
	if (spec->op == ELEMENT_PROD)
		return multiply(spec->type, a, b);
	if (!is_extreme(spec))
		return spec->type == ELEMENT_F64 ? a + b : (float)a + (float)b;
	if (isnan(a) || isnan(b))
		return NAN;
	return (a == b ? signbit(a) != 0 : a < b) == (spec->op == ELEMENT_MIN) ? a : b;
}

/* The tie above 448 rounds down to it. The tie above 57344 rounds up. */
static bool saturates(enum element_type type, double total)
{
	if (type == ELEMENT_E4M3)
		return fabs(total) > 464;
	return type == ELEMENT_E5M2 && isfinite(total) && fabs(total) >= 61440;
}

static bool fold_float(const struct fold_spec *spec, char *out, const struct fold_source *sources,
		       unsigned source_count, size_t at)
{
	enum element_type wide =
		is_extreme(spec) || spec->type == ELEMENT_F64 ? spec->type : ELEMENT_F32;
	enum element_type result = spec->partial ? wide : spec->type;
	double total = 0;

	for (unsigned s = 0; s < source_count; s++) {
		enum element_type type = sources[s].partial ? wide : spec->type;
		const char *data = sources[s].data;
		double x = element_to_double(type, data + at * element_size(type));

		total = s ? combine(spec, total, x) : x;
	}
	if (spec->op == ELEMENT_AVG && !spec->partial)
		total = wide == ELEMENT_F64 ? total / spec->ranks
					    : (float)total / (float)spec->ranks;

	bool saturated = !spec->no_saturate && saturates(result, total);

	element_from_double(result, out + at * element_size(result), total, saturated);
	return saturated;
}

uint64_t model_fold(const struct fold_spec *spec, void *out, const struct fold_source *sources,
		    unsigned source_count, size_t count)
{
	bool is_wide = spec->op == ELEMENT_AVG && !spec->narrow_average &&
		       (element_size(spec->type) > 2 || spec->type == ELEMENT_BF16);
	uint64_t saturated = 0;

	if (spec->partial)
		memset(out, 0, fold_partial_bytes(spec, count));
	for (size_t at = 0; at < count; at++) {
		if (element_is_integer(spec->type))
			fold_integer(spec, out, sources, source_count, at);
		else if (is_wide)
			average_float(spec, out, sources, source_count, at, count);
		else
			saturated += fold_float(spec, out, sources, source_count, at);
	}
	return saturated;
}
