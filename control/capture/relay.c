#include "control/capture/relay.h"

#include <errno.h>
#include <stdlib.h>

bool relay_start(struct relay *relay, void *(*run)(void *context), void *context)
{
	*relay = (struct relay){
		.parcels = aligned_alloc(_Alignof(struct parcel),
					 RELAY_PARCELS * sizeof(struct parcel)),
	};
	if (!relay->parcels)
		return false;
	sem_init(&relay->full, false, 0);
	sem_init(&relay->empty, false, RELAY_PARCELS);

	int failure = pthread_create(&relay->thread, NULL, run, context);

	if (failure) {
		free(relay->parcels);
		errno = failure;
	}
	return !failure;
}

void relay_stop(struct relay *relay)
{
	pthread_join(relay->thread, NULL);
	free(relay->parcels);
}

static struct parcel *take(struct relay *relay, sem_t *ready, unsigned *taken)
{
	while (sem_wait(ready) != 0)
		; /* a signal */
	return &relay->parcels[(*taken)++ % RELAY_PARCELS];
}

struct parcel *relay_take_empty(struct relay *relay)
{
	struct parcel *parcel = take(relay, &relay->empty, &relay->filled);

	parcel->length = 0;
	parcel->is_last = false;
	return parcel;
}

struct parcel *relay_take_full(struct relay *relay)
{
	return take(relay, &relay->full, &relay->emptied);
}
