#include "reduce/remote/window.h"

/* The one that is found moves to the front, since the next packet is most likely for it too. */
static struct remote_window *find(struct remote *remote, uint32_t id)
{
	struct remote_window *window = LIST_FIRST(&remote->windows);

	while (window && window->id != id)
		window = LIST_NEXT(window, listed);
	if (window && window != LIST_FIRST(&remote->windows)) {
		LIST_REMOVE(window, listed);
		LIST_INSERT_HEAD(&remote->windows, window, listed);
	}
	return window;
}

enum remote_status window_check(struct remote *remote, struct window_range range,
				struct remote_window **found)
{
	struct remote_window *window = find(remote, range.window);

	if (remote->refuses_operations)
		return REMOTE_CLOSED;
	if (!window)
		return REMOTE_NO_WINDOW;
	if (range.offset > window->bytes || range.bytes > window->bytes - range.offset)
		return REMOTE_OUTSIDE_WINDOW;
	if ((range.offset | range.bytes) & (range.element_bytes - 1))
		return REMOTE_UNALIGNED;
	*found = window;
	return REMOTE_OK;
}

enum remote_status window_check_element(struct remote *remote, uint32_t window, uint64_t offset,
					size_t element_bytes, void **element)
{
	struct remote_window *found;
	enum remote_status status = window_check(
		remote, (struct window_range){window, offset, element_bytes, element_bytes},
		&found);

	if (status != REMOTE_OK)
		return status;
	if (!found->base)
		return REMOTE_BAD_OPERATOR;
	*element = found->base + offset;
	return REMOTE_OK;
}

void window_write(struct remote *remote, struct remote_window *window, uint64_t offset,
		  const void *from, size_t bytes)
{
	if (bytes)
		window->write(window, offset, from, bytes);
	remote->windows_changed = true;
}

static bool compares(uint64_t signal, enum remote_comparison comparison, uint64_t value)
{
	switch (comparison) {
	case REMOTE_EQ:
		return signal == value;
	case REMOTE_NE:
		return signal != value;
	case REMOTE_LT:
		return signal < value;
	case REMOTE_LE:
		return signal <= value;
	case REMOTE_GT:
		return signal > value;
	default:
		return signal >= value;
	}
}

static void finish_if_signalled(struct remote *remote, struct remote_call *wait)
{
	void *element;

	wait->status = window_check_element(remote, wait->window, wait->offset, sizeof(uint64_t),
					    &element);
	if (wait->status == REMOTE_OK) {
		uint64_t signal = __atomic_load_n((uint64_t *)element, __ATOMIC_ACQUIRE);

		if (!compares(signal, wait->comparison, wait->value))
			return;
		wait->value = signal;
	}
	remote_finish(remote, wait);
}

void window_start_wait(struct remote *remote, struct remote_call *wait)
{
	wait->rank = remote->rank;
	remote_enqueue(&remote->waits, wait);
	finish_if_signalled(remote, wait);
}

void window_finish_waits(struct remote *remote)
{
	if (!remote->windows_changed)
		return;
	remote->windows_changed = false;
	for (struct remote_call *wait = TAILQ_FIRST(&remote->waits), *next; wait; wait = next) {
		next = TAILQ_NEXT(wait, state.queued);
		finish_if_signalled(remote, wait);
	}
}
