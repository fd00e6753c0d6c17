/* In what two captures may differ and still match. No state; any thread. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

enum tolerance_order {
	ORDER_EXACT,
	ORDER_FLOW, /* within each flow of a port */
	ORDER_IGNORE,
};

/* Zeroed, it tolerates nothing. */
struct tolerance {
	uint64_t time_ns; /* TIME_NEVER ignores time */
	enum tolerance_order order;
};

/* `key` is "time" or "order", and starts a failure's text. `value` is as typed. */
bool tolerance_set(struct tolerance *tolerance, const char *key, const char *value,
		   struct error *err);
