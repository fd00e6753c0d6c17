/*
 * A table of next hops: a chained hash table of fixed capacity, in reserved memory that costs
 * nothing until it is used. The node's worker only.
 */
#pragma once

#include <assert.h>
#include <endian.h>
#include <stdalign.h>
#include <sys/queue.h>

#include <rte_branch_prediction.h>
#include <rte_common.h>

#include "dataplane/api/network.h"

/* One cache line has all that a routed packet needs. */
struct neighbour {
	alignas(RTE_CACHE_LINE_MIN_SIZE) struct ip_address key; /* unset while it is free */
	struct mac mac, gateway_mac; /* as a packet's new Ethernet header has them */
	uint16_t vlan, mtu;
	uint64_t due_ns; /* until then it may be used without a change of state */
	uint16_t next;   /* in its bucket or the free list */
	/* The vlan_table_id of the table in which packets for `key` go straight to it, or 0. */
	uint16_t direct_in;
	union {
		uint16_t fdb_hint; /* see fdb_find_hinted */
		uint16_t node;     /* where a rank is */
	};
	uint8_t state : 4; /* an enum neighbour_state */
	uint8_t ticks : 4; /* of its timer, in this state */
	uint8_t held;      /* packets that wait for it */
	TAILQ_ENTRY(neighbour) timer;
};

static_assert(sizeof(struct neighbour) == RTE_CACHE_LINE_MIN_SIZE, "see above");

struct neighbour_table {
	struct neighbour *entries; /* from 1, so that 0 is none */
	uint16_t *buckets;
	uint64_t salt;
	uint32_t capacity; /* a power of two */
	uint8_t shift;     /* from a hash to its bucket */
	uint16_t count, used, free, hand;
};

/* `entry` is each that is in use. The body may remove it. */
#define TABLE_FOREACH(entry, table) \
	for (struct neighbour * (entry) = NULL; ((entry) = table_next(table, entry));)

bool table_init(struct neighbour_table *table, uint32_t capacity, uint64_t salt);
/* A zeroed table may be freed too. */
void table_free(struct neighbour_table *table);

/* A key as two words, which stay in registers. */
struct key_words {
	uint64_t first, second;
};

static __rte_always_inline struct key_words key_words_of(const struct ip_address *key)
{
	struct key_words words;

	memcpy(&words.first, key->bytes, sizeof(words.first));
	memcpy(&words.second, key->bytes + sizeof(words.first), sizeof(words.second));
	return words;
}

/* One multiplication, whose top bits depend on all of the address, and spread a subnet evenly. */
static __rte_always_inline uint16_t *table_bucket(const struct neighbour_table *table,
						  const struct ip_address *key)
{
	struct key_words words = key_words_of(key);
	uint64_t folded = (words.first + 1) * table->salt + be64toh(words.second);

	return &table->buckets[(folded ^ folded >> 32) * UINT64_C(0x9e3779b97f4a7c15) >>
			       table->shift];
}

static __rte_always_inline struct neighbour *table_find(const struct neighbour_table *table,
							struct ip_address key)
{
	struct key_words wanted = key_words_of(&key);

	for (uint16_t at = *table_bucket(table, &key); at; at = table->entries[at].next) {
		struct key_words found = key_words_of(&table->entries[at].key);

		if (likely(found.second == wanted.second && found.first == wanted.first))
			return &table->entries[at];
	}
	return NULL;
}

/* If the table is full, the entry to remove: of a sample, the one that was due first. Else NULL. */
struct neighbour *table_victim(struct neighbour_table *table);
/* The key is new, and there is room. The other fields are zero. */
struct neighbour *table_add(struct neighbour_table *table, struct ip_address key);
void table_remove(struct neighbour_table *table, struct neighbour *entry);
struct neighbour *table_next(const struct neighbour_table *table, const struct neighbour *after);
