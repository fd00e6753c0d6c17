#include "control/pcap/dump.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#include "base/net/checksum.h"
#include "control/pcap/describe.h"
#include "dataplane/api/drop.h"

struct point_name {
	char text[2 * NAME_SIZE];
};

static struct point_name point_name(const struct capture_point *place)
{
	struct point_name name;

	snprintf(name.text, sizeof(name.text), "%s%s%s", place->node, *place->port ? ":" : "",
		 place->port);
	return name;
}

/* An interface's index is that of its place. */
static void declare_interfaces(struct capture_dump *dump)
{
	const struct capture_ring *ring = dump->ring;
	uint32_t count = atomic_load_explicit(&ring->place_count, memory_order_acquire);

	for (uint32_t i = dump->writer.interface_count; i < count; i++)
		capture_write_interface(&dump->writer, point_name(&ring->places[i]).text, NULL);
}

void dump_start(struct capture_dump *dump, enum dump_form form, FILE *out,
		struct capture_ring *ring)
{
	*dump = (struct capture_dump){.form = form, .out = out, .ring = ring};
	if (form == DUMP_JSON)
		fputs("{\"packets\": [", out);
	if (form != DUMP_PCAPNG)
		return;
	capture_writer_init(&dump->writer, out);
	declare_interfaces(dump);
}

/* Does what the sender left to the device, as the frame would look corrupt (RFC 1071). */
static void complete_checksum(struct capture_record *record)
{
	uint32_t at = record->sum_start;

	if (!at || record->captured < record->length ||
	    record->sum_field + sizeof(uint16_t) > record->captured)
		return;

	bool is_udp = record->sum_field - at == offsetof(struct udp_header, checksum);
	uint16_t checksum =
		checksum_finish(checksum_add(0, record->bytes + at, record->captured - at), is_udp);

	memcpy(record->bytes + record->sum_field, &checksum, sizeof(checksum));
}

struct capture_packet dump_packet(const struct capture_ring *ring, struct capture_record *record)
{
	complete_checksum(record);
	return (struct capture_packet){
		.interface = record->place,
		.direction = record->kind == RECORD_IN    ? CAPTURE_INBOUND
			     : record->kind == RECORD_OUT ? CAPTURE_OUTBOUND
							  : CAPTURE_UNDIRECTED,
		.time_ns = ring->epoch_ns + record->time_ns,
		.length = record->length,
		.captured = record->captured,
		.bytes = record->bytes,
	};
}

static void write_pcapng(struct capture_dump *dump, struct capture_record *record)
{
	struct capture_packet packet = dump_packet(dump->ring, record);
	char comment[256];

	if (record->kind == RECORD_DROP) {
		snprintf(comment, sizeof(comment), "%s: %s", drop_label(record->reason)->name,
			 drop_label(record->reason)->text);
		packet.comment = comment;
	}
	if (record->place >= dump->writer.interface_count)
		declare_interfaces(dump);
	capture_write_packet(&dump->writer, &packet);
}

static void write_summary(const struct capture_dump *dump, const struct capture_record *record)
{
	static const char *const directions[] = {
		[RECORD_IN] = "in", [RECORD_OUT] = "out", [RECORD_DROP] = "drop"};
	const char *reason = record->kind == RECORD_DROP ? drop_label(record->reason)->name : NULL;
	uint64_t time_ns = dump->ring->epoch_ns + record->time_ns;
	struct point_name name = point_name(&dump->ring->places[record->place]);
	struct description summary =
		describe_frame(record->bytes, record->captured, record->length);

	if (dump->form == DUMP_LINES) {
		fprintf(dump->out, "%s %s %-3s %s%s%s\n", describe_time(time_ns).text, name.text,
			directions[record->kind], reason ? reason : "", reason ? ": " : "",
			summary.text);
		return;
	}

	json_t *packet =
		json_pack("{s:I, s:s, s:s, s:s*, s:i, s:s}", "time_ns", (json_int_t)time_ns,
			  "interface", name.text, "direction", directions[record->kind], "reason",
			  reason, "bytes", record->length, "summary", summary.text);

	fputs(dump->captured ? ",\n  " : "\n  ", dump->out);
	json_dumpf(packet, dump->out, 0);
	json_decref(packet);
}

static int flush(struct capture_dump *dump)
{
	struct error ignored;

	if (dump->form == DUMP_PCAPNG)
		return capture_writer_flush(&dump->writer, &ignored) ? 0 : dump->writer.failure;
	return fflush(dump->out) == 0 && !ferror(dump->out) ? 0 : errno;
}

int dump_drain(struct capture_dump *dump)
{
	struct capture_ring *ring = dump->ring;
	/* read once, or a busy port would never let this end */
	uint64_t head = atomic_load(&ring->head);
	struct capture_record *record;

	while (atomic_load(&ring->tail) < head && (record = capture_ring_peek(ring))) {
		if (dump->form == DUMP_PCAPNG)
			write_pcapng(dump, record);
		else
			write_summary(dump, record);
		dump->captured++;
		dump->captured_at[record->place]++;
		capture_ring_pop(ring, record);
	}
	return flush(dump);
}

int dump_finish(struct capture_dump *dump, uint64_t time_ns)
{
	const struct capture_ring *ring = dump->ring;
	int failure = dump_drain(dump);

	if (dump->form == DUMP_JSON)
		fprintf(dump->out, "\n], \"captured\": %" PRIu64 ", \"missed\": %" PRIu64 "}\n",
			dump->captured, atomic_load(&ring->missed));
	if (dump->form == DUMP_PCAPNG)
		declare_interfaces(dump);
	for (uint32_t i = 0; i < dump->writer.interface_count; i++) {
		uint64_t missed = atomic_load(&ring->places[i].missed);

		capture_write_statistics(&dump->writer, i, time_ns, dump->captured_at[i] + missed,
					 missed);
	}
	if (!failure)
		failure = flush(dump);
	capture_writer_free(&dump->writer);
	return failure;
}
