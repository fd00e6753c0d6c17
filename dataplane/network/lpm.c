#include "dataplane/network/lpm.h"

#include <stdlib.h>

/* A prefix that contains the address that the sweep has reached. */
struct open_prefix {
	lpm_key last;
	uint32_t value;
};

struct sweep {
	struct lpm *lpm;
	enum ip_family family;
	lpm_key start;                /* of the last range */
	struct open_prefix open[130]; /* the fallback, and one of each length */
	unsigned top;
};

/* A prefix comes before those within it, and the one that holds last among its equals. */
static int compare(const void *a, const void *b)
{
	const struct lpm_prefix *left = a, *right = b;

	return ip_prefix_compare(left->prefix, right->prefix)
		       ?: (left->value < right->value) - (left->value > right->value);
}

static lpm_key host_mask(enum ip_family family, uint8_t bits)
{
	unsigned host_bits = ip_family_bits(family) - bits;

	return host_bits ? ~(lpm_key)0 >> (128 - host_bits) : 0;
}

/* From `start` on, the innermost open prefix holds. */
static void start_range(struct sweep *sweep, lpm_key start)
{
	struct lpm *lpm = sweep->lpm;

	lpm->count += !lpm->count || start != sweep->start;
	lpm->values[lpm->count - 1] = sweep->open[sweep->top].value;
	if (sweep->family == IP_V4)
		lpm->starts4[lpm->count - 1] = start;
	else
		lpm->starts6[lpm->count - 1] = start;
	sweep->start = start;
}

static void close_before(struct sweep *sweep, lpm_key address)
{
	while (sweep->open[sweep->top].last < address)
		start_range(sweep, sweep->open[sweep->top--].last + 1);
}

/* With about as many slices as ranges. */
static bool build_index(struct lpm *lpm, enum ip_family family)
{
	lpm->index_shift = __builtin_clz(lpm->count);

	uint32_t slices = 1U << (32 - lpm->index_shift), at = 0;

	lpm->index = calloc(slices + 1, sizeof(*lpm->index));
	if (!lpm->index)
		return false;
	for (uint32_t slice = 0; slice < slices; slice++) {
		lpm_key start = (lpm_key)slice << (lpm->index_shift + ip_family_bits(family) - 32);

		while (at + 1 < lpm->count && lpm_starts_by(lpm, family, at + 1, start))
			at++;
		lpm->index[slice] = at;
	}
	lpm->index[slices] = lpm->count - 1;
	return true;
}

bool lpm_build(struct lpm *lpm, enum ip_family family, struct lpm_prefix *prefixes, uint32_t count,
	       uint32_t fallback)
{
	struct sweep sweep = {lpm, family, .open = {{host_mask(family, 0), fallback}}};
	size_t ranges_max = 2 * (size_t)count + 1;

	*lpm = (struct lpm){
		.values = calloc(ranges_max, sizeof(*lpm->values)),
		.starts4 = calloc(ranges_max, ip_family_bits(family) / 8),
	};
	if (!lpm->values || !lpm->starts4)
		return false;
	qsort(prefixes, count, sizeof(*prefixes), compare);
	start_range(&sweep, 0);
	for (size_t i = 0; i < count; i++) {
		const struct lpm_prefix *each = &prefixes[i];
		lpm_key first = lpm_key_of(&each->prefix.address, family);

		close_before(&sweep, first);
		if (each == prefixes || ip_prefix_compare(each[-1].prefix, each->prefix) != 0)
			sweep.top++;
		sweep.open[sweep.top] = (struct open_prefix){
			first | host_mask(family, each->prefix.bits), each->value};
		start_range(&sweep, first);
	}
	close_before(&sweep, host_mask(family, 0));
	return build_index(lpm, family);
}

void lpm_free(struct lpm *lpm)
{
	free(lpm->index);
	free(lpm->values);
	free(lpm->starts4);
}
