#include <endian.h>

#include "reduce/wire/layout.h"

static uint8_t mode_of(const struct wire_collective *collective)
{
	bool wide_average = collective->op == ELEMENT_AVG && !collective->narrow_average;

	return (collective->no_saturate ? LAYOUT_MODE_NO_SATURATE : 0) |
	       (wide_average ? LAYOUT_MODE_WIDE_AVERAGE : 0);
}

static uint8_t flags_of(const struct wire_message *message)
{
	bool has_count = message->type == WIRE_DOWN && message->chunk.saturated;

	return message->flags | (has_count ? WIRE_FLAG_SATURATED : 0);
}

/* Each of these writes at `out` and returns where it stopped. */

static void *encode_chunk(struct layout_chunk *out, const struct wire_chunk *chunk)
{
	const struct wire_collective *collective = &chunk->collective;

	*out = (struct layout_chunk){
		.number = htobe64(chunk->number),
		.stamp = htobe64(chunk->stamp),
		.count = htobe64(collective->count),
		.sequence = htobe32(collective->sequence),
		.root = htobe16(collective->root),
		.span = htobe16(MAX(chunk->span, 1)),
		.kind = collective->kind,
		.type = collective->type,
		.op = collective->op,
		.mode = mode_of(collective),
	};
	if (chunk->saturated)
		out->saturated = htobe16(chunk->saturated);
	return chunk->span > 1 ? mempcpy(out + 1, chunk->payload, 2 * (size_t)(chunk->span - 1))
			       : out + 1;
}

static void *encode_feedback(struct layout_feedback *out, const struct wire_feedback *feedback)
{
	*out = (struct layout_feedback){
		.stamp = htobe64(feedback->stamp),
		.seen = htobe64(feedback->seen),
		.delay_ns = htobe32(feedback->delay_ns),
		.received = htobe32(feedback->received),
		.marked = htobe32(feedback->marked),
		.absent_count = htobe16(feedback->absent_count),
		.absent_rank = htobe16(feedback->absent_rank),
		.range_count = htobe16(feedback->range_count),
	};
	for (unsigned i = 0; i < feedback->range_count; i++)
		out->ranges[i] = (struct layout_range){htobe64(feedback->ranges[i].first),
						       htobe16(feedback->ranges[i].count)};
	return &out->ranges[feedback->range_count];
}

static void *encode_option(struct layout_option *out, enum layout_option_kind kind, size_t length)
{
	*out = (struct layout_option){kind, htobe16(length)};
	return out->value;
}

static void *encode_text(void *out, enum layout_option_kind kind, const char *text, size_t size)
{
	size_t length = text_fit(text, size - 1);

	return length ? mempcpy(encode_option(out, kind, length), text, length) : out;
}

static void *encode_positions(void *out, const struct wire_positions *positions)
{
	struct layout_positions *value =
		encode_option(out, OPTION_POSITIONS, sizeof(*value) + positions->groups);

	value->base = htobe64(positions->base);
	out = mempcpy(value->ahead, positions->ahead, positions->groups);
	if (positions->lanes == positions->groups)
		return out;

	uint16_t lanes = htobe16(positions->lanes);

	return mempcpy(encode_option(out, OPTION_LANES, sizeof(lanes)), &lanes, sizeof(lanes));
}

static void *encode_stripes(void *out, const struct wire_control *control)
{
	struct layout_stripe *value =
		encode_option(out, OPTION_STRIPES, control->stripe_count * sizeof(*value));

	for (const struct wire_stripe *stripe = control->stripes;
	     stripe < control->stripes + control->stripe_count; stripe++)
		*value++ = (struct layout_stripe){htobe32(stripe->ip), stripe->upper,
						  htobe16(stripe->lanes)};
	return value;
}

static void *encode_peers(void *out, const struct wire_control *control)
{
	struct layout_peers *value = encode_option(
		out, OPTION_PEERS, sizeof(*value) + control->peer_count * sizeof(value->peers[0]));

	value->first = htobe16(control->first_peer);
	for (unsigned i = 0; i < control->peer_count; i++) {
		const struct wire_endpoint *at = &control->peers[i].endpoint;

		value->peers[i] = (struct layout_peer){htobe32(at->ip), htobe16(at->udp_port),
						       at->mac, htobe64(control->peers[i].nonce)};
	}
	return &value->peers[control->peer_count];
}

static void *encode_bypass(void *out, const struct wire_control *control)
{
	struct layout_bypass *value;
	uint64_t peers = 0;

	for (unsigned i = 0; i < control->peer_count; i++)
		peers |= (uint64_t)control->peers[i].bypass << i;
	if (!peers)
		return out;
	value = encode_option(out, OPTION_BYPASS, sizeof(*value));
	value->peers = htobe64(peers);
	return value + 1;
}

static void *encode_order(void *out, const struct wire_control *control)
{
	struct layout_step *value;

	if (!control->has_order)
		return out;
	value = encode_option(out, OPTION_ORDER, control->peer_count * sizeof(*value));
	for (const struct wire_peer *peer = control->peers;
	     peer < control->peers + control->peer_count; peer++)
		*value++ =
			(struct layout_step){htobe16(peer->step.rank), htobe16(peer->step.merges)};
	return value;
}

static void *encode_places(void *out, const struct wire_control *control)
{
	struct layout_place *value;

	if (!control->has_places)
		return out;
	value = encode_option(out, OPTION_PLACES, control->peer_count * sizeof(*value));
	for (const struct wire_peer *peer = control->peers;
	     peer < control->peers + control->peer_count; peer++)
		*value++ = (struct layout_place){htobe16(peer->place.domain),
						 htobe16(peer->place.index),
						 htobe16(peer->place.rail)};
	return value;
}

static struct layout_network network_of(const struct wire_network *network)
{
	return (struct layout_network){htobe64(network->rate_bps), htobe64(network->delay_ns),
				       htobe64(network->frame_ns)};
}

static size_t networks_bytes(const struct wire_networks *networks)
{
	return sizeof(struct layout_networks) + networks->axis_count * sizeof(struct layout_axis);
}

static void *encode_networks(void *out, const struct wire_networks *networks)
{
	struct layout_networks *value =
		encode_option(out, OPTION_NETWORKS, networks_bytes(networks));

	*value = (struct layout_networks){
		.domains = htobe16(networks->domains),
		.wiring = networks->wiring,
		.rails_meet = networks->rails_meet,
		.scale_up = network_of(&networks->scale_up),
		.scale_out = network_of(&networks->scale_out),
	};
	for (unsigned i = 0; i < networks->axis_count; i++) {
		const struct wire_axis *axis = &networks->axes[i];

		value->axes[i] = (struct layout_axis){htobe16(axis->size), axis->wraps,
						      network_of(&axis->neighbour)};
	}
	return &value->axes[networks->axis_count];
}

static void *encode_path(void *out, const struct wire_control *control)
{
	const struct wire_path *path = &control->path;
	const struct wire_path_version *version = &control->path_version;
	const struct layout_versioned_path value = {
		{htobe64(path->rate_bps), htobe64(path->rtt_ns), htobe64(path->host_pause_ns)},
		htobe64(path->jitter_ns),
		htobe32(version->number),
		htobe64(version->first_call),
		htobe64(version->started),
	};
	size_t length = control->has_path_version ? sizeof(value) : sizeof(value.path);

	return mempcpy(encode_option(out, OPTION_PATH, length), &value, length);
}

/* Of one more option, in a message whose body starts at `body`. */
static size_t room_for_value(const void *body, const void *end)
{
	size_t used = sizeof(struct layout_header) + ((const char *)end - (const char *)body) +
		      sizeof(struct layout_option);

	return used < WIRE_CONTROL_MAX ? WIRE_CONTROL_MAX - used : 0;
}

static void *encode_control(struct layout_control *out, enum wire_type type,
			    const struct wire_control *control)
{
	*out = (struct layout_control){
		.job = htobe64(control->job),
		.nonce = htobe64(control->nonce),
		.ticket = htobe64(control->ticket),
		.finished = htobe64(control->finished),
		.attempt = htobe32(control->attempt),
		.lease_ms = htobe32(control->lease_ms),
		.target_delay_ns = htobe32(control->target_delay_ns),
		.ack_delay_ns = htobe32(control->ack_delay_ns),
		.rank = htobe16(control->rank),
		.size = htobe16(control->size),
		.mtu = htobe16(control->mtu),
		.lanes = htobe16(control->lanes),
		.fault = htobe16(control->fault),
	};

	void *end = encode_text(out + 1, OPTION_NAME, control->name, sizeof(control->name));

	if ((type == WIRE_JOIN || type == WIRE_PING) && control->prefix_bits)
		end = mempcpy(encode_option(end, OPTION_PREFIX, 1), &control->prefix_bits, 1);
	if (type == WIRE_JOIN && control->algorithm != WIRE_ALGORITHM_SWITCH)
		end = mempcpy(encode_option(end, OPTION_ALGORITHM, 1),
			      &(uint8_t){control->algorithm}, 1);
	if (type == WIRE_LEASE && control->closed_bytes)
		end = mempcpy(encode_option(end, OPTION_CLOSED, control->closed_bytes),
			      control->closed, control->closed_bytes);
	if (type == WIRE_WELCOME)
		end = encode_stripes(end, control);
	if (type == WIRE_PEERS ||
	    ((type == WIRE_JOIN || type == WIRE_WELCOME) && control->has_path_version))
		end = encode_path(end, control);
	if (type == WIRE_PEERS && control->has_places)
		end = encode_networks(end, &control->networks);
	if (type == WIRE_LOCATE || type == WIRE_PEERS) {
		end = encode_bypass(encode_peers(end, control), control);
		return encode_places(encode_order(end, control), control);
	}
	if ((type == WIRE_JOIN || type == WIRE_WELCOME) && control->positions.lanes)
		end = encode_positions(end, &control->positions);

	/* After the positions of many lanes, the networks may not fit, and of a text only its
	 * start. */
	if (type == WIRE_JOIN && control->networks.domains &&
	    room_for_value(out, end) >= networks_bytes(&control->networks))
		end = encode_networks(end, &control->networks);
	return encode_text(end, OPTION_TEXT, control->text,
			   MIN(sizeof(control->text), room_for_value(out, end) + 1));
}

static void *encode_body(void *out, const struct wire_message *message)
{
	switch (message->type) {
	case WIRE_UP:
	case WIRE_DOWN:
		return encode_chunk(out, &message->chunk);
	case WIRE_POLL:
	case WIRE_ACK:
		return encode_feedback(out, &message->feedback);
	default:
		return encode_control(out, message->type, &message->control);
	}
}

size_t wire_encode(void *datagram, const struct wire_message *message)
{
	struct layout_header *header = datagram;

	*header = (struct layout_header){
		.magic = htobe16(LAYOUT_MAGIC),
		.version = WIRE_VERSION,
		.type = message->type,
		.flags = flags_of(message),
		.level = message->level,
		.stripe = htobe16(message->stripe),
		.child = htobe16(message->child),
		.epoch = htobe64(message->epoch),
	};
	return (char *)encode_body(header + 1, message) - (char *)datagram;
}
