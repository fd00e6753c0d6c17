/*
 * Longest-prefix match by ranges, as in DXR. The prefixes are flattened into the disjoint ranges
 * that they cut the address space into, at most two for each. An index by the address's first bits
 * narrows those down, and a binary search does the rest. A table is built once and then constant,
 * so any thread may read it.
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
	uint8_t index_shift; /* from an address's first 32 bits to its slice */
	uint32_t *index;     /* the range in which each slice starts, and then the last range */
	union {              /* where each range starts; the first at 0 */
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

static inline bool lpm_starts_by(const struct lpm *lpm, enum ip_family family, uint32_t range,
				 lpm_key key)
{
	return family == IP_V4 ? lpm->starts4[range] <= (uint32_t)key : lpm->starts6[range] <= key;
}

static inline __attribute__((always_inline)) uint32_t
lpm_lookup(const struct lpm *lpm, enum ip_family family, const struct ip_address *address)
{
	lpm_key key = lpm_key_of(address, family);
	uint32_t first_word = key >> (ip_family_bits(family) - 32);
	const uint32_t *slice = &lpm->index[first_word >> lpm->index_shift];
	uint32_t at = slice[0];

	for (uint32_t left = slice[1] - at + 1; left > 1; left -= left / 2)
		at = lpm_starts_by(lpm, family, at + left / 2, key) ? at + left / 2 : at;
	return lpm->values[at];
}
