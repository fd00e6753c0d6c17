#include "reduce/peer/parcel.h"

#include <stdlib.h>

void parcels_init(struct parcels *pool, size_t chunk_bytes)
{
	pool->chunk_bytes = chunk_bytes;
	for (unsigned small = 0; small < ARRAY_SIZE(pool->spare); small++)
		TAILQ_INIT(&pool->spare[small]);
}

void parcels_free(struct parcels *pool)
{
	for (unsigned small = 0; small < ARRAY_SIZE(pool->spare); small++)
		for (struct hop_packet *hop = TAILQ_FIRST(&pool->spare[small]), *next; hop;
		     hop = next) {
			next = TAILQ_NEXT(hop, flight);
			free(hop);
		}
}

bool parcels_stock(struct parcels *pool)
{
	for (unsigned small = 0; small < ARRAY_SIZE(pool->spare); small++) {
		if (!TAILQ_EMPTY(&pool->spare[small]))
			continue;

		struct parcel *parcel =
			malloc(sizeof(*parcel) + (small ? WIRE_SMALL_BYTES : pool->chunk_bytes));

		if (!parcel)
			return false;
		parcel->hop.small = small;
		parcel_put(pool, parcel);
	}
	return true;
}

struct parcel *parcel_get(struct parcels *pool, size_t bytes)
{
	struct hop_packets *spare = &pool->spare[bytes <= WIRE_SMALL_BYTES];
	struct parcel *parcel = parcel_of(TAILQ_FIRST(spare));

	TAILQ_REMOVE(spare, &parcel->hop, flight);
	parcel->bytes = bytes;
	parcel->was_sent = false;
	return parcel;
}

/* In front, so that the one still in cache is used next. */
void parcel_put(struct parcels *pool, struct parcel *parcel)
{
	TAILQ_INSERT_HEAD(&pool->spare[parcel->hop.small], &parcel->hop, flight);
}

void parcels_put_all(struct parcels *pool, struct hop_packets *list)
{
	for (struct hop_packet *hop; (hop = TAILQ_FIRST(list));) {
		TAILQ_REMOVE(list, hop, flight);
		parcel_put(pool, parcel_of(hop));
	}
}

void parcel_insert(struct hop_packets *list, struct parcel *parcel)
{
	struct hop_packet *before = TAILQ_LAST(list, hop_packets);

	while (before && peer_is_before(parcel->position, parcel_of(before)->position))
		before = TAILQ_PREV(before, hop_packets, flight);
	if (before)
		TAILQ_INSERT_AFTER(list, before, &parcel->hop, flight);
	else
		TAILQ_INSERT_HEAD(list, &parcel->hop, flight);
}
