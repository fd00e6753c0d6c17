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
	ELEMENT_TYPE_COUNT,
};

enum element_op {
	ELEMENT_SUM,
	ELEMENT_MIN,
	ELEMENT_MAX,
	ELEMENT_AVG,
	ELEMENT_OP_COUNT,
};

size_t element_size(enum element_type type);
const char *element_type_name(enum element_type type); /* "f32", "bf16", "e4m3"... */
const char *element_op_name(enum element_op op);       /* "sum", "min", "max", "avg" */

/* Any letter case. The type names of nccl-tests are accepted too. */
bool element_type_parse(const char *text, enum element_type *type, struct error *err);
bool element_op_parse(const char *text, enum element_op *op, struct error *err);
