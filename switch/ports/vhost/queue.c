#include "switch/ports/vhost/queue.h"

#include <sys/eventfd.h>

#include <rte_atomic.h>
#include <rte_bitops.h>
#include <string.h>

/* In a base, and in a packed ring's event offset. */
#define WRAP_BIT (1 << VRING_PACKED_EVENT_F_WRAP_CTR)
#define EVENT_ALIGN_SIZE 4

/* After the fence, either the driver sees the used buffers before it sleeps, or we see its flag. */
static uint16_t read_notify_field(_Atomic uint16_t *field)
{
	rte_atomic_thread_fence(memory_order_seq_cst);
	return atomic_load_explicit(field, memory_order_acquire);
}

/* A needless store would take the cache line from the driver. */
static void write_notify_field(_Atomic uint16_t *field, uint16_t value)
{
	if (atomic_load_explicit(field, memory_order_relaxed) != value)
		atomic_store_explicit(field, value, memory_order_relaxed);
}

/* NULL unless it is all there, and aligned as sections 2.7 and 2.8.10.1 ask. */
static void *find_part(const struct vhost_queue *vq, uint64_t address, size_t bytes,
		       size_t alignment)
{
	void *part = shared_memory_at_user(vq->memory, address, bytes);

	return (uintptr_t)part % alignment == 0 ? part : NULL;
}

/* Split rings. */

/* A front end that has lost its back end may pass an old base, but the used index is exact. */
static bool start_split(struct vhost_queue *vq, const struct vhost_vring_addr *at)
{
	struct vring *split = &vq->split;
	size_t event_bytes = vq->has_event_index ? sizeof(uint16_t) : 0;

	split->num = vq->size;
	split->desc = find_part(vq, at->desc_user_addr, vq->size * sizeof(split->desc[0]),
				VRING_DESC_ALIGN_SIZE);
	split->avail = find_part(vq, at->avail_user_addr,
				 sizeof(*split->avail) + vq->size * sizeof(split->avail->ring[0]) +
					 event_bytes,
				 VRING_AVAIL_ALIGN_SIZE);
	split->used = find_part(vq, at->used_user_addr,
				sizeof(*split->used) + vq->size * sizeof(split->used->ring[0]) +
					event_bytes,
				VRING_USED_ALIGN_SIZE);
	if (!split->desc || !split->avail || !split->used)
		return false;
	vq->position = split->used->idx;
	return true;
}

/* Returns whether the driver wants an interrupt, as complete_packed does. */
static bool complete_split(struct vhost_queue *vq, const struct vhost_queue_buffer *buffers,
			   unsigned count)
{
	struct vring *split = &vq->split;
	uint16_t before = vq->position, mask = vq->size - 1;

	for (unsigned i = 0; i < count; i++)
		split->used->ring[(before + i) & mask] =
			(struct vring_used_elem){buffers[i].id, buffers[i].bytes};
	vq->position += count;
	atomic_store_explicit(VHOST_QUEUE_SHARED(split->used->idx), vq->position,
			      memory_order_release);
	if (vq->call_fd < 0)
		return false;
	if (vq->has_event_index)
		return vring_need_event(
			read_notify_field(VHOST_QUEUE_SHARED(vring_used_event(split))),
			vq->position, before);
	return !(read_notify_field(VHOST_QUEUE_SHARED(split->avail->flags)) &
		 VRING_AVAIL_F_NO_INTERRUPT);
}

/*
 * Packed rings. They have no used index, and a front end that has lost its back end cannot tell
 * where that stopped. So we keep the position in our event offset, which means nothing to a driver
 * while we never ask for a kick at one descriptor, and mark every entry of a chain as used.
 */

static uint16_t position_of(const struct vhost_queue *vq, uint16_t offset_and_wrap)
{
	return offset_and_wrap & WRAP_BIT ? offset_and_wrap - WRAP_BIT : offset_and_wrap + vq->size;
}

static void mark_used(const struct vhost_queue *vq, uint16_t position, memory_order order)
{
	uint16_t flags = (packed_wrap(vq, position) ? VHOST_QUEUE_AVAIL | VHOST_QUEUE_USED : 0) |
			 (vq->is_written ? VRING_DESC_F_WRITE : 0);

	atomic_store_explicit(VHOST_QUEUE_SHARED(packed_at(vq, position)->flags), flags, order);
}

/* It stays so when the driver offers the entry again in the next lap. */
static bool is_used(const struct vhost_queue *vq, uint16_t position)
{
	bool bit =
		atomic_load(VHOST_QUEUE_SHARED(packed_at(vq, position)->flags)) & VHOST_QUEUE_USED;

	return bit == packed_wrap(vq, position);
}

/* From 1 to the ring's size. */
static uint16_t position_before(const struct vhost_queue *vq, unsigned entries)
{
	return packed_advance(vq, vq->position, 2 * vq->size - entries);
}

static bool is_at_position(const struct vhost_queue *vq)
{
	for (unsigned back = 1; back <= vq->size; back++)
		if (!is_used(vq, position_before(vq, back)))
			return false;
	return true;
}

/* The last daemon may have been killed between storing the position and marking its burst. */
static void recover_position(struct vhost_queue *vq)
{
	vq->position = vq->packed.device->off_wrap % (2 * vq->size);
	for (unsigned back = 1; back <= vq->size; back++)
		if (!is_used(vq, position_before(vq, back)))
			mark_used(vq, position_before(vq, back), memory_order_release);
}

static bool start_packed(struct vhost_queue *vq, const struct vhost_vring_addr *at, uint16_t base)
{
	vq->packed.desc = find_part(vq, at->desc_user_addr, vq->size * sizeof(vq->packed.desc[0]),
				    VRING_DESC_ALIGN_SIZE);
	vq->packed.driver =
		find_part(vq, at->avail_user_addr, sizeof(*vq->packed.driver), EVENT_ALIGN_SIZE);
	vq->packed.device =
		find_part(vq, at->used_user_addr, sizeof(*vq->packed.device), EVENT_ALIGN_SIZE);
	if (!vq->packed.desc || !vq->packed.driver || !vq->packed.device)
		return false;
	vq->position = position_of(vq, base) % (2 * vq->size);
	if (!is_at_position(vq))
		recover_position(vq);
	vq->packed.device->off_wrap = vq->position;
	return true;
}

/* Whether the driver's event lies among the last `entries` (section 2.8.10). */
static bool passed_event(const struct vhost_queue *vq, unsigned entries)
{
	unsigned laps = 2U * vq->size;
	unsigned event =
		position_of(vq, atomic_load(VHOST_QUEUE_SHARED(vq->packed.driver->off_wrap)));

	return (vq->position + 2 * laps - 1 - event % laps) % laps < entries;
}

/* The first entry is marked last, so that the driver sees all the buffers of a frame at once. */
static bool complete_packed(struct vhost_queue *vq, const struct vhost_queue_buffer *buffers,
			    unsigned count)
{
	const struct vhost_queue before = *vq; /* which no store to the descriptors can change */
	unsigned entries = 0;
	uint16_t flags;

	for (unsigned i = 0; i < count; i++) {
		struct vring_packed_desc *desc =
			packed_at(&before, packed_advance(&before, before.position, entries));

		desc->id = buffers[i].id;
		desc->len = buffers[i].bytes;
		entries += buffers[i].entries;
	}
	vq->position = packed_advance(&before, before.position, entries);
	atomic_store_explicit(VHOST_QUEUE_SHARED(vq->packed.device->off_wrap), vq->position,
			      memory_order_release);
	atomic_signal_fence(memory_order_seq_cst); /* for recover_position */
	for (unsigned i = 1; i < entries; i++)
		mark_used(&before, packed_advance(&before, before.position, i),
			  memory_order_relaxed);
	mark_used(&before, before.position, memory_order_release);
	if (vq->call_fd < 0)
		return false;
	flags = read_notify_field(VHOST_QUEUE_SHARED(vq->packed.driver->flags));
	return flags == VRING_PACKED_EVENT_FLAG_DESC ? passed_event(vq, entries)
						     : flags != VRING_PACKED_EVENT_FLAG_DISABLE;
}

/* Both layouts. */

bool vhost_queue_setup(struct vhost_queue *vq, const struct vhost_vring_addr *addresses,
		       uint32_t base, struct error *err)
{
	if (vq->layout == VHOST_QUEUE_SPLIT && !rte_is_power_of_2(vq->size))
		return error_set(err, "a split ring has %u entries, which is no power of 2",
				 vq->size);
	if (vq->layout == VHOST_QUEUE_PACKED ? !start_packed(vq, addresses, base)
					     : !start_split(vq, addresses))
		return error_set(err,
				 "a ring is misaligned, or lies outside the memory that it shares");
	vhost_queue_want_kicks(vq, false);
	/* The last daemon may have been killed before it could signal its used buffers. */
	if (vq->call_fd >= 0)
		eventfd_write(vq->call_fd, 1);
	return true;
}

/* A packed ring's has the next available entry in its low half, and the next used in its high. */
uint32_t vhost_queue_base(const struct vhost_queue *vq)
{
	uint32_t next;

	if (vq->layout == VHOST_QUEUE_SPLIT)
		return vq->position;
	next = packed_wrap(vq, vq->position) ? vq->position | WRAP_BIT : vq->position - vq->size;
	return next << 16 | next;
}

void vhost_queue_want_kicks(struct vhost_queue *vq, bool wanted)
{
	if (vq->layout == VHOST_QUEUE_PACKED)
		write_notify_field(VHOST_QUEUE_SHARED(vq->packed.device->flags),
				   wanted ? VRING_PACKED_EVENT_FLAG_ENABLE
					  : VRING_PACKED_EVENT_FLAG_DISABLE);
	else if (!vq->has_event_index)
		write_notify_field(VHOST_QUEUE_SHARED(vq->split.used->flags),
				   wanted ? 0 : VRING_USED_F_NO_NOTIFY);
	else if (wanted) /* An event that has passed asks for nothing. */
		write_notify_field(VHOST_QUEUE_SHARED(vring_avail_event(&vq->split)), vq->position);
}

void vhost_queue_complete(struct vhost_queue *vq, const struct vhost_queue_buffer *buffers,
			  unsigned count)
{
	if (vq->layout == VHOST_QUEUE_PACKED ? complete_packed(vq, buffers, count)
					     : complete_split(vq, buffers, count))
		eventfd_write(vq->call_fd, 1);
}

/* Buffers of several descriptors: chains and indirect tables (virtio 1.2, 2.7.5 and 2.8.6). */

#define DESCRIPTOR_BYTES sizeof(struct vring_desc)

static bool fail(struct vhost_queue *vq, const char *fault)
{
	vq->fault = fault;
	return false;
}

/* Regions that follow each other in a guest need not do so here, so this may add several. */
static bool add_segments(struct vhost_queue *vq, uint64_t address, uint32_t bytes,
			 struct vhost_queue_buffer *buffer)
{
	do {
		uint64_t room;
		void *start = shared_memory_at(vq->memory, address, &room);
		uint32_t part = MIN(bytes, room);

		if (!start && bytes)
			return fail(vq, "a buffer lies outside the memory that it shares");
		if (buffer->segment_count == VHOST_QUEUE_SEGMENTS_MAX ||
		    __builtin_add_overflow(buffer->bytes, part, &buffer->bytes))
			return fail(vq, "a chain of descriptors is too long, or a loop");
		buffer->segments[buffer->segment_count++] = (struct iovec){start, part};
		address += part;
		bytes -= part;
	} while (bytes);
	return true;
}

/* The barrier keeps the compiler from reading a field again after it has been checked. */
static void copy_descriptor(void *desc, const void *shared)
{
	memcpy(desc, shared, DESCRIPTOR_BYTES);
	atomic_signal_fence(memory_order_seq_cst);
}

static bool read_indirect(struct vhost_queue *vq, uint64_t table, uint32_t table_bytes,
			  unsigned index, void *desc)
{
	uint64_t room;
	const void *entry = shared_memory_at(vq->memory, table + index * DESCRIPTOR_BYTES, &room);

	if (!entry || room < DESCRIPTOR_BYTES || index >= table_bytes / DESCRIPTOR_BYTES)
		return fail(vq, "an indirect descriptor lies outside its table or its memory");
	copy_descriptor(desc, entry);
	return true;
}

static bool add_split_table(struct vhost_queue *vq, const struct vring_desc *table,
			    struct vhost_queue_buffer *buffer)
{
	struct vring_desc desc = {.flags = VRING_DESC_F_NEXT};

	while (desc.flags & VRING_DESC_F_NEXT)
		if (!read_indirect(vq, table->addr, table->len, desc.next, &desc) ||
		    !add_segments(vq, desc.addr, desc.len, buffer))
			return false;
	return true;
}

static bool read_split(struct vhost_queue *vq, uint16_t first, struct vhost_queue_buffer *buffer)
{
	struct vring_desc desc = {.flags = VRING_DESC_F_NEXT, .next = first};

	buffer->entries = 1;
	while (desc.flags & VRING_DESC_F_NEXT) {
		if (desc.next >= vq->size)
			return fail(vq, "a descriptor lies outside its ring");
		copy_descriptor(&desc, &vq->split.desc[desc.next]);
		if (desc.flags & VRING_DESC_F_INDIRECT)
			return add_split_table(vq, &desc, buffer);
		if (!add_segments(vq, desc.addr, desc.len, buffer))
			return false;
	}
	return true;
}

static bool add_packed_table(struct vhost_queue *vq, const struct vring_packed_desc *table,
			     struct vhost_queue_buffer *buffer)
{
	struct vring_packed_desc desc;
	unsigned index = 0;

	do {
		if (!read_indirect(vq, table->addr, table->len, index, &desc) ||
		    !add_segments(vq, desc.addr, desc.len, buffer))
			return false;
	} while (++index < table->len / DESCRIPTOR_BYTES);
	return true;
}

static bool read_packed(struct vhost_queue *vq, uint16_t first, struct vhost_queue_buffer *buffer)
{
	struct vring_packed_desc desc = {.flags = VRING_DESC_F_NEXT};

	for (buffer->entries = 0; desc.flags & VRING_DESC_F_NEXT; buffer->entries++) {
		if (buffer->entries == vq->size)
			return fail(vq, "a chain of descriptors is longer than its ring");
		copy_descriptor(&desc, packed_at(vq, packed_advance(vq, first, buffer->entries)));
		if (desc.flags & VRING_DESC_F_INDIRECT
			    ? !add_packed_table(vq, &desc, buffer)
			    : !add_segments(vq, desc.addr, desc.len, buffer))
			return false;
	}
	buffer->id = desc.id;
	return true;
}

bool vhost_queue_read_chain(struct vhost_queue *vq, uint16_t first,
			    struct vhost_queue_buffer *buffer)
{
	buffer->bytes = buffer->segment_count = 0;
	return vq->layout == VHOST_QUEUE_PACKED ? read_packed(vq, first, buffer)
						: read_split(vq, first, buffer);
}
