#include "reduce/remote/match.h"

#include <inttypes.h>
#include <stdlib.h>

/* What a rank holds of messages that no receive has matched, from all ranks and from each. */
#define EAGER_ALL_BYTES (UINT64_C(16) << 20)
#define EAGER_EACH_BYTES_MIN (UINT64_C(32) << 10)
#define EAGER_EACH_BYTES_MAX (UINT64_C(1) << 20)
#define EAGER_OVERHEAD_BYTES 128

/* A message that came before its receive. */
struct remote_offer {
	TAILQ_ENTRY(remote_offer) link;
	struct remote_peer *from;
	struct remote_packet packet;
	uint8_t data[];
};

static uint64_t eager_bytes_max(const struct remote *remote)
{
	return CLAMP(EAGER_ALL_BYTES / remote->size, EAGER_EACH_BYTES_MIN, EAGER_EACH_BYTES_MAX);
}

static bool goes_at_once(const struct remote *remote, const struct remote_peer *to, uint64_t bytes)
{
	return bytes <= remote->pool->chunk_bytes - REMOTE_PARAMETER_BYTES &&
	       to->eager_bytes + bytes + EAGER_OVERHEAD_BYTES <= eager_bytes_max(remote);
}

void match_start_send(struct remote *remote, struct remote_call *send)
{
	struct remote_peer *to = remote_peer(remote, send->rank);
	struct remote_item item = {.packet = {REMOTE_OP_EAGER, .value = send->tag}};

	if (!to)
		return;
	if (to->has_closed) {
		remote_finish_closed(remote, send);
		return;
	}
	if (goes_at_once(remote, to, send->bytes)) {
		item.bytes = send->bytes;
		item.call = send;
		remote_start_timeout(remote, send);
		to->eager_bytes += send->bytes + EAGER_OVERHEAD_BYTES;
	} else {
		item.packet.opcode = REMOTE_OP_OFFER;
		item.packet.offset = send->bytes;
		item.packet.request = send->state.request;
		remote_enqueue(&to->offered, send);
	}
	remote_post(remote, to, REMOTE_QUEUE_CONTROL, item);
}

static bool matches(const struct remote_call *receive, const struct remote_peer *from, int64_t tag)
{
	return (receive->rank == REMOTE_ANY_RANK || receive->rank == from->rank) &&
	       (receive->tag == REMOTE_ANY_TAG ? tag >= 0 : receive->tag == tag);
}

static void take_eager(struct remote *remote, struct remote_call *receive, struct remote_peer *from,
		       const struct remote_packet *eager)
{
	if (eager->data_bytes)
		receive->write(receive, 0, eager->data, eager->data_bytes);
	remote_finish(remote, receive);
	from->matched_bytes += eager->data_bytes + EAGER_OVERHEAD_BYTES;
	if (from->matched_bytes < eager_bytes_max(remote) / 4)
		return;
	remote_post_control(
		remote, from,
		(struct remote_packet){REMOTE_OP_CREDIT, .offset = from->matched_bytes});
	from->matched_bytes = 0;
}

static void pull(struct remote *remote, struct remote_call *receive, struct remote_peer *from,
		 const struct remote_packet *offer)
{
	if (from->has_closed) {
		remote_finish_closed(remote, receive);
		return;
	}
	receive->state.missing = receive->bytes;
	remote_enqueue(&from->awaited, receive);
	remote_start_timeout(remote, receive);
	remote_post_control(remote, from,
			    (struct remote_packet){.opcode = REMOTE_OP_PULL,
						   .handle = offer->request,
						   .request = receive->state.request});
}

static void deliver(struct remote *remote, struct remote_call *receive, struct remote_peer *from,
		    const struct remote_packet *packet)
{
	bool is_eager = packet->opcode == REMOTE_OP_EAGER;
	uint64_t bytes = is_eager ? packet->data_bytes : packet->offset;

	if (bytes > receive->bytes) {
		remote_fail(remote, WIRE_FAULT_MISMATCH,
			    "rank %u sends %" PRIu64 " bytes with tag %" PRId64
			    " to rank %u, whose receive has room for %" PRIu64,
			    from->rank, bytes, (int64_t)packet->value, remote->rank,
			    receive->bytes);
		return;
	}
	receive->rank = from->rank;
	receive->tag = (int64_t)packet->value;
	receive->bytes = bytes;
	if (is_eager)
		take_eager(remote, receive, from, packet);
	else
		pull(remote, receive, from, packet);
}

static bool source_has_closed(const struct remote *remote, const struct remote_call *receive)
{
	if (receive->rank == REMOTE_ANY_RANK)
		return remote->closed_count && remote->closed_count == remote->size - 1U;
	return remote->peers[receive->rank] && remote->peers[receive->rank]->has_closed;
}

void match_start_receive(struct remote *remote, struct remote_call *receive)
{
	struct remote_offer *offer = TAILQ_FIRST(&remote->offers);

	while (offer && !matches(receive, offer->from, (int64_t)offer->packet.value))
		offer = TAILQ_NEXT(offer, link);
	if (offer) {
		TAILQ_REMOVE(&remote->offers, offer, link);
		deliver(remote, receive, offer->from, &offer->packet);
		free(offer);
	} else if (source_has_closed(remote, receive)) {
		remote_finish_closed(remote, receive);
	} else {
		remote_enqueue(&remote->receives, receive);
	}
}

static void refuse(struct remote *remote, struct remote_peer *from,
		   const struct remote_packet *packet)
{
	if (packet->opcode == REMOTE_OP_OFFER)
		remote_post_control(remote, from,
				    (struct remote_packet){.opcode = REMOTE_OP_DONE,
							   .handle = packet->request,
							   .status = REMOTE_CLOSED});
}

void match_take_offer(struct remote *remote, struct remote_peer *from,
		      const struct remote_packet *packet)
{
	struct remote_call *receive = TAILQ_FIRST(&remote->receives);
	struct remote_offer *offer;

	while (receive && !matches(receive, from, (int64_t)packet->value))
		receive = TAILQ_NEXT(receive, state.queued);
	if (receive) {
		deliver(remote, receive, from, packet);
	} else if (remote->refuses_offers) {
		refuse(remote, from, packet);
	} else if ((offer = remote_allocate(remote, sizeof(*offer) + packet->data_bytes))) {
		*offer = (struct remote_offer){.from = from, .packet = *packet};
		offer->packet.data = memcpy(offer->data, packet->data, packet->data_bytes);
		TAILQ_INSERT_TAIL(&remote->offers, offer, link);
	}
}

bool match_take_pull(struct remote *remote, struct remote_peer *from,
		     const struct remote_packet *pull)
{
	struct remote_call *send = remote_find(&from->offered, pull->handle);

	if (!send)
		return false;
	remote_enqueue(NULL, send);
	remote_start_timeout(remote, send);
	remote_post(
		remote, from, REMOTE_QUEUE_REPLIES,
		(struct remote_item){.packet = {.opcode = REMOTE_OP_REPLY, .handle = pull->request},
				     .bytes = send->bytes,
				     .call = send});
	return true;
}

bool match_take_credit(struct remote_peer *from, const struct remote_packet *credit)
{
	if (credit->offset > from->eager_bytes)
		return false;
	from->eager_bytes -= credit->offset;
	return true;
}

void match_note_closed(struct remote *remote, struct remote_peer *peer)
{
	struct remote_call *call, *next;

	while ((call = TAILQ_FIRST(&peer->offered)))
		remote_finish_closed(remote, call);
	for (call = TAILQ_FIRST(&remote->receives); call; call = next) {
		next = TAILQ_NEXT(call, state.queued);
		if (source_has_closed(remote, call))
			remote_finish_closed(remote, call);
	}
}

void match_refuse_offers(struct remote *remote)
{
	const struct remote_offer *offer;

	remote->refuses_offers = true;
	TAILQ_FOREACH(offer, &remote->offers, link)
		refuse(remote, offer->from, &offer->packet);
}

void match_free_offers(struct remote *remote)
{
	for (struct remote_offer *offer = TAILQ_FIRST(&remote->offers), *next; offer;
	     offer = next) {
		next = TAILQ_NEXT(offer, link);
		free(offer);
	}
}
