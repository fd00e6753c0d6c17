#include "switch/offline/replay/expect.h"

#include <string.h>
#include <unistd.h>

#include "base/rng.h"
#include "control/pcap/reader.h"
#include "switch/offline/replay/findings.h"
#include "switch/offline/replay/window.h"

/* Of the packets with one identity, so many are searched for a port's copy. */
#define COPIES_SEARCHED_MAX 1024

struct expectation {
	const char *path;
	struct tolerance tolerance;
	struct capture_reader *reader;
	enum capture_result result;  /* of the last read */
	struct capture_packet last;  /* that was read */
	uint64_t read, seen;         /* packets of the expectation, and of the output */
	struct window window;        /* those that were read and have not come */
	json_t *findings, *places;   /* the second holds the texts of drop_place */
	uint64_t highest;            /* number that has come */
	json_t *overtaken_elsewhere; /* findings of packets that another port's have passed */
	struct error failure;
};

struct expectation *expect_open(const char *path, struct tolerance tolerance, struct error *err)
{
	struct expectation *expectation = calloc(1, sizeof(*expectation));

	error_format(err, "out of memory");
	if (expectation && (expectation->reader = capture_open(path, err))) {
		expectation->path = path;
		expectation->tolerance = tolerance;
		expectation->findings = json_object();
		expectation->overtaken_elsewhere = json_object();
		expectation->places = json_object();
		return expectation;
	}
	free(expectation);
	if (strcmp(path, "-") != 0 && access(path, F_OK) != 0)
		error_format(err, "%m; pass --update to write it");
	error_prepend(err, "expectation %s", path);
	return NULL;
}

void expect_close(struct expectation *expectation)
{
	if (!expectation)
		return;
	capture_close(expectation->reader);
	window_free(&expectation->window);
	json_decref(expectation->findings);
	json_decref(expectation->overtaken_elsewhere);
	json_decref(expectation->places);
	free(expectation);
}

static void check_memory(struct expectation *expectation, bool has_memory)
{
	if (has_memory)
		return;
	expectation->result = CAPTURE_FAILED;
	error_format(&expectation->failure, "out of memory");
}

static void report(struct expectation *expectation, struct finding finding)
{
	check_memory(expectation, findings_add(expectation->findings, &finding));
}

static const char *port_of(const struct expectation *expectation,
			   const struct capture_packet *packet)
{
	uint32_t count;

	return capture_interfaces(expectation->reader, &count)[packet->interface].name;
}

static struct window_keys keys_of(const struct expectation *expectation, const char *port,
				  const struct capture_packet *packet)
{
	struct capture_identity identity = capture_identify(packet);
	uint64_t place = hash_text(port), flow = hash_add(place, identity.flow);
	uint64_t bytes = capture_hash_bytes(hash_add(place, packet->length), packet->bytes,
					    packet->captured);

	return (struct window_keys){{
		[WINDOW_BY_IDENTITY] = identity.packet,
		[WINDOW_BY_BYTES] = bytes,
		[WINDOW_BY_BYTES_AND_TIME] = hash_add(bytes, packet->time_ns),
		/* Where the order is exact, all of a port is one flow. */
		[WINDOW_BY_FLOW] = expectation->tolerance.order == ORDER_EXACT ? place : flow,
		[WINDOW_BY_FLOW_AND_TIME] = hash_add(flow, packet->time_ns),
	}};
}

static bool read_next(struct expectation *expectation)
{
	if (expectation->result == CAPTURE_PACKET)
		expectation->result = capture_read(expectation->reader, &expectation->last,
						   &expectation->failure);
	expectation->read += expectation->result == CAPTURE_PACKET;
	return expectation->result == CAPTURE_PACKET;
}

static void keep_last(struct expectation *expectation)
{
	const struct capture_packet *last = &expectation->last;
	struct window_keys keys = keys_of(expectation, port_of(expectation, last), last);

	check_memory(expectation, window_add(&expectation->window, last, expectation->read, &keys));
}

static void give_up_oldest(struct expectation *expectation)
{
	struct window_entry *entry = window_oldest(&expectation->window);

	report(expectation, (struct finding){FINDING_MISSING, port_of(expectation, &entry->packet),
					     entry->number, .reason = entry->drop_reason,
					     .place = entry->drop_place});
	window_remove(&expectation->window, entry);
}

/* Reads one more into the window. A full one moves on only until `now_ns` is in its middle. */
static bool read_ahead(struct expectation *expectation, uint64_t now_ns)
{
	struct window *window = &expectation->window;

	while (expectation->result == CAPTURE_PACKET && window_is_full(window)) {
		if (window_oldest(window)->packet.time_ns / 2 + expectation->last.time_ns / 2 >=
		    now_ns)
			return false;
		give_up_oldest(expectation);
	}
	if (!read_next(expectation))
		return false;
	keep_last(expectation);
	return true;
}

static uint64_t shift_ns(const struct capture_packet *a, const struct capture_packet *b)
{
	return MAX(a->time_ns, b->time_ns) - MIN(a->time_ns, b->time_ns);
}

static bool has_same_bytes(const struct capture_packet *a, const struct capture_packet *b)
{
	return a->length == b->length && a->captured == b->captured &&
	       memcmp(a->bytes, b->bytes, a->captured) == 0;
}

/* The usual case: nothing waits, and it is the next of the expectation. */
static bool is_next(struct expectation *expectation, const char *port,
		    const struct capture_packet *packet)
{
	const struct capture_packet *next = &expectation->last;

	if (expectation->window.bytes || !read_next(expectation))
		return false;
	if (shift_ns(packet, next) <= expectation->tolerance.time_ns &&
	    strcmp(port, port_of(expectation, next)) == 0 && has_same_bytes(packet, next))
		return true;
	keep_last(expectation);
	return false;
}

static struct window_entry *find(const struct expectation *expectation,
				 const struct window_keys *keys, enum window_index index)
{
	return window_first(&expectation->window, index, keys->of[index]);
}

/* Of several with the same bytes, the time tells which it is, if it is to be exact. */
static struct window_entry *find_same(struct expectation *expectation,
				      const struct window_keys *keys, uint64_t now_ns)
{
	struct window_entry *entry;

	while (!expectation->tolerance.time_ns) {
		if ((entry = find(expectation, keys, WINDOW_BY_BYTES_AND_TIME)))
			return entry;
		if (expectation->last.time_ns > now_ns || !read_ahead(expectation, now_ns))
			break;
	}
	while (!(entry = find(expectation, keys, WINDOW_BY_BYTES)) &&
	       read_ahead(expectation, now_ns))
		;
	return entry;
}

/* Changed headers leave the identity as it was, and a changed payload the flow and the time. */
static struct window_entry *find_changed(const struct expectation *expectation, const char *port,
					 const struct window_keys *keys)
{
	struct window_entry *timely = find(expectation, keys, WINDOW_BY_FLOW_AND_TIME);
	struct window_entry *copy = find(expectation, keys, WINDOW_BY_IDENTITY);

	if (timely && timely->keys.of[WINDOW_BY_IDENTITY] == keys->of[WINDOW_BY_IDENTITY])
		return timely;
	for (unsigned i = 0; copy && i < COPIES_SEARCHED_MAX; i++) {
		if (strcmp(port, port_of(expectation, &copy->packet)) == 0)
			return copy;
		copy = window_next(copy, WINDOW_BY_IDENTITY);
	}
	return timely;
}

/* A packet that was passed is reordered if it comes after all, and else missing. */
static void check_order(struct expectation *expectation, const char *port,
			struct window_entry *entry)
{
	const struct tolerance *tolerance = &expectation->tolerance;
	const struct finding finding = {FINDING_REORDERED, port, .number = entry->number};

	if (tolerance->order == ORDER_IGNORE)
		return;
	if (entry->is_overtaken)
		report(expectation, finding);
	else if (entry->number < expectation->highest && tolerance->order == ORDER_EXACT &&
		 !tolerance->time_ns)
		check_memory(expectation, findings_add(expectation->overtaken_elsewhere, &finding));
	expectation->highest = MAX(expectation->highest, entry->number);
	while ((entry = window_previous(entry, WINDOW_BY_FLOW)) && !entry->is_overtaken)
		entry->is_overtaken = true;
}

static void check_content(struct expectation *expectation, const char *port,
			  const struct capture_packet *packet, const struct window_entry *entry)
{
	struct difference difference;
	struct finding finding = {FINDING_CHANGED, port, entry->number, .difference = &difference};

	if (has_same_bytes(packet, &entry->packet)) {
		finding.kind =
			packet->time_ns > entry->packet.time_ns ? FINDING_LATE : FINDING_EARLY;
		finding.shift_ns = shift_ns(packet, &entry->packet);
		if (finding.shift_ns <= expectation->tolerance.time_ns)
			return;
	}
	capture_differs(packet, &entry->packet, &difference);
	report(expectation, finding);
}

void expect_packet(struct expectation *expectation, const char *port,
		   const struct capture_packet *packet)
{
	expectation->seen++;
	if (is_next(expectation, port, packet) || expectation->result == CAPTURE_FAILED)
		return;

	struct window_keys keys = keys_of(expectation, port, packet);
	struct window_entry *entry = find_same(expectation, &keys, packet->time_ns)
					     ?: find_changed(expectation, port, &keys);

	if (!entry) {
		report(expectation,
		       (struct finding){FINDING_EXTRA, port, .number = expectation->seen});
		return;
	}
	check_content(expectation, port, packet, entry);
	check_order(expectation, port, entry);
	window_remove(&expectation->window, entry);
}

/* Every copy that has no cause yet gets this one. Those that do come forget it. */
void expect_drop(struct expectation *expectation, struct capture_identity identity,
		 uint64_t time_ns, const char *reason, const char *place)
{
	if (!json_object_get(expectation->places, place))
		json_object_set_new(expectation->places, place, summary_text(place));
	if (!(place = json_string_value(json_object_get(expectation->places, place))))
		return;
	while (read_ahead(expectation, time_ns))
		;
	for (struct window_entry *entry =
		     window_last(&expectation->window, WINDOW_BY_IDENTITY, identity.packet);
	     entry && !entry->drop_reason; entry = window_previous(entry, WINDOW_BY_IDENTITY)) {
		entry->drop_reason = reason;
		entry->drop_place = place;
	}
}

bool expect_finish(struct expectation *expectation, json_t *differences, struct error *err)
{
	while (expectation->window.bytes || read_ahead(expectation, TIME_NEVER))
		if (expectation->window.bytes)
			give_up_oldest(expectation);
	if (expectation->result == CAPTURE_FAILED)
		return error_set(err, "expectation %s: %s", expectation->path,
				 expectation->failure.text);
	/* The order between ports follows from any other difference. */
	findings_tell(json_object_size(expectation->findings) ? expectation->findings
							      : expectation->overtaken_elsewhere,
		      differences);
	return true;
}
