#include "tests/unit/numeric/model.h"

#include <math.h>

#include "reduce/numeric/convert.h"
#include "tests/unit/numeric/harness.h"

static bool is_extreme(const struct fold_spec *spec)
{
	return spec->op == ELEMENT_MIN || spec->op == ELEMENT_MAX;
}

static int64_t wrap(uint64_t code, size_t size)
{
	return size == 4 ? (int32_t)code : (int64_t)code;
}

static void fold_integer(const struct fold_spec *spec, void *out, const struct fold_source *sources,
			 unsigned source_count, size_t at)
{
	size_t size = element_size(spec->type);
	int64_t total = wrap(code_get(sources[0].data, size, at), size);

	for (unsigned s = 1; s < source_count; s++) {
		int64_t x = wrap(code_get(sources[s].data, size, at), size);

		if (is_extreme(spec))
			total = spec->op == ELEMENT_MIN ? MIN(total, x) : MAX(total, x);
		else
			total = wrap((uint64_t)total + (uint64_t)x, size);
	}
	if (spec->op == ELEMENT_AVG && !spec->partial)
		total /= spec->ranks;
	code_set(out, size, at, total);
}

static double combine(const struct fold_spec *spec, double a, double b)
{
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
	uint64_t saturated = 0;

	for (size_t at = 0; at < count; at++) {
		if (spec->type == ELEMENT_I32 || spec->type == ELEMENT_I64)
			fold_integer(spec, out, sources, source_count, at);
		else
			saturated += fold_float(spec, out, sources, source_count, at);
	}
	return saturated;
}
