#include "dataplane/capture/sink.h"

#define NO_PLACE UINT32_MAX

void capture_sink_init(struct capture_sink *sink, const struct capture_config *config,
		       struct capture_ring *ring, uint64_t capacity)
{
	sink->config = *config;
	sink->ring = ring;
	sink->capacity = capacity;
	ring->version = CAPTURE_RING_VERSION;
	ring->capacity = capacity;
}

bool capture_covers_node(const struct capture_config *config, const struct node *node)
{
	if (config->nodes == CAPTURE_ONE_NODE)
		return node->config.index == config->node;
	return config->nodes == CAPTURE_ALL_NODES || !node->config.is_nic;
}

bool capture_names_port(const char *name, const struct port *port)
{
	return strcmp(name, port->status.name) == 0 || strcmp(name, port->host) == 0;
}

static bool covers_port(const struct capture_config *config, const struct port *port)
{
	for (unsigned i = 0; port && i < config->port_count; i++)
		if (capture_names_port(config->ports[i], port))
			return true;
	return config->port_count == 0;
}

static void add_place(struct capture_sink *sink, struct capture_bucket *bucket,
		      const struct node *node, const struct port *port)
{
	struct capture_point *place = &sink->ring->places[sink->place_count++];

	bucket->node = node->config.index;
	bucket->place = sink->place_count;
	name_copy(bucket->port, port ? port->status.name : "");
	name_copy(place->node, node->config.node_table->names[node->config.index]);
	name_copy(place->port, bucket->port);
	place->is_link = port && port->is_link;
	atomic_store_explicit(&sink->ring->place_count, sink->place_count, memory_order_release);
}

/* By name, so that a port that is deleted and added again keeps its interface in the capture. */
static uint32_t find_place(struct capture_sink *sink, const struct node *node,
			   const struct port *port)
{
	const char *name = port ? port->status.name : "";
	uint32_t hash = node->config.index;

	for (const char *c = name; *c; c++)
		hash = (hash * 0x9e3779b1) ^ (uint8_t)*c;
	for (hash = hash * 0x9e3779b1 >> 16;; hash++) {
		struct capture_bucket *bucket = &sink->buckets[hash % ARRAY_SIZE(sink->buckets)];

		if (!bucket->place && sink->place_count == CAPTURE_POINTS_MAX)
			return NO_PLACE;
		if (!bucket->place)
			add_place(sink, bucket, node, port);
		if (bucket->node == node->config.index && strcmp(bucket->port, name) == 0)
			return bucket->place - 1;
	}
}

void capture_sink_list_ports(struct capture_sink *sink, const struct node *node)
{
	const struct port *port;

	if (!capture_covers_node(&sink->config, node))
		return;
	TAILQ_FOREACH(port, &node->ports, siblings) {
		if (covers_port(&sink->config, port))
			find_place(sink, node, port);
	}
}

static bool passes_filter(struct capture_sink *sink, const struct rte_mbuf *frame)
{
	uint32_t captured = MIN(frame->pkt_len, CAPTURE_SNAP_MAX);
	const void *bytes = rte_pktmbuf_read(frame, 0, captured, sink->gathered);

	return sink->config.matches(sink->config.filter, bytes, captured, frame->pkt_len);
}

bool capture_sink_selects(struct capture_sink *sink, const struct capture_sample *sample,
			  enum record_kind kind)
{
	const struct capture_config *config = &sink->config;

	return config->kinds & 1U << kind && config->count > 0 &&
	       sample->node->now_ns < config->until_ns &&
	       (!config->at_edge || kind == RECORD_DROP || !sample->port ||
		!sample->port->is_link) &&
	       capture_covers_node(config, sample->node) && covers_port(config, sample->port) &&
	       (!config->matches || !sample->frame || passes_filter(sink, sample->frame));
}

static void add(_Atomic uint64_t *counter, unsigned count)
{
	atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + count,
			      memory_order_relaxed);
}

void capture_sink_miss(struct capture_sink *sink, const struct capture_sample *sample,
		       unsigned count)
{
	uint32_t place = find_place(sink, sample->node, sample->port);

	if (place != NO_PLACE)
		add(&sink->ring->places[place].missed, count);
	add(&sink->ring->missed, count);
}

/* A record lies in one piece, so it may have to leave a gap at the end. NULL if it cannot fit. */
static struct capture_record *reserve(struct capture_sink *sink, uint32_t size)
{
	struct capture_ring *ring = sink->ring;
	uint64_t used = sink->head - atomic_load_explicit(&ring->tail, memory_order_acquire);
	uint64_t offset = sink->head & (sink->capacity - 1);
	uint64_t gap = offset + size > sink->capacity ? sink->capacity - offset : 0;

	if (used + gap + size > sink->capacity)
		return NULL;
	if (gap)
		ring->bytes[offset + offsetof(struct capture_record, kind)] = RECORD_GAP;
	sink->head += gap + size;
	return (struct capture_record *)(ring->bytes + (gap ? 0 : offset));
}

bool capture_sink_write(struct capture_sink *sink, const struct capture_sample *sample,
			struct capture_record *record, const char *text)
{
	uint32_t place = find_place(sink, sample->node, sample->port);
	struct capture_record *to =
		place == NO_PLACE ? NULL : reserve(sink, capture_record_size(record->captured));

	if (!to) {
		capture_sink_miss(sink, sample, 1);
		return false;
	}
	record->place = place;
	record->time_ns = sink->time_ns = MAX(sink->time_ns, sample->node->now_ns);
	record->length = sample->frame->pkt_len;
	*to = *record;

	const void *from =
		text ? text : rte_pktmbuf_read(sample->frame, 0, record->captured, to->bytes);

	if (from && from != to->bytes)
		memcpy(to->bytes, from, record->captured);
	atomic_store_explicit(&sink->ring->head, sink->head, memory_order_release);
	return true;
}

bool capture_sink_note(struct capture_sink *sink, uint64_t time_ns, const char *text)
{
	uint32_t bytes = strlen(text) + 1;
	struct capture_record *to = reserve(sink, capture_record_size(bytes));

	if (!to) {
		add(&sink->ring->missed, 1);
		return false;
	}
	*to = (struct capture_record){.kind = RECORD_NOTE, .captured = bytes, .time_ns = time_ns};
	memcpy(to->bytes, text, bytes);
	atomic_store_explicit(&sink->ring->head, sink->head, memory_order_release);
	return true;
}
