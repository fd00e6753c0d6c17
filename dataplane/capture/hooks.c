#include "dataplane/capture/hooks.h"

#include <stdarg.h>

#include "dataplane/capture/sink.h"
#include "dataplane/packet/offload.h"

#define NOTE_SIZE 256

/* The metadata's `trace`: which sinks follow the frame, and its serial number. */
#define SERIAL_MASK 0x7fffffU
#define UNDERWAY 0x800000U /* it is in a queue or on a link */
#define FOLLOWED_BY(slot) (0x1000000U << (slot))

static_assert(CAPTURE_SINKS_MAX <= 8, "a bit for each");

static bool write_frame(struct capture_sink *sink, const struct capture_sample *sample,
			struct capture_record *record)
{
	const struct rte_mbuf *frame = sample->frame;

	record->captured = MIN(frame->pkt_len, sink->config.snap_bytes);
	if (offload_wants_checksum(frame) || offload_wants_segments(frame)) {
		record->sum_start = frame->l2_len + frame->l3_len;
		record->sum_field = record->sum_start + offload_checksum_offset(frame);
	}
	if (!capture_sink_write(sink, sample, record, NULL))
		return false;
	sink->config.count--;
	return true;
}

/* Whether the sink in `slot` follows the frame, maybe from now on. */
static bool follows(const struct capture_sample *sample, unsigned slot, enum record_kind kind)
{
	struct capture_set *captures = sample->node->captures;
	struct capture_sink *sink = captures->sinks[slot];
	uint32_t *trace = &frame_meta(sample->frame)->trace;

	if (*trace & FOLLOWED_BY(slot))
		return true;
	if (!capture_sink_selects(sink, sample, kind))
		return false;
	if (!(*trace & SERIAL_MASK)) {
		captures->serial = captures->serial % SERIAL_MASK + 1;
		*trace |= captures->serial;
	}

	struct capture_record start = {
		.kind = RECORD_START,
		.serial = *trace & SERIAL_MASK,
		.underway = (int8_t)((*trace & UNDERWAY) != 0),
	};

	if (!write_frame(sink, sample, &start))
		return false;
	*trace |= FOLLOWED_BY(slot);
	return true;
}

/* `underway` is whether the frame is in a queue or on a link after this. */
static void record_sample(const struct capture_sample *sample, struct capture_record *record,
			  bool underway)
{
	uint32_t *trace = &frame_meta(sample->frame)->trace;

	pthread_mutex_lock(&sample->node->captures->lock);
	record->underway = (int8_t)(underway - ((*trace & UNDERWAY) != 0));
	for (unsigned slot = 0; slot < CAPTURE_SINKS_MAX; slot++) {
		struct capture_sink *sink = sample->node->captures->sinks[slot];

		if (!sink)
			continue;
		if (!sink->config.traces) {
			if (capture_sink_selects(sink, sample, record->kind))
				write_frame(sink, sample, record);
		} else if (follows(sample, slot, record->kind)) {
			record->serial = *trace & SERIAL_MASK;
			capture_sink_write(sink, sample, record, NULL);
		}
	}
	if (*trace)
		*trace = underway ? *trace | UNDERWAY : *trace & ~UNDERWAY;
	pthread_mutex_unlock(&sample->node->captures->lock);
}

void capture_on_ingress(const struct port *port, const struct rte_mbuf *frame)
{
	record_sample(&(struct capture_sample){port->node, port, frame},
		      &(struct capture_record){.kind = RECORD_IN}, false);
}

void capture_on_approach(const struct port *port, const struct rte_mbuf *frame)
{
	struct capture_set *captures = port->node->captures;
	uint32_t *trace = &frame_meta(frame)->trace;

	*trace = UNDERWAY;
	pthread_mutex_lock(&captures->lock);
	for (unsigned slot = 0; slot < CAPTURE_SINKS_MAX; slot++)
		if (captures->sinks[slot] && captures->sinks[slot]->config.traces)
			follows(&(struct capture_sample){port->node, port, frame}, slot, RECORD_IN);
	pthread_mutex_unlock(&captures->lock);
	if (*trace == UNDERWAY)
		*trace = 0;
}

void capture_on_egress(const struct port *port, const struct rte_mbuf *frame)
{
	record_sample(&(struct capture_sample){port->node, port, frame},
		      &(struct capture_record){.kind = RECORD_OUT},
		      port->is_link && !port->is_tunnel);
}

void capture_on_drop(const struct node *node, const struct port *port, const struct rte_mbuf *frame,
		     enum drop_reason reason)
{
	record_sample(&(struct capture_sample){node, port, frame},
		      &(struct capture_record){.kind = RECORD_DROP, .reason = reason}, false);
}

void capture_on_enqueue(const struct port *port, const struct rte_mbuf *frame)
{
	struct capture_record record = {.kind = RECORD_QUEUED};
	uint32_t *trace = &frame_meta(frame)->trace;

	if (!*trace)
		return;
	for (unsigned i = 0; i < CLASS_COUNT; i++)
		record.ahead += port->queues[i].frames;
	*trace &=
		~UNDERWAY; /* a link's duplicate is one more, though its metadata says otherwise */
	record_sample(&(struct capture_sample){port->node, port, frame}, &record, true);
}

void capture_on_lost(const struct port *port, unsigned count)
{
	const struct capture_sample sample = {port->node, port, NULL};

	pthread_mutex_lock(&port->node->captures->lock);
	for (unsigned slot = 0; slot < CAPTURE_SINKS_MAX; slot++) {
		struct capture_sink *sink = port->node->captures->sinks[slot];

		if (sink && !sink->config.traces &&
		    capture_sink_selects(sink, &sample, RECORD_DROP))
			capture_sink_miss(sink, &sample, count);
	}
	pthread_mutex_unlock(&port->node->captures->lock);
}

/* A frame that a switch makes has no ingress port, so its trace starts at the first note. */
bool capture_is_tracing(const struct node *node, const struct rte_mbuf *frame)
{
	const struct frame_meta *meta = frame_meta(frame);

	if (meta->origin_port || meta->hops)
		return meta->trace != 0;
	pthread_mutex_lock(&node->captures->lock);
	for (unsigned slot = 0; slot < CAPTURE_SINKS_MAX; slot++)
		if (node->captures->sinks[slot] && node->captures->sinks[slot]->config.traces)
			follows(&(struct capture_sample){node, NULL, frame}, slot, RECORD_OUT);
	pthread_mutex_unlock(&node->captures->lock);
	return meta->trace != 0;
}

static void write_to_traces(const struct node *node, const struct rte_mbuf *frame,
			    struct capture_record *record, const char *text)
{
	uint32_t trace = frame_meta(frame)->trace;

	if (!trace)
		return;
	pthread_mutex_lock(&node->captures->lock);
	record->serial = trace & SERIAL_MASK;
	for (unsigned slot = 0; slot < CAPTURE_SINKS_MAX; slot++) {
		struct capture_sink *sink = node->captures->sinks[slot];

		if (sink && sink->config.traces && trace & FOLLOWED_BY(slot))
			capture_sink_write(sink, &(struct capture_sample){node, NULL, frame},
					   record, text);
	}
	pthread_mutex_unlock(&node->captures->lock);
}

void capture_on_hold(const struct node *node, const struct rte_mbuf *frame, int8_t change)
{
	write_to_traces(node, frame,
			&(struct capture_record){.kind = RECORD_HOLD, .underway = change}, NULL);
}

void capture_note(const struct node *node, const struct rte_mbuf *frame, const char *format, ...)
{
	char text[NOTE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	write_to_traces(node, frame,
			&(struct capture_record){.kind = RECORD_NOTE, .captured = strlen(text) + 1},
			text);
}
