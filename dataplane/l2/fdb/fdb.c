#include "dataplane/l2/fdb/fdb.h"

#include <assert.h>

#include <rte_branch_prediction.h>
#include <rte_common.h>

#include "base/macros.h"
#include "base/rng.h"
#include "dataplane/state/sparse.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
	      "fdb_key puts the address in the low bytes");

#define FIRST_SIZE 256 /* one page */
#define SYNC_TICKS_MAX 256

void fdb_set_ageing(struct fdb *fdb, uint64_t ageing_ns)
{
	fdb->ageing_ticks = ageing_ns >> FDB_TICK_SHIFT;
	fdb->sync_ticks =
		rte_align64prevpow2(CLAMP(ageing_ns / 8 >> FDB_TICK_SHIFT, 1, SYNC_TICKS_MAX));
}

bool fdb_init(struct fdb *fdb, uint32_t size_max, uint64_t ageing_ns)
{
	*fdb = (struct fdb){
		.entries = sparse_create(size_max * sizeof(*fdb->entries)),
		.size = MIN(size_max, FIRST_SIZE),
		.size_max = size_max,
	};
	fdb_set_ageing(fdb, ageing_ns);
	return fdb->entries;
}

void fdb_free(struct fdb *fdb)
{
	sparse_destroy(fdb->entries, fdb->size_max * sizeof(*fdb->entries));
}

uint64_t fdb_entry_age_ns(const struct fdb_entry *entry, uint64_t now_ns)
{
	return ((now_ns >> FDB_TICK_SHIFT) - entry->seen_ticks) << FDB_TICK_SHIFT;
}

static struct fdb_entry *set_of(const struct fdb *fdb, uint64_t key)
{
	return &fdb->entries[hash_mix(key) * FDB_WAYS & (fdb->size - 1)];
}

/* The first way with the key. It compares all ways, since a branch would be mispredicted. */
static inline struct fdb_entry *match(struct fdb_entry *set, uint64_t key)
{
	unsigned ways = 0;

#pragma GCC unroll 8
	for (unsigned way = FDB_WAYS; way-- > 0;)
		ways = 2 * ways + (set[way].key == key);
	return ways ? &set[__builtin_ctz(ways)] : NULL;
}

struct fdb_entry *fdb_find(const struct fdb *fdb, uint64_t key, uint64_t now_ns)
{
	struct fdb_entry *entry = match(set_of(fdb, key), key);

	return entry && fdb_entry_is_live(fdb, entry, now_ns) ? entry : NULL;
}

void fdb_prefetch(const struct fdb *fdb, uint64_t key)
{
	const struct fdb_entry *set = set_of(fdb, key);

	__builtin_prefetch(set);
	__builtin_prefetch(set + FDB_WAYS - 1);
}

/* Doubles in place: an entry stays, or moves to the same way of a set in the new half. */
static void grow(struct fdb *fdb)
{
	uint32_t half = fdb->size;

	fdb->size *= 2;
	for (struct fdb_entry *entry = fdb->entries; entry < fdb->entries + half; entry++)
		if (entry->key && set_of(fdb, entry->key) >= fdb->entries + half) {
			entry[half] = *entry;
			*entry = (struct fdb_entry){0};
		}
}

/* The key's entry, else a free one, else the oldest that was learned. */
static __rte_noinline struct fdb_entry *find_slot(struct fdb *fdb, uint64_t key)
{
	struct fdb_entry *set = set_of(fdb, key);
	struct fdb_entry *best = match(set, key);

	while (!best && !(best = match(set, 0)) && fdb->size < fdb->size_max) {
		grow(fdb);
		set = set_of(fdb, key);
	}
	if (best)
		return best;
	for (unsigned way = 0; way < FDB_WAYS; way++)
		if (!set[way].is_static && (!best || set[way].seen_ticks < best->seen_ticks))
			best = &set[way];
	return best;
}

static __rte_noinline struct fdb_change learn_new(struct fdb *fdb, uint64_t key, uint32_t place,
						  uint64_t now_ns)
{
	struct fdb_entry *entry = find_slot(fdb, key);

	if (!entry)
		return (struct fdb_change){FDB_NOWHERE, false, false};
	/* A static entry on a link may be at any node beyond it. */
	if (entry->is_static)
		return (struct fdb_change){entry->place, place < FDB_AT_NODE, true};

	bool moves = entry->key == key && fdb_entry_is_live(fdb, entry, now_ns);
	struct fdb_change change = {moves ? entry->place : FDB_NOWHERE, true, false};

	*entry = (struct fdb_entry){
		.key = key, .seen_ticks = now_ns >> FDB_TICK_SHIFT, .place = place};
	return change;
}

struct fdb_change fdb_learn(struct fdb *fdb, uint64_t key, uint32_t place, uint64_t now_ns)
{
	struct fdb_entry *entry = match(set_of(fdb, key), key);
	uint64_t ticks = now_ns >> FDB_TICK_SHIFT;

	if (unlikely(!entry || entry->place != place))
		return learn_new(fdb, key, place, now_ns);

	uint64_t change = entry->is_static ? 0 : entry->seen_ticks ^ ticks;

	if (change)
		entry->seen_ticks = ticks;
	return (struct fdb_change){FDB_NOWHERE, change >= fdb->sync_ticks, false};
}

bool fdb_add_static(struct fdb *fdb, uint64_t key, uint32_t place, uint64_t now_ns)
{
	struct fdb_entry *entry = find_slot(fdb, key);

	if (entry)
		*entry = (struct fdb_entry){key, now_ns >> FDB_TICK_SHIFT, true, place};
	return entry;
}

void fdb_forget(struct fdb *fdb, uint64_t key)
{
	struct fdb_entry *entry = match(set_of(fdb, key), key);

	if (entry && !entry->is_static)
		*entry = (struct fdb_entry){0};
}

bool fdb_flush_place(struct fdb *fdb, uint32_t place, bool static_too)
{
	bool found = false;

	for (struct fdb_entry *entry = fdb->entries; entry < fdb->entries + fdb->size; entry++)
		if (entry->key && entry->place == place && (static_too || !entry->is_static)) {
			*entry = (struct fdb_entry){0};
			found = true;
		}
	return found;
}

void fdb_flush_learned(struct fdb *fdb)
{
	for (struct fdb_entry *entry = fdb->entries; entry < fdb->entries + fdb->size; entry++)
		if (entry->key && !entry->is_static)
			*entry = (struct fdb_entry){0};
}
