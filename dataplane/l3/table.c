#include "dataplane/l3/table.h"

#include "dataplane/state/sparse.h"

#define VICTIM_SAMPLE 32

static size_t table_bytes(uint32_t capacity)
{
	return (capacity + 1) * sizeof(struct neighbour) + capacity * sizeof(uint16_t);
}

bool table_init(struct neighbour_table *table, uint32_t capacity, uint64_t salt)
{
	struct neighbour *entries = sparse_create(table_bytes(capacity));

	if (!entries)
		return false;
	*table = (struct neighbour_table){
		.entries = entries,
		.buckets = (uint16_t *)(entries + capacity + 1),
		.salt = salt | 1,
		.capacity = capacity,
		.shift = 64 - __builtin_ctz(capacity),
	};
	return true;
}

void table_free(struct neighbour_table *table)
{
	sparse_destroy(table->entries, table_bytes(table->capacity));
}

struct neighbour *table_victim(struct neighbour_table *table)
{
	struct neighbour *victim = NULL;

	for (unsigned i = 0; table->count == table->capacity && i < VICTIM_SAMPLE; i++) {
		struct neighbour *entry = &table->entries[1 + table->hand++ % table->capacity];

		if (!victim || entry->due_ns < victim->due_ns)
			victim = entry;
	}
	return victim;
}

struct neighbour *table_add(struct neighbour_table *table, struct ip_address key)
{
	uint16_t *bucket = table_bucket(table, &key), at = table->free ?: ++table->used;
	struct neighbour *entry = &table->entries[at];

	table->free = entry->next;
	*entry = (struct neighbour){.key = key, .next = *bucket};
	*bucket = at;
	table->count++;
	return entry;
}

void table_remove(struct neighbour_table *table, struct neighbour *entry)
{
	uint16_t *link = table_bucket(table, &entry->key), at = entry - table->entries;

	while (*link != at)
		link = &table->entries[*link].next;
	*link = entry->next;
	*entry = (struct neighbour){.next = table->free};
	table->free = at;
	table->count--;
}

struct neighbour *table_next(const struct neighbour_table *table, const struct neighbour *after)
{
	for (uint32_t at = after ? after - table->entries + 1 : 1; at <= table->used; at++)
		if (ip_is_set(table->entries[at].key))
			return &table->entries[at];
	return NULL;
}
