/* Element types and operators. The numbers are part of the wire format. No state; any thread. */
#pragma once

#include <stddef.h>

#include "base/error.h"

enum element_type {
	ELEMENT_F32,
	ELEMENT_BF16,
	ELEMENT_E4M3,
	ELEMENT_E5M2,
	ELEMENT_F16,
	ELEMENT_F64,
	ELEMENT_I32,
	ELEMENT_I64,
	ELEMENT_I8,
	ELEMENT_U8,
	ELEMENT_U32,
	ELEMENT_U64,
	ELEMENT_I16,
	ELEMENT_U16,
	ELEMENT_TYPE_COUNT,
};

enum element_op {
	ELEMENT_SUM,
	ELEMENT_MIN,
	ELEMENT_MAX,
	ELEMENT_AVG,
	ELEMENT_PROD,
	ELEMENT_BAND,
	ELEMENT_BOR,
	ELEMENT_BXOR,
	ELEMENT_LAND,
	ELEMENT_LOR,
	ELEMENT_LXOR,
	ELEMENT_OP_COUNT,
};

size_t element_size(enum element_type type);
const char *element_type_name(enum element_type type); /* "f32", "bf16", "e4m3"... */
const char *element_op_name(enum element_op op);       /* "sum", "min", "prod", "bxor"... */

static inline bool element_is_integer(enum element_type type)
{
	return type >= ELEMENT_I32;
}

static inline bool element_is_unsigned(enum element_type type)
{
	return type == ELEMENT_U8 || type == ELEMENT_U16 || type == ELEMENT_U32 ||
	       type == ELEMENT_U64;
}

/*
 * Whether fold() takes the pair: the bitwise and the logical operators take only integers. False
 * too for a number outside its enum, so it can check what came from the wire.
 */
static inline bool element_op_is_defined(enum element_type type, enum element_op op)
{
	return (unsigned)type < ELEMENT_TYPE_COUNT && (unsigned)op < ELEMENT_OP_COUNT &&
	       (op < ELEMENT_BAND || element_is_integer(type));
}

/* The same for a type and an operator of the enums, with an error for the user. */
bool element_op_check(enum element_type type, enum element_op op, struct error *err);

/* Any letter case. The type names of nccl-tests are accepted too. */
bool element_type_parse(const char *text, enum element_type *type, struct error *err);
bool element_op_parse(const char *text, enum element_op *op, struct error *err);
