#include "reduce/remote/input.h"

#include "reduce/remote/match.h"
#include "reduce/remote/multimem.h"
#include "reduce/remote/origin.h"
#include "reduce/remote/target.h"
#include "reduce/remote/window.h"

/* False if it fits no state that its sender can be in. */
static bool dispatch(struct remote *remote, struct remote_peer *from,
		     const struct remote_packet *packet)
{
	switch (packet->opcode) {
	case REMOTE_OP_PUT:
	case REMOTE_OP_ACCUMULATE:
		target_write(remote, from, packet);
		break;
	case REMOTE_OP_GET:
		target_get(remote, from, packet);
		break;
	case REMOTE_OP_FETCH_OP:
	case REMOTE_OP_SWAP:
	case REMOTE_OP_COMPARE_SWAP:
		target_atomic(remote, from, packet);
		break;
	case REMOTE_OP_SIGNAL_SET:
	case REMOTE_OP_SIGNAL_ADD:
		target_signal(remote, from, packet);
		break;
	case REMOTE_OP_FLUSH:
		target_flush(remote, from, packet);
		break;
	case REMOTE_OP_OFFER:
	case REMOTE_OP_EAGER:
		match_take_offer(remote, from, packet);
		break;
	case REMOTE_OP_REPLY:
		return origin_take_reply(remote, from, packet);
	case REMOTE_OP_DONE:
		return origin_take_answer(remote, from, packet);
	case REMOTE_OP_PULL:
		return match_take_pull(remote, from, packet);
	case REMOTE_OP_CREDIT:
		return match_take_credit(from, packet);
	case REMOTE_OP_MULTISTORE:
	case REMOTE_OP_LOADREDUCE:
		return multimem_receive(remote, from, packet);
	default:
		break;
	}
	return true;
}

static void handle(struct remote *remote, struct remote_peer *from,
		   const struct remote_packet *packet)
{
	if (!dispatch(remote, from, packet) || from->owed > REMOTE_ACTIVE_MAX + 1)
		remote_fail(remote, WIRE_FAULT_MISMATCH,
			    "rank %u got a %s from rank %u that it does not expect", remote->rank,
			    remote_opcode_name(packet->opcode), from->rank);
	/* After each packet, so that a wait for one value does not miss it among several. */
	window_finish_waits(remote);
}

void input_handle(struct remote *remote, struct remote_peer *from,
		  const struct peer_message *message)
{
	struct remote_packet packet;

	if (remote_decode(&message->tag, message->payload, message->bytes, &packet))
		handle(remote, from, &packet);
}

static void hold(struct remote *remote, struct remote_peer *from, const struct peer_packet *data)
{
	struct peer_message *message = message_get(remote->pool, data->payload_bytes);

	message->position = (struct peer_position){.index = data->number};
	message->tag = data->tag;
	memcpy(message->payload, data->payload, data->payload_bytes);
	message_insert(&from->held, message);
}

void input_accept(struct remote *remote, const struct peer_packet *data)
{
	struct remote_peer *from = remote_peer(remote, data->from);
	struct remote_packet packet;

	if (!from || from->has_closed)
		return;
	remote_note_packet(remote, from, data->payload_bytes);
	if (!remote_decode(&data->tag, data->payload, data->payload_bytes, &packet))
		remote_fail(
			remote, WIRE_FAULT_MISMATCH,
			"rank %u cannot read a packet of rank %u; use one version of libsumwire",
			remote->rank, from->rank);
	else if (remote_is_ordered(packet.opcode) &&
		 data->number > peer_channel_arrived(remote->channel, from->rank))
		hold(remote, from, data);
	else
		handle(remote, from, &packet);
}

void input_release(struct remote *remote, struct remote_peer *from, uint64_t arrived)
{
	struct peer_message *message;

	while (!remote->fault && (message = message_of(TAILQ_FIRST(&from->held))) &&
	       message->position.index < arrived) {
		TAILQ_REMOVE(&from->held, &message->packet, link);
		input_handle(remote, from, message);
		message_put(remote->pool, message);
	}
}
