#include "reduce/remote/target.h"

#include "reduce/numeric/fold.h"
#include "reduce/remote/window.h"

/* An average needs all of its inputs at once. */
static bool folds_two(const struct remote_packet *packet)
{
	return packet->op != ELEMENT_AVG && element_op_is_defined(packet->type, packet->op);
}

/* Returns how many results saturated. */
static uint64_t fold_two(const struct remote *remote, const struct remote_packet *packet, void *out,
			 const void *held, const void *operand, size_t count)
{
	const struct fold_spec spec = {packet->type, packet->op, .ranks = 2,
				       .no_saturate = remote->no_saturate};
	const struct fold_source sources[] = {{.data = held}, {.data = operand}};

	return fold(&spec, out, sources, ARRAY_SIZE(sources), count);
}

static void accumulate(struct remote *remote, struct remote_window *window,
		       const struct remote_packet *packet)
{
	uint8_t held[WIRE_MTU_MAX], folded[WIRE_MTU_MAX];

	if (!packet->data_bytes)
		return;
	window->read(window, packet->offset, held, packet->data_bytes);
	remote->saturated += fold_two(remote, packet, folded, held, packet->data,
				      packet->data_bytes / element_size(packet->type));
	window_write(remote, window, packet->offset, folded, packet->data_bytes);
}

static enum remote_status write_window(struct remote *remote, const struct remote_packet *packet)
{
	bool is_put = packet->opcode == REMOTE_OP_PUT;
	const struct window_range range = {packet->handle, packet->offset, packet->data_bytes,
					   is_put ? 1 : element_size(packet->type)};
	struct remote_window *window;
	enum remote_status status = window_check(remote, range, &window);

	if (status != REMOTE_OK)
		return status;
	if (is_put)
		window_write(remote, window, packet->offset, packet->data, packet->data_bytes);
	else if (folds_two(packet))
		accumulate(remote, window, packet);
	else
		return REMOTE_BAD_OPERATOR;
	return REMOTE_OK;
}

void target_write(struct remote *remote, struct remote_peer *origin,
		  const struct remote_packet *packet)
{
	enum remote_status status = write_window(remote, packet);

	if (origin->refusal == REMOTE_OK)
		origin->refusal = status;
}

void target_get(struct remote *remote, struct remote_peer *origin,
		const struct remote_packet *packet)
{
	const struct window_range range = {packet->handle, packet->offset, packet->value, 1};
	struct remote_window *window;
	enum remote_status status = window_check(remote, range, &window);

	if (status != REMOTE_OK) {
		remote_answer(remote, origin, packet->request, status, 0);
		return;
	}
	remote_post(remote, origin, REMOTE_QUEUE_REPLIES,
		    (struct remote_item){
			    .packet = {.opcode = REMOTE_OP_REPLY, .handle = packet->request},
			    .bytes = range.bytes,
			    .window = range.window,
			    .window_offset = range.offset,
			    .is_answer = true});
}

/* An element as its bits. Hosts are little-endian, so every member starts at the same byte. */
union element_bits {
	uint64_t u64;
	uint32_t u32;
	uint16_t u16;
	uint8_t u8;
};

#define COMPARE_EXCHANGE(member) \
	__atomic_compare_exchange_n((typeof(seen->member) *)element, &seen->member, next.member, \
				    false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)

/* If the element is not `seen`, that becomes what it is. */
static bool compare_exchange(void *element, size_t bytes, union element_bits *seen,
			     union element_bits next)
{
	switch (bytes) {
	case sizeof(uint64_t):
		return COMPARE_EXCHANGE(u64);
	case sizeof(uint32_t):
		return COMPARE_EXCHANGE(u32);
	case sizeof(uint16_t):
		return COMPARE_EXCHANGE(u16);
	default:
		return COMPARE_EXCHANGE(u8);
	}
}

/* With the CPU's atomics, since the target's program may use its own on the same element. */
static enum remote_status update(struct remote *remote, const struct remote_packet *packet,
				 uint64_t *previous)
{
	size_t bytes = element_size(packet->type);
	union element_bits seen = {0}, next = {packet->value};
	uint64_t saturated = 0;
	void *element;
	enum remote_status status =
		window_check_element(remote, packet->handle, packet->offset, bytes, &element);

	if (status != REMOTE_OK)
		return status;
	if (!folds_two(packet))
		return REMOTE_BAD_OPERATOR;
	memcpy(&seen, &packet->expected, bytes);
	do {
		if (packet->opcode == REMOTE_OP_FETCH_OP)
			saturated = fold_two(remote, packet, &next, &seen, &packet->value, 1);
	} while (!compare_exchange(element, bytes, &seen, next) &&
		 packet->opcode != REMOTE_OP_COMPARE_SWAP);
	*previous = seen.u64;
	remote->saturated += saturated;
	remote->windows_changed = true;
	return REMOTE_OK;
}

void target_atomic(struct remote *remote, struct remote_peer *origin,
		   const struct remote_packet *packet)
{
	uint64_t previous = 0;
	enum remote_status status = update(remote, packet, &previous);

	remote_answer(remote, origin, packet->request, status, previous);
}

/* A signal says that the data before it is there, so none follows data that was refused. */
void target_signal(struct remote *remote, struct remote_peer *origin,
		   const struct remote_packet *packet)
{
	void *signal;

	if (origin->refusal != REMOTE_OK)
		return;
	origin->refusal = window_check_element(remote, packet->handle, packet->offset,
					       sizeof(uint64_t), &signal);
	if (origin->refusal != REMOTE_OK)
		return;
	if (packet->opcode == REMOTE_OP_SIGNAL_SET)
		__atomic_store_n((uint64_t *)signal, packet->value, __ATOMIC_RELEASE);
	else
		__atomic_fetch_add((uint64_t *)signal, packet->value, __ATOMIC_RELEASE);
	remote->windows_changed = true;
}

void target_flush(struct remote *remote, struct remote_peer *origin,
		  const struct remote_packet *packet)
{
	remote_answer(remote, origin, packet->request, origin->refusal, 0);
	origin->refusal = REMOTE_OK;
}
