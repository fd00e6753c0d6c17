#include "reduce/numeric/element.h"

#include <stdint.h>
#include <strings.h>

static const struct {
	const char *name;
	const char *nccl_name;
	uint8_t size;
} types[ELEMENT_TYPE_COUNT] = {
	[ELEMENT_F32] = {"f32", "float", 4},    [ELEMENT_BF16] = {"bf16", "bfloat16", 2},
	[ELEMENT_E4M3] = {"e4m3", "f8e4m3", 1}, [ELEMENT_E5M2] = {"e5m2", "f8e5m2", 1},
	[ELEMENT_F16] = {"f16", "half", 2},     [ELEMENT_F64] = {"f64", "double", 8},
	[ELEMENT_I32] = {"i32", "int32", 4},    [ELEMENT_I64] = {"i64", "int64", 8},
	[ELEMENT_I8] = {"i8", "int8", 1},       [ELEMENT_U8] = {"u8", "uint8", 1},
	[ELEMENT_U32] = {"u32", "uint32", 4},   [ELEMENT_U64] = {"u64", "uint64", 8},
	[ELEMENT_I16] = {"i16", "int16", 2},    [ELEMENT_U16] = {"u16", "uint16", 2},
};

static const char *const op_names[ELEMENT_OP_COUNT] = {
	[ELEMENT_SUM] = "sum", [ELEMENT_MIN] = "min",   [ELEMENT_MAX] = "max",
	[ELEMENT_AVG] = "avg", [ELEMENT_PROD] = "prod", [ELEMENT_BAND] = "band",
	[ELEMENT_BOR] = "bor", [ELEMENT_BXOR] = "bxor", [ELEMENT_LAND] = "land",
	[ELEMENT_LOR] = "lor", [ELEMENT_LXOR] = "lxor",
};

size_t element_size(enum element_type type)
{
	return types[type].size;
}

const char *element_type_name(enum element_type type)
{
	return types[type].name;
}

const char *element_op_name(enum element_op op)
{
	return op_names[op];
}

bool element_op_check(enum element_type type, enum element_op op, struct error *err)
{
	return element_op_is_defined(type, op) ||
	       error_set(err, "operator %s is not defined for %s; use an integer type",
			 op_names[op], types[type].name);
}

bool element_type_parse(const char *text, enum element_type *type, struct error *err)
{
	for (enum element_type each = 0; each < ELEMENT_TYPE_COUNT; each++) {
		if (!strcasecmp(text, types[each].name) ||
		    !strcasecmp(text, types[each].nccl_name)) {
			*type = each;
			return true;
		}
	}
	return error_set(err,
			 "type \"%.64s\": unknown; use f32, bf16, e4m3, e5m2, f16, f64, i8, u8, "
			 "i16, u16, i32, u32, i64 or u64",
			 text);
}

bool element_op_parse(const char *text, enum element_op *op, struct error *err)
{
	for (enum element_op each = 0; each < ELEMENT_OP_COUNT; each++) {
		if (!strcasecmp(text, op_names[each])) {
			*op = each;
			return true;
		}
	}
	return error_set(err,
			 "operator \"%.64s\": unknown; use sum, prod, min, max, avg, band, bor, "
			 "bxor, land, lor or lxor",
			 text);
}
