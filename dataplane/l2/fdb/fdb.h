/*
 * The forwarding database (FDB): from VLAN and MAC address to a place. It is a set-associative hash
 * table that grows into reserved memory, so nothing allocates. At full size a new address evicts
 * the oldest of its set. Entries age on lookup, with no sweep. The node's worker only.
 */
#pragma once

#include "base/address.h"

#define FDB_WAYS 8
/* About a millisecond. An entry is written once a tick, not once a frame. */
#define FDB_TICK_SHIFT 20
/* A place is the slot of an access port, or this with the index of another node. */
#define FDB_AT_NODE 0x10000
#define FDB_NOWHERE UINT32_MAX

struct fdb_entry {
	uint64_t key; /* 0 when free */
	uint64_t seen_ticks : 46, is_static : 1, place : 17;
};

struct fdb {
	struct fdb_entry *entries;
	uint32_t size, size_max;
	uint64_t ageing_ticks;
	uint64_t sync_ticks; /* a power of two */
};

/* `size_max` is a power of two. */
bool fdb_init(struct fdb *fdb, uint32_t size_max, uint64_t ageing_ns);
void fdb_free(struct fdb *fdb);
void fdb_set_ageing(struct fdb *fdb, uint64_t ageing_ns);

static inline uint64_t fdb_key(struct mac mac, uint16_t vlan)
{
	uint32_t low;
	uint16_t high;

	memcpy(&low, mac.bytes, sizeof(low));
	memcpy(&high, mac.bytes + sizeof(low), sizeof(high));
	return (uint64_t)(0x8000 | vlan) << 48 | (uint64_t)high << 32 | low;
}

static inline struct mac fdb_key_mac(uint64_t key)
{
	struct mac mac;

	memcpy(mac.bytes, &key, sizeof(mac.bytes));
	return mac;
}

static inline uint16_t fdb_key_vlan(uint64_t key)
{
	return key >> 48 & 0xfff;
}

static inline bool fdb_entry_is_live(const struct fdb *fdb, const struct fdb_entry *entry,
				     uint64_t now_ns)
{
	return entry->key && (entry->is_static ||
			      (now_ns >> FDB_TICK_SHIFT) - entry->seen_ticks <= fdb->ageing_ticks);
}

uint64_t fdb_entry_age_ns(const struct fdb_entry *entry, uint64_t now_ns);

struct fdb_entry *fdb_find(const struct fdb *fdb, uint64_t key, uint64_t now_ns);

/* The same, trying first where the key was last time. A hint starts as 0, and is this FDB's. */
static inline const struct fdb_entry *fdb_find_hinted(const struct fdb *fdb, uint64_t key,
						      uint16_t *hint, uint64_t now_ns)
{
	const struct fdb_entry *entry = &fdb->entries[*hint];

	if (entry->key == key && fdb_entry_is_live(fdb, entry, now_ns))
		return entry;
	if ((entry = fdb_find(fdb, key, now_ns)))
		*hint = entry - fdb->entries;
	return entry;
}

void fdb_prefetch(const struct fdb *fdb, uint64_t key);

struct fdb_change {
	uint32_t moved_from; /* FDB_NOWHERE unless it was known at another place */
	/*
	 * Other shards' FDBs need the entry: it is new, has moved, or was last sent a fraction of
	 * the ageing time ago.
	 */
	bool needs_sync;
	bool is_static; /* so it has stayed where it was */
};

struct fdb_change fdb_learn(struct fdb *fdb, uint64_t key, uint32_t place, uint64_t now_ns);
/* False if static entries fill the key's set. */
bool fdb_add_static(struct fdb *fdb, uint64_t key, uint32_t place, uint64_t now_ns);
/* Unless it is static. */
void fdb_forget(struct fdb *fdb, uint64_t key);
/* Removes the learned entries of a place, and with `static_too` the static ones. False if none. */
bool fdb_flush_place(struct fdb *fdb, uint32_t place, bool static_too);
void fdb_flush_learned(struct fdb *fdb);
