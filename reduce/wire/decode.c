#include <endian.h>

#include "reduce/wire/layout.h"

/* Chunk numbers stay far from wrapping, so that no reader has to think of it. */
#define CHUNK_MAX (UINT64_C(1) << 62)
#define PATH_NS_MAX (UINT64_C(1) << 48)

static enum wire_verdict decode_chunk(const struct layout_chunk *in, size_t length,
				      bool has_saturated, struct wire_chunk *chunk)
{
	if (length < sizeof(*in))
		return WIRE_MALFORMED;

	bool is_average = in->op == ELEMENT_AVG;
	unsigned modes = LAYOUT_MODE_NO_SATURATE | (is_average ? LAYOUT_MODE_WIDE_AVERAGE : 0);

	if (in->kind >= WIRE_KIND_COUNT || !element_op_is_defined(in->type, in->op) ||
	    in->mode & ~modes)
		return WIRE_UNSUPPORTED;
	*chunk = (struct wire_chunk){
		.number = be64toh(in->number),
		.stamp = be64toh(in->stamp),
		.collective.count = be64toh(in->count),
		.collective.sequence = be32toh(in->sequence),
		.collective.root = be16toh(in->root),
		.collective.kind = in->kind,
		.collective.type = in->type,
		.collective.op = in->op,
		.collective.no_saturate = in->mode & LAYOUT_MODE_NO_SATURATE,
		.collective.narrow_average = is_average && !(in->mode & LAYOUT_MODE_WIDE_AVERAGE),
		.payload = in + 1,
		.payload_bytes = length - sizeof(*in),
		.span = has_saturated ? 1 : be16toh(in->span),
		.saturated = has_saturated ? be16toh(in->saturated) : 0,
	};
	if (chunk->saturated > chunk->payload_bytes)
		return WIRE_MALFORMED;
	if (chunk->span != 1) {
		if (chunk->span > WIRE_BATCH_MAX ||
		    chunk->payload_bytes + 2 != 2 * (size_t)chunk->span)
			return WIRE_MALFORMED;
		chunk->payload_bytes = 0;
	}

	bool whole_elements = (chunk->payload_bytes & (element_size(in->type) - 1)) == 0;

	return whole_elements && chunk->number < CHUNK_MAX &&
			       chunk->collective.count <= WIRE_COUNT_MAX
		       ? WIRE_VALID
		       : WIRE_MALFORMED;
}

static bool decode_feedback(const struct layout_feedback *in, size_t length,
			    struct wire_feedback *feedback)
{
	unsigned chunks = 0;

	if (length < sizeof(*in))
		return false;
	feedback->stamp = be64toh(in->stamp);
	feedback->seen = be64toh(in->seen);
	feedback->delay_ns = be32toh(in->delay_ns);
	feedback->received = be32toh(in->received);
	feedback->marked = be32toh(in->marked);
	feedback->absent_count = be16toh(in->absent_count);
	feedback->absent_rank = be16toh(in->absent_rank);
	feedback->range_count = be16toh(in->range_count);
	if (feedback->range_count > WIRE_RANGES_MAX ||
	    length != sizeof(*in) + feedback->range_count * sizeof(in->ranges[0]))
		return false;
	for (unsigned i = 0; i < feedback->range_count; i++) {
		struct wire_range range = {be64toh(in->ranges[i].first),
					   be16toh(in->ranges[i].count)};

		if (range.first >= CHUNK_MAX)
			return false;
		chunks += range.count;
		feedback->ranges[i] = range;
	}
	return chunks <= WIRE_RANGE_CHUNKS_MAX;
}

static bool decode_text(const uint8_t *value, size_t length, char *text, size_t size)
{
	if (length >= size)
		return false;
	*(char *)mempcpy(text, value, length) = '\0';
	text_sanitize(text);
	return true;
}

static bool decode_positions(const struct layout_positions *in, size_t length,
			     struct wire_positions *positions)
{
	if (length <= sizeof(*in) || length > sizeof(*in) + WIRE_GROUPS_MAX)
		return false;
	positions->base = be64toh(in->base);
	positions->lanes = positions->groups = length - sizeof(*in);
	memcpy(positions->ahead, in->ahead, positions->groups);
	return positions->base < CHUNK_MAX / positions->groups;
}

/* It follows the positions. */
static bool decode_lanes(const uint8_t *value, size_t length, struct wire_positions *positions)
{
	if (length != sizeof(positions->lanes) || !positions->groups)
		return false;
	positions->lanes = value[0] << 8 | value[1];
	return positions->lanes && positions->lanes % positions->groups == 0 &&
	       positions->lanes <= MIN(WIRE_LANES_MAX, WIRE_GROUP_LANES_MAX * positions->groups);
}

static bool decode_stripes(const struct layout_stripe *in, size_t length,
			   struct wire_control *control)
{
	if (length % sizeof(*in) || length > WIRE_STRIPES_MAX * sizeof(*in))
		return false;
	control->stripe_count = length / sizeof(*in);
	for (unsigned i = 0; i < control->stripe_count; i++) {
		control->stripes[i] =
			(struct wire_stripe){be32toh(in[i].ip), in[i].upper, be16toh(in[i].lanes)};
		if (in[i].upper >= WIRE_STRIPES_MAX)
			return false;
	}
	return true;
}

static bool stripes_have_all_lanes(const struct wire_control *control)
{
	unsigned lanes = 0;

	for (unsigned i = 0; i < control->stripe_count; i++)
		lanes += control->stripes[i].lanes;
	return lanes == control->positions.lanes || !control->stripe_count;
}

static bool decode_peers(const struct layout_peers *in, size_t length, struct wire_control *control)
{
	if (length < sizeof(*in) || (length - sizeof(*in)) % sizeof(in->peers[0]) ||
	    length > sizeof(*in) + WIRE_PEERS_MAX * sizeof(in->peers[0]))
		return false;
	control->has_order = control->has_places = false;
	control->first_peer = be16toh(in->first);
	control->peer_count = (length - sizeof(*in)) / sizeof(in->peers[0]);
	for (unsigned i = 0; i < control->peer_count; i++) {
		const struct layout_peer *peer = &in->peers[i];

		control->peers[i] = (struct wire_peer){
			.endpoint = {be32toh(peer->ip), be16toh(peer->udp_port), 0, peer->mac},
			.nonce = be64toh(peer->nonce),
		};
	}
	return true;
}

static bool decode_bypass(const struct layout_bypass *in, size_t length,
			  struct wire_control *control)
{
	if (length < sizeof(*in))
		return false;
	for (unsigned i = 0; i < control->peer_count; i++)
		control->peers[i].bypass = be64toh(in->peers) >> i & 1;
	return true;
}

static bool decode_order(const struct layout_step *in, size_t length, struct wire_control *control)
{
	if (length != control->peer_count * sizeof(*in) ||
	    control->peer_count > WIRE_ORDERED_PEERS_MAX)
		return false;
	for (unsigned i = 0; i < control->peer_count; i++)
		control->peers[i].step =
			(struct fold_step){be16toh(in[i].rank), be16toh(in[i].merges)};
	control->has_order = true;
	return true;
}

static bool decode_places(const struct layout_place *in, size_t length,
			  struct wire_control *control)
{
	if (length != control->peer_count * sizeof(*in) ||
	    control->peer_count > WIRE_PLACED_PEERS_MAX)
		return false;
	for (unsigned i = 0; i < control->peer_count; i++)
		control->peers[i].place = (struct wire_place){
			be16toh(in[i].domain), be16toh(in[i].index), be16toh(in[i].rail)};
	control->has_places = true;
	return true;
}

static bool decode_network(const struct layout_network *in, struct wire_network *network)
{
	*network = (struct wire_network){be64toh(in->rate_bps), be64toh(in->delay_ns),
					 be64toh(in->frame_ns)};
	return network->delay_ns < PATH_NS_MAX && network->frame_ns < PATH_NS_MAX;
}

static bool decode_networks(const struct layout_networks *in, size_t length,
			    struct wire_networks *networks)
{
	if (length < sizeof(*in) || (length - sizeof(*in)) % sizeof(in->axes[0]) ||
	    length > sizeof(*in) + WIRE_AXES_MAX * sizeof(in->axes[0]) ||
	    in->wiring >= WIRE_WIRING_COUNT)
		return false;
	*networks = (struct wire_networks){
		.domains = be16toh(in->domains),
		.wiring = in->wiring,
		.rails_meet = in->rails_meet,
		.axis_count = (length - sizeof(*in)) / sizeof(in->axes[0]),
	};
	for (unsigned i = 0; i < networks->axis_count; i++) {
		networks->axes[i].size = be16toh(in->axes[i].size);
		networks->axes[i].wraps = in->axes[i].wraps;
		if (!decode_network(&in->axes[i].neighbour, &networks->axes[i].neighbour))
			return false;
	}
	return decode_network(&in->scale_up, &networks->scale_up) &&
	       decode_network(&in->scale_out, &networks->scale_out);
}

static bool decode_path(const struct layout_versioned_path *in, size_t length,
			struct wire_control *control)
{
	struct wire_path *path = &control->path;

	if (length < sizeof(in->path))
		return false;
	control->has_path_version = length >= sizeof(*in);
	*path = (struct wire_path){be64toh(in->path.rate_bps), be64toh(in->path.rtt_ns),
				   be64toh(in->path.host_pause_ns),
				   control->has_path_version ? be64toh(in->jitter_ns) : 0};
	if (control->has_path_version)
		control->path_version = (struct wire_path_version){
			be32toh(in->number), be64toh(in->first_call), be64toh(in->started)};
	return (path->rtt_ns | path->host_pause_ns | path->jitter_ns) < PATH_NS_MAX;
}

static bool decode_closed(const uint8_t *in, size_t length, struct wire_control *control)
{
	if (length > sizeof(control->closed))
		return false;
	control->closed_bytes = length;
	memcpy(control->closed, in, length);
	return true;
}

static bool decode_option(const struct layout_option *in, size_t length,
			  struct wire_control *control)
{
	switch (in->kind) {
	case OPTION_NAME:
		return decode_text(in->value, length, control->name, sizeof(control->name));
	case OPTION_TEXT:
		return decode_text(in->value, length, control->text, sizeof(control->text));
	case OPTION_POSITIONS:
		return decode_positions((const void *)in->value, length, &control->positions);
	case OPTION_PEERS:
		return decode_peers((const void *)in->value, length, control);
	case OPTION_BYPASS:
		return decode_bypass((const void *)in->value, length, control);
	case OPTION_ORDER:
		return decode_order((const void *)in->value, length, control);
	case OPTION_PLACES:
		return decode_places((const void *)in->value, length, control);
	case OPTION_NETWORKS:
		return decode_networks((const void *)in->value, length, &control->networks);
	case OPTION_CLOSED:
		return decode_closed(in->value, length, control);
	case OPTION_PREFIX:
		return length == 1 && (control->prefix_bits = in->value[0]) <= 32;
	case OPTION_ALGORITHM:
		return length == 1 && (control->algorithm = in->value[0]) < WIRE_ALGORITHM_COUNT;
	case OPTION_PATH:
		return decode_path((const void *)in->value, length, control);
	case OPTION_LANES:
		return decode_lanes(in->value, length, &control->positions);
	case OPTION_STRIPES:
		return decode_stripes((const void *)in->value, length, control);
	default:
		return true;
	}
}

static bool decode_options(const uint8_t *at, const uint8_t *end, struct wire_control *control)
{
	while (at < end) {
		const struct layout_option *option = (const void *)at;

		if ((size_t)(end - at) < sizeof(*option))
			return false;

		size_t length = be16toh(option->length);

		if ((size_t)(end - option->value) < length ||
		    !decode_option(option, length, control))
			return false;
		at = option->value + length;
	}
	return true;
}

static bool control_is_sound(enum wire_type type, const struct wire_control *control)
{
	bool mtu_is_sound = control->mtu >= WIRE_MTU_MIN && control->mtu <= WIRE_MTU_MAX;
	struct error ignored;

	if (control->fault >= WIRE_FAULT_COUNT || control->lanes > WIRE_GROUPS_MAX)
		return false;
	switch (type) {
	case WIRE_JOIN:
	case WIRE_RENEW:
	case WIRE_LEAVE:
	case WIRE_LOCATE:
		return mtu_is_sound && control->attempt > 0 && control->rank < control->size &&
		       control->size <= WIRE_RANKS_MAX &&
		       name_check("tree", control->name, &ignored);
	case WIRE_WELCOME:
		return mtu_is_sound && stripes_have_all_lanes(control) && control->lease_ms > 0;
	case WIRE_FAULT:
		return control->fault != WIRE_FAULT_NONE;
	default:
		return true;
	}
}

static bool decode_control(const struct layout_control *in, size_t length, enum wire_type type,
			   struct wire_control *control)
{
	if (length < sizeof(*in) || length > WIRE_CONTROL_MAX - sizeof(struct layout_header))
		return false;
	*control = (struct wire_control){
		.job = be64toh(in->job),
		.nonce = be64toh(in->nonce),
		.ticket = be64toh(in->ticket),
		.finished = be64toh(in->finished),
		.attempt = be32toh(in->attempt),
		.lease_ms = be32toh(in->lease_ms),
		.target_delay_ns = be32toh(in->target_delay_ns),
		.ack_delay_ns = be32toh(in->ack_delay_ns),
		.rank = be16toh(in->rank),
		.size = be16toh(in->size),
		.mtu = be16toh(in->mtu),
		.lanes = be16toh(in->lanes),
		.fault = be16toh(in->fault),
	};
	return decode_options((const uint8_t *)(in + 1), (const uint8_t *)in + length, control) &&
	       control_is_sound(type, control);
}

static enum wire_verdict decode_body(const void *in, size_t length, struct wire_message *message)
{
	bool valid;

	switch (message->type) {
	case WIRE_UP:
		return decode_chunk(in, length, false, &message->chunk);
	case WIRE_DOWN:
		return decode_chunk(in, length, message->flags & WIRE_FLAG_SATURATED,
				    &message->chunk);
	case WIRE_POLL:
	case WIRE_ACK:
		valid = decode_feedback(in, length, &message->feedback);
		break;
	case WIRE_JOIN ... WIRE_LOCATE:
	case WIRE_TICKET ... WIRE_PING:
		valid = decode_control(in, length, message->type, &message->control);
		break;
	default:
		return WIRE_UNSUPPORTED;
	}
	return valid ? WIRE_VALID : WIRE_MALFORMED;
}

enum wire_verdict wire_decode(const void *datagram, size_t length, struct wire_message *message)
{
	const struct layout_header *header = datagram;

	if (length < sizeof(*header) || header->magic != htobe16(LAYOUT_MAGIC))
		return WIRE_MALFORMED;
	if (header->version != WIRE_VERSION)
		return WIRE_UNSUPPORTED;
	if (be16toh(header->stripe) >= WIRE_STRIPES_MAX)
		return WIRE_MALFORMED;
	wire_start(message, header->type, be64toh(header->epoch), be16toh(header->child));
	message->flags = header->flags;
	message->level = header->level;
	message->stripe = be16toh(header->stripe);
	return decode_body(header + 1, length - sizeof(*header), message);
}

bool wire_is_bulk(const void *datagram, size_t length)
{
	const struct layout_header *header = datagram;

	return length >= sizeof(*header) && (header->type == WIRE_UP || header->type == WIRE_DOWN ||
					     header->flags & WIRE_FLAG_FLUSH);
}

bool wire_is_peer(const void *datagram, size_t length)
{
	const struct layout_header *header = datagram;

	return length >= sizeof(*header) && header->magic == htobe16(LAYOUT_MAGIC) &&
	       header->version == WIRE_VERSION && header->type >= WIRE_PEER_DATA;
}
