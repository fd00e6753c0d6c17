#include "control/cli/watch/journeys.h"

#include <stdlib.h>
#include <string.h>

#include "control/cli/watch/describe.h"
#include "dataplane/api/drop.h"

bool journeys_init(struct journeys *journeys, uint32_t capacity, struct error *err)
{
	*journeys =
		(struct journeys){calloc(capacity, sizeof(struct journey)), .capacity = capacity};
	return journeys->all || error_set(err, "out of memory");
}

void journeys_free(struct journeys *journeys)
{
	for (uint32_t i = journeys->oldest; i < journeys->count; i++)
		json_decref(journeys->all[i].packet);
	free(journeys->all);
}

static void start(struct journeys *journeys, const struct sighting_ring *ring,
		  const struct sighting *sighting)
{
	uint32_t index = journeys->count++;
	uint64_t time_ns = ring->epoch_ns + sighting->time_ns;

	journeys->all[index] = (struct journey){
		.packet = json_pack(
			"{s:i, s:I, s:s, s:i, s:[]}", "number", index + 1, "time_ns",
			(json_int_t)time_ns, "summary",
			describe_frame(sighting->bytes, sighting->captured, sighting->length).text,
			"bytes", sighting->length, "steps"),
		.serial = sighting->serial,
		.underway = sighting->underway,
		.start_ns = sighting->time_ns,
		.has_moved = true,
	};
}

static const char *event_name(const struct sighting *sighting, const struct sighting_place *place)
{
	static const char *const names[] = {
		[SIGHTING_IN] = "received",   [SIGHTING_OUT] = "sent",
		[SIGHTING_DROP] = "dropped",  [SIGHTING_QUEUED] = "queued",
		[SIGHTING_NOTE] = "decision",
	};

	return sighting->kind == SIGHTING_OUT && !place->is_link ? "delivered"
								 : names[sighting->kind];
}

static json_t *step_text(struct sighting *sighting, const struct sighting_place *place)
{
	switch (sighting->kind) {
	case SIGHTING_IN:
		return json_sprintf("received on port %s", place->port);
	case SIGHTING_OUT:
		return json_sprintf(place->is_link ? "sent on the link to %s"
						   : "delivered to port %s",
				    place->port);
	case SIGHTING_QUEUED:
		return json_sprintf("queued for port %s, with %u waiting", place->port,
				    sighting->ahead);
	case SIGHTING_DROP:
		return json_sprintf("dropped%s%s, %s: %s", *place->port ? " at port " : "",
				    place->port, drop_label(sighting->reason)->name,
				    drop_label(sighting->reason)->text);
	default:
		text_sanitize((char *)sighting->bytes);
		return json_string((const char *)sighting->bytes);
	}
}

static void add_step(struct journey *journey, const struct sighting_ring *ring,
		     struct sighting *sighting)
{
	const struct sighting_place *place = &ring->places[sighting->place];
	const char *reason =
		sighting->kind == SIGHTING_DROP ? drop_label(sighting->reason)->name : NULL;

	journey->underway += sighting->underway;
	journey->has_moved = true;
	if (sighting->kind == SIGHTING_HOLD)
		return;
	json_array_append_new(json_object_get(journey->packet, "steps"),
			      json_pack("{s:I, s:s, s:s*, s:s, s:s*, s:i, s:o}", "after_ns",
					(json_int_t)(sighting->time_ns - journey->start_ns), "node",
					place->node, "port", *place->port ? place->port : NULL,
					"event", event_name(sighting, place), "reason", reason,
					"bytes", sighting->length, "text",
					step_text(sighting, place)));
}

/* NULL for a packet of an earlier trace. */
static struct journey *find(struct journeys *journeys, uint32_t serial)
{
	for (uint32_t i = journeys->count; i-- > journeys->oldest;)
		if (journeys->all[i].serial == serial && journeys->all[i].packet)
			return &journeys->all[i];
	return NULL;
}

void journeys_read(struct journeys *journeys, struct sighting_ring *ring)
{
	struct sighting *sighting;
	struct journey *journey;

	for (; (sighting = sighting_peek(ring)); sighting_pop(ring, sighting)) {
		if (sighting->kind != SIGHTING_START) {
			if ((journey = find(journeys, sighting->serial)))
				add_step(journey, ring, sighting);
		} else if (journeys->count < journeys->capacity) {
			start(journeys, ring, sighting);
		}
	}
}

bool journeys_mark(struct journeys *journeys)
{
	bool any = false;

	for (uint32_t i = journeys->oldest; i < journeys->count; i++) {
		journeys->all[i].has_moved = false;
		any |= journeys->all[i].packet && journeys->all[i].underway <= 0;
	}
	return any;
}

void journeys_take(struct journeys *journeys, enum journeys_choice choice, json_t *packets)
{
	for (uint32_t i = journeys->oldest; i < journeys->count; i++) {
		struct journey *journey = &journeys->all[i];
		bool ended = journey->underway <= 0;

		if (journey->packet &&
		    (choice == JOURNEYS_ALL ||
		     (ended && (choice == JOURNEYS_ENDED || !journey->has_moved)))) {
			json_object_set_new(journey->packet, "complete", json_boolean(ended));
			json_array_append_new(packets, journey->packet);
			journey->packet = NULL;
		}
		if (!journey->packet && i == journeys->oldest)
			journeys->oldest++;
	}
}

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static json_int_t number_of(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static void print_packet(FILE *out, const json_t *packet)
{
	const json_t *steps = json_object_get(packet, "steps"), *step;
	size_t i, width = 0;

	fprintf(out, "Packet %lld at %s: %s\n", number_of(packet, "number"),
		describe_time(number_of(packet, "time_ns")).text, text_of(packet, "summary"));
	json_array_foreach(steps, i, step)
		width = MAX(width, strlen(text_of(step, "node")));
	json_array_foreach(steps, i, step) {
		fprintf(out, "%12.1f us  %-*s  %s", (double)number_of(step, "after_ns") / 1e3,
			(int)width, text_of(step, "node"), text_of(step, "text"));
		if (number_of(step, "bytes") != number_of(packet, "bytes"))
			fprintf(out, " (%lld bytes)", number_of(step, "bytes"));
		fputc('\n', out);
	}
	if (json_is_false(json_object_get(packet, "complete")))
		fputs("  The trace ended while it was still on its way.\n", out);
	fputc('\n', out);
}

void journeys_print(FILE *out, const json_t *packets)
{
	for (size_t i = 0; i < json_array_size(packets); i++)
		print_packet(out, json_array_get(packets, i));
}
