#include "switch/fabric/prefetch.h"

#include "dataplane/prefetch.h"

#define GROUP_EVENTS 16

static const struct link_end *end_of(const struct port *port)
{
	return CONTAINER_OF(port, struct link_end, backend.port);
}

/* But for its names, its traffic classes, its loop detection and its rules. */
static void fetch_backend(const struct port *port)
{
	const struct port_backend *backend = CONTAINER_OF(port, struct port_backend, port);

	prefetch_port_status(port);
	PREFETCH_MEMBERS(port, node, queues[CLASS_TC0]);
	prefetch_bytes(&backend->event, offsetof(struct link_end, cable.sender) -
						offsetof(struct link_end, backend.event));
}

/* What it takes to send, and to see whether a frame arrives. */
static void fetch_sender(const struct link_end *end, uint64_t time_ns)
{
	const struct port *port = &end->backend.port;

	prefetch_bytes(&end->link->params, sizeof(end->link->params));
	rte_prefetch0(&end->backend.owner->event_queue);
	rte_prefetch0(&end->backend.owner->paused);
	if (end->cable.first)
		prefetch_frame(end->cable.first);
	if (!port_has_frames(port) || end->cable.free_ns > time_ns)
		return;
	for (unsigned classes = port->busy_classes; classes; classes &= classes - 1)
		prefetch_frame(port->queues[__builtin_ctz(classes)].head);
	if (end->cable.first)
		rte_prefetch0(queue_entry(end->cable.last));
	prefetch_node(port->node);
	prefetch_bytes(port->budgets, CLASS_TC0 * sizeof(*port->budgets));
}

/* False if no frame arrives by then. */
static bool fetch_receiver(const struct link_end *end, uint64_t time_ns, struct arrival *arrival)
{
	const struct port_backend *far = &end->far->backend;

	if (!end->cable.first || queue_entry(end->cable.first)->arrival.time_ns > time_ns)
		return false;
	if (queue_entry(end->cable.first)->next)
		rte_prefetch0(queue_entry(queue_entry(end->cable.first)->next));
	prefetch_port_status(&far->port);
	PREFETCH_MEMBERS(&far->port, node, queue_buffers);
	rte_prefetch0(&far->owner);
	*arrival = (struct arrival){.in = &far->port, .frame = end->cable.first};
	return true;
}

/* What it takes to queue a frame there, and to send it if the port is idle. */
static void fetch_queues(const struct port *port)
{
	for (unsigned classes = port->busy_classes; classes; classes &= classes - 1)
		rte_prefetch0(queue_entry(port->queues[__builtin_ctz(classes)].tail));
	if (!port->is_link)
		return;
	rte_prefetch0(&end_of(port)->link->params);
	if (end_of(port)->cable.first) {
		rte_prefetch0(queue_entry(end_of(port)->cable.first));
		rte_prefetch0(queue_entry(end_of(port)->cable.last));
	}
}

static void fetch_forwarding(struct arrival *arrivals, unsigned count)
{
	prefetch_arrivals(arrivals, count);
	for (unsigned i = 0; i < count; i++) {
		const struct fabric_node *owner = end_of(arrivals[i].in)->backend.owner;

		prefetch_bytes(&owner->event, sizeof(*owner) - offsetof(struct fabric_node, event));
		if (arrivals[i].out)
			fetch_backend(arrivals[i].out);
	}
	for (unsigned i = 0; i < count; i++)
		if (arrivals[i].out)
			fetch_queues(arrivals[i].out);
}

/* NULL if it is another kind of timer. */
static const struct link_end *end_of_timer(const struct prefetcher *prefetcher,
					   const struct heap_node *timer)
{
	if ((uintptr_t)timer - (uintptr_t)prefetcher->links >=
	    prefetcher->link_count * sizeof(struct link))
		return NULL;
	return CONTAINER_OF(timer, struct link_end, backend.event.timer);
}

static void fetch_group(struct prefetcher *prefetcher)
{
	struct heap_node *timers[GROUP_EVENTS];
	const struct link_end *ends[GROUP_EVENTS];
	struct arrival arrivals[GROUP_EVENTS];
	unsigned count = 0, arrival_count = 0;

	prefetcher->events_left = timer_wheel_peek(prefetcher->event_queue, timers, GROUP_EVENTS);
	for (unsigned i = 0; i < prefetcher->events_left; i++)
		count += (ends[count] = end_of_timer(prefetcher, timers[i])) != NULL;
	prefetcher->ahead = count ? ends[count - 1] : NULL;
	for (unsigned i = 0; i < count; i++)
		fetch_sender(ends[i], ends[i]->backend.event.timer.time_ns);
	for (unsigned i = 0; i < count; i++)
		arrival_count += fetch_receiver(ends[i], ends[i]->backend.event.timer.time_ns,
						&arrivals[arrival_count]);
	fetch_forwarding(arrivals, arrival_count);
}

/* The queue is a list, so the next group is found one event at a time, while this one runs. */
void prefetch_next_events(struct prefetcher *prefetcher)
{
	if (!prefetcher->events_left)
		fetch_group(prefetcher);
	prefetcher->events_left -= prefetcher->events_left > 0;
	if (prefetcher->ahead)
		prefetcher->ahead = end_of_timer(
			prefetcher, timer_wheel_next(prefetcher->event_queue,
						     &prefetcher->ahead->backend.event.timer));
	if (prefetcher->ahead)
		fetch_backend(&prefetcher->ahead->backend.port);
}
