/*
 * Runs libpcap on a thread of its own: its two freads for each packet are a fifth of a replay of
 * short frames. Only for a regular file, as a read from a pipe could keep the thread from ending.
 */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "control/capture/format.h"
#include "control/capture/link.h"
#include "control/capture/relay.h"

/* Within a parcel, each packet's bytes follow one of these. */
struct record {
	uint64_t time_ns;
	uint32_t length, captured;
};

#define RECORD_BYTES(captured) (sizeof(struct record) + ((captured) + 7) / 8 * 8)
#define LOOK_AHEAD_BYTES 512

struct prefetch {
	struct relay relay;
	struct capture_reader *reader;
	atomic_bool is_unwanted;
	/* The thread's, until it has passed the last parcel. */
	enum capture_result result;
	struct error failure;
	/* The user's. */
	struct parcel *parcel;
	const uint8_t *at, *end;
};

static enum capture_result fill(struct prefetch *prefetch, struct parcel *parcel)
{
	struct capture_packet packet;

	while (parcel->length + RECORD_BYTES(CAPTURE_FRAME_MAX) <= RELAY_PARCEL_BYTES) {
		enum capture_result result =
			classic_read(prefetch->reader, &packet, &prefetch->failure);
		struct record *record = (struct record *)(parcel->bytes + parcel->length);

		if (result != CAPTURE_PACKET)
			return result;
		*record = (struct record){packet.time_ns, packet.length,
					  MIN(packet.captured, CAPTURE_FRAME_MAX)};
		memcpy(record + 1, packet.bytes, record->captured);
		parcel->length += RECORD_BYTES(record->captured);
	}
	return CAPTURE_PACKET;
}

static void *run(void *context)
{
	struct prefetch *prefetch = context;

	while (prefetch->result == CAPTURE_PACKET) {
		struct parcel *parcel = relay_take_empty(&prefetch->relay);

		if (prefetch->is_unwanted)
			break;
		prefetch->result = fill(prefetch, parcel);
		parcel->is_last = prefetch->result != CAPTURE_PACKET;
		relay_pass_full(&prefetch->relay);
	}
	return NULL;
}

struct prefetch *prefetch_start(struct capture_reader *reader, struct error *err)
{
	struct prefetch *prefetch = calloc(1, sizeof(*prefetch));

	if (prefetch) {
		prefetch->reader = reader;
		if (relay_start(&prefetch->relay, run, prefetch))
			return prefetch;
	}
	error_format(err, "cannot start reading: %m");
	free(prefetch);
	return NULL;
}

void prefetch_stop(struct prefetch *prefetch)
{
	prefetch->is_unwanted = true;
	relay_pass_empty(&prefetch->relay);
	relay_stop(&prefetch->relay);
	free(prefetch);
}

enum capture_result prefetch_read(struct prefetch *prefetch, struct capture_packet *packet,
				  struct error *err)
{
	while (prefetch->at == prefetch->end) {
		if (prefetch->parcel && prefetch->parcel->is_last) {
			*err = prefetch->failure;
			return prefetch->result;
		}
		if (prefetch->parcel)
			relay_pass_empty(&prefetch->relay);
		prefetch->parcel = relay_take_full(&prefetch->relay);
		prefetch->at = prefetch->parcel->bytes;
		prefetch->end = prefetch->at + prefetch->parcel->length;
	}

	const struct record *record = (const struct record *)prefetch->at;

	/* The bytes are in another core's cache. */
	__builtin_prefetch(prefetch->at + LOOK_AHEAD_BYTES);
	__builtin_prefetch(prefetch->at + LOOK_AHEAD_BYTES + 64);
	*packet = (struct capture_packet){.time_ns = record->time_ns,
					  .length = record->length,
					  .captured = record->captured,
					  .bytes = (const uint8_t *)(record + 1)};
	prefetch->at += RECORD_BYTES(record->captured);
	return CAPTURE_PACKET;
}
