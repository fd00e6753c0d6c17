#include "reduce/numeric/fold.h"

#include <fenv.h>
#include <math.h>
#include <string.h>

#include "reduce/numeric/convert.h"
#include "reduce/numeric/format.h"

static enum element_type accumulator_type(enum element_type type, enum element_op op)
{
	return op == ELEMENT_MIN || op == ELEMENT_MAX || element_size(type) >= 4 ? type
										 : ELEMENT_F32;
}

size_t fold_partial_size(enum element_type type, enum element_op op)
{
	return element_size(accumulator_type(type, op));
}

const char *fold_variant_name(void)
{
	return "portable";
}

static void fold_integer(const struct fold_spec *spec, char *out, const struct fold_source *sources,
			 unsigned source_count, size_t at)
{
	size_t size = element_size(spec->type);
	int64_t total = 0;

	for (unsigned s = 0; s < source_count; s++) {
		int64_t x = 0;

		memcpy(&x, (const char *)sources[s].data + at * size, size);
		x = size == 4 ? (int32_t)x : x;
		if (s == 0)
			total = x;
		else if (spec->op == ELEMENT_MIN || spec->op == ELEMENT_MAX)
			total = (x < total) == (spec->op == ELEMENT_MIN) ? x : total;
		else
			total = (int64_t)((uint64_t)total + (uint64_t)x);
	}
	total = size == 4 ? (int32_t)total : total;
	if (spec->op == ELEMENT_AVG && !spec->partial)
		total /= spec->ranks;
	memcpy(out + at * size, &total, size);
}

static double combine(const struct fold_spec *spec, double a, double b)
{
	if (spec->op == ELEMENT_SUM || spec->op == ELEMENT_AVG)
		return spec->type == ELEMENT_F64 ? a + b : (float)a + (float)b;
	if (isnan(a) || isnan(b))
		return NAN;
	return (a == b ? signbit(a) != 0 : a < b) == (spec->op == ELEMENT_MIN) ? a : b;
}

static bool fold_float(const struct fold_spec *spec, char *out, const struct fold_source *sources,
		       unsigned source_count, size_t at)
{
	enum element_type wide = accumulator_type(spec->type, spec->op);
	enum element_type result = spec->partial ? wide : spec->type;
	double total = 0;

	for (unsigned s = 0; s < source_count; s++) {
		enum element_type type = sources[s].partial ? wide : spec->type;
		double x = element_to_double(type, (const char *)sources[s].data +
							   at * element_size(type));

		total = s ? combine(spec, total, x) : x;
	}
	if (spec->op == ELEMENT_AVG && !spec->partial)
		total = wide == ELEMENT_F64 ? total / spec->ranks
					    : (float)total / (float)spec->ranks;
	out += at * element_size(result);
	element_from_double(result, out, total, false);
	if (element_size(result) > 1 || spec->no_saturate || !isfinite(total) ||
	    isfinite(element_to_double(result, out)))
		return false;
	element_from_double(result, out, total, true);
	return true;
}

uint64_t fold(const struct fold_spec *spec, void *out, const struct fold_source *sources,
	      unsigned source_count, size_t count)
{
	uint64_t saturated = 0;
	fenv_t callers;

	fegetenv(&callers);
	fesetenv(FE_DFL_ENV);
	for (size_t at = 0; at < count; at++) {
		if (format_is_integer(spec->type))
			fold_integer(spec, out, sources, source_count, at);
		else
			saturated += fold_float(spec, out, sources, source_count, at);
	}
	fesetenv(&callers);
	return saturated;
}
