#include "reduce/remote/output.h"

#include <stdlib.h>

#include "reduce/remote/window.h"

bool output_has_packet(const struct remote_peer *to)
{
	return !TAILQ_EMPTY(&to->queues[REMOTE_QUEUE_CONTROL]) ||
	       !TAILQ_EMPTY(&to->queues[REMOTE_QUEUE_OPERATIONS]) ||
	       !TAILQ_EMPTY(&to->queues[REMOTE_QUEUE_REPLIES]);
}

static struct remote_items *next_queue(struct remote_peer *to)
{
	struct remote_items *operations = &to->queues[REMOTE_QUEUE_OPERATIONS];
	struct remote_items *replies = &to->queues[REMOTE_QUEUE_REPLIES];

	if (!TAILQ_EMPTY(&to->queues[REMOTE_QUEUE_CONTROL]))
		return &to->queues[REMOTE_QUEUE_CONTROL];
	if (TAILQ_EMPTY(operations) || TAILQ_EMPTY(replies))
		return TAILQ_EMPTY(operations) ? replies : operations;
	return to->next_index % 2 ? replies : operations;
}

/* The item goes on as one packet without data. */
static void replace(struct remote_item *item, struct remote_packet packet)
{
	item->packet = packet;
	item->bytes = item->sent_bytes = 0;
}

static bool signal_is_next(const struct remote_item *item)
{
	return item->packet.opcode == REMOTE_OP_PUT && item->sent_bytes == item->bytes &&
	       item->call->signal != REMOTE_SIGNAL_NONE;
}

static void turn_to_signal(struct remote_item *item)
{
	const struct remote_call *put = item->call;

	replace(item, (struct remote_packet){.opcode = put->signal == REMOTE_SIGNAL_SET
							       ? REMOTE_OP_SIGNAL_SET
							       : REMOTE_OP_SIGNAL_ADD,
					     .handle = put->window,
					     .offset = put->signal_offset,
					     .value = put->value});
}

/* That a get is answered from. If it has been removed meanwhile, the rest is a refusal. */
static struct remote_window *source_window(struct remote *remote, struct remote_item *item)
{
	const struct window_range range = {item->window, item->window_offset, item->bytes, 1};
	struct remote_window *window = NULL;
	enum remote_status status = window_check(remote, range, &window);

	if (status != REMOTE_OK)
		replace(item, (struct remote_packet){.opcode = REMOTE_OP_DONE,
						     .handle = item->packet.handle,
						     .status = status});
	return window;
}

static struct peer_message *next_packet(struct remote *remote, struct remote_item *item)
{
	struct remote_window *window = NULL;

	if (signal_is_next(item))
		turn_to_signal(item);
	else if (item->bytes && !item->call)
		window = source_window(remote, item);

	size_t header_bytes = remote_parameter_bytes(item->packet.opcode);
	size_t bytes =
		MIN(item->bytes - item->sent_bytes, remote->pool->chunk_bytes - header_bytes);
	struct peer_message *message = message_get(remote->pool, header_bytes + bytes);
	uint8_t *data = message->payload + header_bytes;

	message->tag = remote_encode(&item->packet, message->payload);
	if (window)
		window->read(window, item->window_offset + item->sent_bytes, data, bytes);
	else if (bytes && item->call)
		item->call->read(item->call, item->sent_bytes, data, bytes);
	item->sent_bytes += bytes;
	item->packet.offset += bytes;
	return message;
}

struct peer_message *output_take(struct remote *remote, struct remote_peer *to)
{
	struct remote_items *queue = next_queue(to);
	struct remote_item *item = TAILQ_FIRST(queue);
	struct peer_message *message = next_packet(remote, item);

	to->next_index++;
	remote_note_packet(remote, to, message->bytes);
	if (item->sent_bytes < item->bytes || signal_is_next(item))
		return message;
	if (item->call)
		remote_finish(remote, item->call);
	to->owed -= item->is_answer;
	TAILQ_REMOVE(queue, item, link);
	free(item);
	return message;
}

void output_drop(struct remote *remote, struct remote_peer *peer)
{
	for (unsigned queue = 0; queue < REMOTE_QUEUE_COUNT; queue++) {
		for (struct remote_item *item = TAILQ_FIRST(&peer->queues[queue]), *next; item;
		     item = next) {
			next = TAILQ_NEXT(item, link);
			if (item->call && !remote->fault)
				remote_finish_closed(remote, item->call);
			free(item);
		}
		TAILQ_INIT(&peer->queues[queue]);
	}
}
