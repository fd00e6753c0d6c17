/* A token bucket in one word: the time at which it is full again. Zeroed, it is full. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

/* It gains a token in each period, and holds `burst`. Takes one if there is one. */
static inline bool take_token(uint64_t *full_ns, uint64_t period_ns, unsigned burst,
			      uint64_t now_ns)
{
	if (*full_ns > now_ns + (burst - 1) * period_ns)
		return false;
	*full_ns = MAX(*full_ns, now_ns) + period_ns;
	return true;
}
