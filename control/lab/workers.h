/* How many workers a daemon runs, as `lab up` and sumwired are told. */
#pragma once

#include <stdlib.h>

#include "base/units.h"
#include "dataplane/api/status.h"

#define WORKERS_VARIABLE "SUMWIRE_WORKERS"
#define WORKERS_HELP "threads that forward and reduce; default: $" WORKERS_VARIABLE ", or 1"

/* `source` names the option or the variable in the error. */
static inline bool workers_parse(const char *source, const char *text, uint64_t *count,
				 struct error *err)
{
	return units_parse_count(text, 1, WORKERS_MAX, count, err) || error_wrap(err, "%s", source);
}

static inline bool workers_default(uint64_t *count, struct error *err)
{
	const char *text = getenv(WORKERS_VARIABLE);

	return workers_parse(WORKERS_VARIABLE, text && *text ? text : "1", count, err);
}
