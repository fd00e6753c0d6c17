/* The numeric contract one element at a time, in plain arithmetic. It shares no kernel code. */
#pragma once

#include "reduce/numeric/fold.h"

/* As fold(). */
uint64_t model_fold(const struct fold_spec *spec, void *out, const struct fold_source *sources,
		    unsigned source_count, size_t count);
