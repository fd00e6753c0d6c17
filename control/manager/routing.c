#include "control/manager/routing.h"

#include <assert.h>

#include "control/routes/routes.h"
#include "control/topology/link.h"

/*
 * After this, a change goes ahead without the nodes that have not answered, and is then repeated.
 */
#define UPDATE_TIMEOUT_NS (500 * NS_PER_MS)

static void update_link(struct routing *routing, uint32_t link)
{
	const uint32_t *ends = routing->topology->links[link].ends;

	routing->usable[link] = !routing->down_ends[link] &&
				!routing_is_unreachable(routing, ends[0]) &&
				!routing_is_unreachable(routing, ends[1]);
}

bool routing_init(struct routing *routing, const struct topology *topology,
		  const struct manager_io *io)
{
	size_t links = topology->link_count + 1;

	*routing = (struct routing){
		.topology = topology,
		.io = *io,
		.down_ends = calloc(links, sizeof(*routing->down_ends)),
		.usable = calloc(links, sizeof(*routing->usable)),
		.pending = calloc(topology->node_count, sizeof(*routing->pending)),
		.outdated = true,
		.retry_ns = TIME_NEVER,
	};
	if (!graph_open(&routing->graph, topology, NULL) || !routing->down_ends ||
	    !routing->usable || !routing->pending || !link_health_init(&routing->health, topology))
		return false;
	for (uint32_t i = 0; topology->here && i < topology->daemon_count; i++)
		routing->unreachable |= (uint64_t)(&topology->daemons[i] != topology->here) << i;
	for (uint32_t i = 0; i < topology->link_count; i++) {
		routing->down_ends[i] = topology->links[i].params.down ? 3 : 0;
		update_link(routing, i);
	}
	return true;
}

void routing_free(struct routing *routing)
{
	graph_close(&routing->graph);
	link_health_free(&routing->health);
	free(routing->down_ends);
	free(routing->usable);
	free(routing->pending);
}

static uint32_t link_count(const struct routing *routing, uint32_t node)
{
	return graph_degree(&routing->graph, node);
}

static bool is_host(const struct routing *routing, uint32_t node)
{
	return routing->topology->nodes[node].kind == NODE_HOST;
}

static bool needs_routes(const struct routing *routing, uint32_t node)
{
	return link_count(routing, node) > is_host(routing, node) &&
	       !routing_is_unreachable(routing, node);
}

static void log_link(const struct routing *routing, uint32_t link)
{
	const struct topology_link *wire = &routing->topology->links[link];
	struct link_text name = topology_link_name(routing->topology, link);

	manager_log(&routing->io, LOG_KIND_LINK, name.text, "link %s is %s", name.text,
		    !routing->down_ends[link] ? "up"
		    : wire->params.down       ? "down: it was set down"
		    : wire->tunnel            ? "down: it has no carrier, or answers no probe"
					      : "down: it answers no probe");
}

static void note_link(struct routing *routing, const struct node_event *event)
{
	uint32_t link = graph_arcs(&routing->graph, event->node)[event->link.port].link;
	uint8_t end = routing->topology->links[link].ends[0] == event->node ? 1 : 2;

	if (event->kind == EVENT_LINK) {
		bool was_down = routing->down_ends[link];

		routing->down_ends[link] =
			(routing->down_ends[link] & ~end) | (event->link.works ? 0 : end);
		update_link(routing, link);
		if (was_down != (routing->down_ends[link] != 0))
			log_link(routing, link);
	}
	routing->outdated |=
		link_health_report(&routing->health, link, end - 1, &event->link.quality,
				   routing->usable, &routing->io);
}

static void clear_pending(struct routing *routing, uint32_t node)
{
	routing->pending_count -= routing->pending[node];
	routing->pending[node] = false;
}

void routing_set_unreachable(struct routing *routing, uint32_t daemon, bool unreachable)
{
	static_assert(TOPOLOGY_DAEMONS_MAX <= 64, "a bit for each");
	routing->unreachable =
		(routing->unreachable & ~(UINT64_C(1) << daemon)) | (uint64_t)unreachable << daemon;
	routing->outdated = true;
	for (uint32_t link = 0; link < routing->topology->link_count; link++)
		update_link(routing, link);
	for (uint32_t node = 0; node < routing->topology->node_count; node++)
		if (routing_is_unreachable(routing, node))
			clear_pending(routing, node);
}

void routing_report(struct routing *routing, const struct node_event *event)
{
	if (event->kind != EVENT_FIB_LOADED) {
		routing->outdated |= event->kind != EVENT_LINK_MEASURED;
		if (event->link.port < link_count(routing, event->node))
			note_link(routing, event);
	} else if (event->generation == routing->generation) {
		clear_pending(routing, event->node);
	}
}

static void send_command(struct routing *routing, enum node_command_kind kind, uint32_t node,
			 const struct fib *fib)
{
	struct node_command *command = node_command_create(kind, node, fib ? fib_bytes(fib) : 0);

	if (!command)
		return;
	command->generation = routing->generation;
	if (fib)
		memcpy(node_command_body(command), fib, command->body_bytes);
	routing->io.send(routing->io.context, command);
}

static void prepare(struct routing *routing, uint64_t now_ns)
{
	struct error ignored;
	struct fib **fibs;

	for (uint32_t link = 0; link < routing->topology->link_count; link++)
		update_link(routing, link);
	link_health_avoid_small_mtus(&routing->health, routing->usable);
	fibs = routes_plan(routing->topology, routing->usable, routing->health.shares, &ignored);
	routing->retry_ns = now_ns + UPDATE_TIMEOUT_NS;
	if (!fibs)
		return;
	routing->outdated = false;
	routing->generation = routing->generation % UINT16_MAX + 1;
	routing->pending_count = 0;
	for (uint32_t node = 0; node < routing->topology->node_count; node++) {
		routing->pending[node] = needs_routes(routing, node);
		routing->pending_count += routing->pending[node];
		if (routing->pending[node])
			send_command(routing, COMMAND_LOAD_FIB, node, fibs[node]);
		free(fibs[node]);
	}
	free(fibs);
}

static void commit(struct routing *routing)
{
	routing->retry_ns = TIME_NEVER;
	routing->outdated |= routing->pending_count > 0;
	for (uint32_t node = 0; node < routing->topology->node_count; node++)
		if (needs_routes(routing, node))
			send_command(routing, COMMAND_USE_FIB, node, NULL);
}

bool routing_step(struct routing *routing, uint64_t now_ns)
{
	bool is_due = routing->retry_ns != TIME_NEVER &&
		      (!routing->pending_count || now_ns >= routing->retry_ns);

	if (is_due)
		commit(routing);

	bool settled = is_due && !routing->outdated;

	if (routing->outdated && routing->retry_ns == TIME_NEVER)
		prepare(routing, now_ns);
	return settled;
}

uint32_t routing_switch_of(const struct routing *routing, uint32_t node, uint32_t preferred)
{
	const struct arc *arcs = graph_arcs(&routing->graph, node);
	uint32_t found = preferred;
	double best = 0;

	if (!is_host(routing, node))
		return node;
	for (uint32_t i = 0; i < link_count(routing, node); i++) {
		double share = routing->health.shares[arcs[i].link];

		if (routing->usable[arcs[i].link] &&
		    (share > best || (share == best && found != preferred))) {
			found = arcs[i].peer;
			best = share;
		}
	}
	return found;
}

uint32_t routing_resolver_of(const struct routing *routing, uint32_t node)
{
	if (!is_host(routing, node) || link_count(routing, node) != 1)
		return node;
	return graph_arcs(&routing->graph, node)->peer;
}
