/*
 * A heap by time for many nodes of which most are due within microseconds. Those go into a wheel
 * with a list for each nanosecond, so that setting and popping one take constant time. The others
 * wait in a plain heap. Nodes leave in exactly the order in which they would leave a heap.
 * It never allocates, and a zeroed one is empty. One thread at a time.
 */
#pragma once

#include "base/heap.h"

#define CALENDAR_WORDS 64
#define CALENDAR_SPAN_NS (CALENDAR_WORDS * 64)

struct calendar {
	struct heap others;
	uint64_t start_ns; /* of the wheel's span; it never goes back */
	uint64_t first_ns; /* of the wheel's earliest node, if it has any */
	/* A bit for each list that is not empty, and one for each word of those that is not 0. */
	uint64_t used_words, used[CALENDAR_WORDS];
	struct calendar_list {
		struct heap_node *first, **end;
	} lists[CALENDAR_SPAN_NS];
};

/* As heap_set and heap_pop. */
void calendar_set(struct calendar *calendar, struct heap_node *node, uint64_t time_ns);
struct heap_node *calendar_pop(struct calendar *calendar, uint64_t now_ns);

static inline uint64_t calendar_deadline(const struct calendar *calendar)
{
	uint64_t others_ns = heap_deadline(&calendar->others);

	return calendar->used_words && calendar->first_ns < others_ns ? calendar->first_ns
								      : others_ns;
}

/*
 * For prefetching: lists up to `max` of the wheel's earliest nodes and returns how many. It does
 * not read the last of them.
 */
unsigned calendar_peek(const struct calendar *calendar, struct heap_node **nodes, unsigned max);
