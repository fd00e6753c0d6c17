#include "reduce/numeric/convert.h"

#include <math.h>
#include <string.h>

#include "reduce/numeric/format.h"

#define BIT(position) (UINT64_C(1) << (position))

/* Rounds value / 2^shift to nearest, ties to even. The value is below 2^62. */
static uint64_t shift_rounding(uint64_t value, int shift)
{
	if (shift == 0)
		return value;
	if (shift > 62)
		return 0;
	return (value + BIT(shift - 1) - 1 + (value >> shift & 1)) >> shift;
}

static double widen(struct format format, uint64_t code)
{
	uint64_t magnitude = code & (format.sign - 1);
	int exponent = MAX((int)(magnitude >> format.mantissa_bits), 1);
	uint64_t significand = magnitude - ((uint64_t)(exponent - 1) << format.mantissa_bits);
	uint64_t scale_bits = (uint64_t)(1023 + exponent - format.bias - (int)format.mantissa_bits)
			      << 52;
	double scale;

	if (magnitude > format.largest && magnitude != format.infinity)
		return NAN;
	memcpy(&scale, &scale_bits, sizeof(scale));
	return copysign(magnitude > format.largest ? INFINITY
						   : (double)(int64_t)significand * scale,
			code & format.sign ? -1 : 1);
}

double element_to_double(enum element_type type, const void *element)
{
	struct format format = format_of(type);
	union {
		uint64_t code;
		double f64;
	} value = {0};

	memcpy(&value, element, format.size);
	if (element_is_unsigned(type))
		return (double)value.code;
	if (element_is_integer(type))
		return (double)(int64_t)((value.code ^ format.sign) - format.sign);
	if (type == ELEMENT_F64)
		return isnan(value.f64) ? NAN : value.f64;
	return widen(format, value.code);
}

/* A finite double's magnitude, as significand * 2^(exponent - 52). */
struct unpacked {
	uint64_t significand;
	int exponent;
};

static struct unpacked unpack(double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	bits &= BIT(63) - 1;

	int biased = MAX((int)(bits >> 52), 1);

	return (struct unpacked){bits - ((uint64_t)(biased - 1) << 52), biased - 1023};
}

static uint64_t round_to_float(struct format format, double value, bool saturate)
{
	uint64_t sign = signbit(value) ? format.sign : 0;
	struct unpacked x = unpack(value);
	int exponent = MAX(x.exponent, 1 - format.bias);
	int dropped_bits = 52 - (int)format.mantissa_bits + exponent - x.exponent;
	/* The leading bit, and a carry out of the mantissa, each add one to the exponent field. */
	uint64_t code = ((uint64_t)(exponent + format.bias - 1) << format.mantissa_bits) +
			shift_rounding(x.significand, dropped_bits);

	if (isnan(value))
		return format.nan;
	if (code <= format.largest)
		return sign | code;
	if (saturate)
		return sign | format.largest;
	return format.infinity ? sign | format.infinity : format.nan;
}

static uint64_t round_to_integer(struct format format, double value)
{
	struct unpacked x = unpack(value);
	uint64_t largest = (UINT64_MAX >> (64 - 8 * format.size)) - format.sign;
	uint64_t magnitude = UINT64_MAX;

	if (isnan(value))
		return 0;
	if (x.exponent <= 52)
		magnitude = shift_rounding(x.significand, 52 - x.exponent);
	else if (x.exponent < 64)
		magnitude = x.significand << (x.exponent - 52);
	return signbit(value) ? -MIN(magnitude, format.sign) : MIN(magnitude, largest);
}

void element_from_double(enum element_type type, void *element, double value, bool saturate)
{
	struct format format = format_of(type);
	uint64_t code = element_is_integer(type) ? round_to_integer(format, value)
						 : round_to_float(format, value, saturate);

	memcpy(element, &code, format.size);
}
