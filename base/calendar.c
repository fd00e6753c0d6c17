#include "base/calendar.h"

#include <stddef.h>

#include "base/macros.h"

#define IN_WHEEL UINT64_MAX /* as a node's order, which its place in a list makes needless */

static uint64_t bit(unsigned index)
{
	return UINT64_C(1) << index % 64;
}

/* The first time from `time_ns` on, around the wheel, whose list has a node. One has. */
static uint64_t next_used_ns(const struct calendar *calendar, uint64_t time_ns)
{
	unsigned from = time_ns % CALENDAR_SPAN_NS, word = from / 64;
	uint64_t bits = calendar->used[word] & -bit(from);

	if (!bits) {
		uint64_t later = calendar->used_words & -bit(word) << 1;

		word = __builtin_ctzll(later ? later : calendar->used_words);
		bits = calendar->used[word];
	}
	return time_ns + (word * 64 + __builtin_ctzll(bits) - from) % CALENDAR_SPAN_NS;
}

static void enter(struct calendar *calendar, struct heap_node *node, uint64_t time_ns)
{
	unsigned index = time_ns % CALENDAR_SPAN_NS;
	struct calendar_list *list = &calendar->lists[index];

	if (!list->first) {
		if (!calendar->used_words || time_ns < calendar->first_ns)
			calendar->first_ns = time_ns;
		calendar->used[index / 64] |= bit(index);
		calendar->used_words |= bit(index / 64);
		list->end = &list->first;
	}
	*node = (struct heap_node){.back = list->end, .time_ns = time_ns, .order = IN_WHEEL};
	*list->end = node;
	list->end = &node->sibling;
}

static void leave(struct calendar *calendar, struct heap_node *node)
{
	unsigned index = node->time_ns % CALENDAR_SPAN_NS;
	struct calendar_list *list = &calendar->lists[index];

	*node->back = node->sibling;
	*(node->sibling ? &node->sibling->back : &list->end) = node->back;
	node->back = NULL;
	if (list->first)
		return;
	if (!(calendar->used[index / 64] &= ~bit(index)))
		calendar->used_words &= ~bit(index / 64);
	if (calendar->used_words && node->time_ns == calendar->first_ns)
		calendar->first_ns = next_used_ns(calendar, node->time_ns);
}

void calendar_set(struct calendar *calendar, struct heap_node *node, uint64_t time_ns)
{
	if (node->back) {
		if (node->time_ns == time_ns)
			return;
		if (node->order == IN_WHEEL)
			leave(calendar, node);
		else
			heap_set(&calendar->others, node, TIME_NEVER);
	}
	if (time_ns == TIME_NEVER)
		return;
	if (time_ns >= calendar->start_ns && time_ns - calendar->start_ns < CALENDAR_SPAN_NS)
		enter(calendar, node, time_ns);
	else
		heap_set(&calendar->others, node, time_ns);
}

/* Of two with one time, the heap's came first: the wheel's span had not reached that time yet. */
struct heap_node *calendar_pop(struct calendar *calendar, uint64_t now_ns)
{
	uint64_t due_ns = calendar_deadline(calendar);
	struct heap_node *first;

	calendar->start_ns = MAX(calendar->start_ns, MIN(due_ns, now_ns));
	if (due_ns > now_ns)
		return NULL;
	if (due_ns == heap_deadline(&calendar->others))
		return heap_pop(&calendar->others, now_ns);
	first = calendar->lists[due_ns % CALENDAR_SPAN_NS].first;
	leave(calendar, first);
	return first;
}

unsigned calendar_peek(const struct calendar *calendar, struct heap_node **nodes, unsigned max)
{
	unsigned count = 0;

	for (uint64_t time_ns = calendar->first_ns;
	     calendar->used_words && time_ns - calendar->first_ns < CALENDAR_SPAN_NS;
	     time_ns = next_used_ns(calendar, time_ns + 1))
		for (struct heap_node *node = calendar->lists[time_ns % CALENDAR_SPAN_NS].first;
		     node; node = node->sibling) {
			nodes[count++] = node;
			if (count == max)
				return count;
		}
	return count;
}
