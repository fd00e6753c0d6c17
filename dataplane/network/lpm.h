/*
 * Longest-prefix match. The prefixes are flattened into the disjoint ranges that they cut the
 * address space into, at most two for each, and a lookup is a binary search without branches. A
 * table is built once and then constant, so any thread may read it.
 *
 * It is not rte_fib or rte_lpm, which take 32 or 64 MB for each table from the EAL's heap. That
 * heap cannot grow, while every VRF needs two tables and every change of configuration a second
 * set.
 */
#pragma once

#include "base/ip.h"
#include "base/net/headers.h"

typedef unsigned __int128 lpm_key;

struct lpm_prefix {
	struct ip_prefix prefix;
	uint32_t value;
};

struct lpm {
	uint32_t count;
	uint32_t *values;
	union { /* where each range starts; the first at 0 */
		uint32_t *starts4;
		lpm_key *starts6;
	};
};

/*
 * Sorts the prefixes, which are of that family. Of two that are equal, the lower value holds.
 * Addresses that are in none give `fallback`. False without memory.
 */
bool lpm_build(struct lpm *lpm, enum ip_family family, struct lpm_prefix *prefixes, uint32_t count,
	       uint32_t fallback);
/* A zeroed table may be freed too. */
void lpm_free(struct lpm *lpm);

static inline lpm_key lpm_key_of(const struct ip_address *address, enum ip_family family)
{
	uint64_t words[2];

	memcpy(words, address, sizeof(words));
	if (family == IP_V4)
		return (uint32_t)be64toh(words[1]);
	return (lpm_key)be64toh(words[0]) << 64 | be64toh(words[1]);
}

static inline __attribute__((always_inline)) uint32_t
lpm_lookup(const struct lpm *lpm, enum ip_family family, const struct ip_address *address)
{
	lpm_key key = lpm_key_of(address, family);
	uint32_t at = 0;

	for (uint32_t left = lpm->count; left > 1; left -= left / 2) {
		uint32_t middle = at + left / 2;
		bool is_beyond = family == IP_V4 ? lpm->starts4[middle] <= (uint32_t)key
						 : lpm->starts6[middle] <= key;

		at = is_beyond ? middle : at;
	}
	return lpm->values[at];
}
