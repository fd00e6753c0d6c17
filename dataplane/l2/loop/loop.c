#include "dataplane/l2/loop/loop.h"

#include "dataplane/l2/loop/block.h"
#include "dataplane/l2/loop/probe.h"
#include "dataplane/shard/handoff.h"
#include "dataplane/shard/shard.h"

#define SECOND_NOTICE_NS (10 * NS_PER_MS)

bool loops_init(struct loops *loops, uint32_t addresses_max)
{
	loops->search_ns = loops->tick_ns = TIME_NEVER;
	return moves_init(&loops->moves, addresses_max);
}

void loops_free(struct loops *loops)
{
	moves_free(&loops->moves);
}

void loop_note_move(struct node *node, uint64_t key, uint32_t from, uint64_t now_ns)
{
	struct loops *loops = node->loops;

	moves_note(&loops->moves, key, from, now_ns);
	loops->last_moved = key;
	loops->has_moved = true;
	if (node->is_owner)
		loop_search(node, fdb_key_vlan(key), now_ns);
}

void loop_note_flood(struct port *in, const struct rte_mbuf *frame, uint64_t key, uint64_t now_ns)
{
	if (moves_count_repeat(&in->node->loops->moves, frame, key, port_slot(in), now_ns))
		loop_block(in, (struct loop_end){0}, fdb_key_vlan(key), now_ns);
}

void loop_probe_port(struct port *port, uint16_t vlan, uint64_t now_ns)
{
	struct loops *loops = port->node->loops;

	if (!port->node->is_owner) {
		handoff_port_update(port, HANDOFF_LOOP_PROBE, vlan);
	} else if (take_token(&port->loop.flood_probes_ns, LOOP_PROBE_EVERY_NS, 1, now_ns)) {
		loop_send_probe(port, vlan, now_ns);
		/* A one-way loop may start at another node, where no address has moved. */
		if (loops->has_moved)
			loop_send_search(port, vlan, now_ns);
		loops->has_moved = false;
	}
}

static void log_blocked(const struct port *port, struct error *line, uint64_t now_ns)
{
	const struct node *node = port->node;
	const struct loops *loops = node->loops;
	const struct loop_end peer = port->loop.peer;
	const struct port *near =
		peer.node == node->config.index ? node_port(node, peer.port) : NULL;
	char with[NAME_SIZE + 32] = "", sign[64] = "";

	if (near && near != port)
		snprintf(with, sizeof(with), " with port \"%s\"", near->status.name);
	else if (!near && peer.port)
		snprintf(with, sizeof(with), " with a port of %s",
			 node->config.node_table->names[peer.node]);
	if (moves_have(&loops->moves, loops->last_moved, now_ns))
		snprintf(sign, sizeof(sign), ", and %s was flapping",
			 mac_text(fdb_key_mac(loops->last_moved)).text);
	error_format(line,
		     "warning: %s: port \"%s\" is in a loop%s%s; the port is blocked until you "
		     "remove the loop",
		     node->config.node_table->names[node->config.index], port->status.name, with,
		     sign);
}

static void log_change(const struct port *port, uint64_t now_ns)
{
	const struct node_config *config = &port->node->config;
	struct node_event event = {
		.kind = EVENT_LOG, .log_kind = LOG_KIND_LOOP, .node = config->index};

	if (port->status.looped)
		log_blocked(port, &event.line, now_ns);
	else
		error_format(&event.line, "%s: port \"%s\" is no longer blocked",
			     config->node_table->names[config->index], port->status.name);
	config->send_event(config->context, &event);
}

/* Returns when the blocked port next needs it. */
static uint64_t tick(struct port *port, uint64_t now_ns)
{
	struct port_loop *loop = &port->loop;
	struct node *node = port->node;

	port->status.looped = now_ns < loop->until_ns;
	if (node->is_owner && (!port->status.looped || !loop->ticks)) {
		node->status.loops_blocked += port->status.looped;
		log_change(port, now_ns);
	}
	if (!port->status.looped)
		return TIME_NEVER;
	if (loop_is_new(loop)) {
		moves_forget(&node->loops->moves, node->fdb, now_ns);

		bool had_addresses = fdb_flush_place(node->fdb, port_slot(port), false);

		if (node->is_owner)
			loop_send_notice(port, had_addresses, now_ns);
	}
	if (node->is_owner)
		loop_send_probe(port, loop->vlan, now_ns);
	loop->ticks++;
	return MIN(loop->until_ns,
		   now_ns + (loop->ticks == 1 ? SECOND_NOTICE_NS : LOOP_PROBE_EVERY_NS));
}

void loops_expire(struct node *node, uint64_t now_ns)
{
	struct loops *loops = node->loops;
	struct port *port;

	if (loops->search_ns <= now_ns) {
		loops->search_ns = TIME_NEVER;
		loops->next_search_ns = now_ns + LOOP_PROBE_EVERY_NS;
		TAILQ_FOREACH(port, &node->ports, siblings)
			if (!port->status.looped)
				loop_send_probe(port, loops->search_vlan, now_ns);
	}
	if (loops->tick_ns <= now_ns) {
		loops->tick_ns = TIME_NEVER;
		TAILQ_FOREACH(port, &node->ports, siblings) {
			uint64_t due_ns = port->status.looped ? tick(port, now_ns) : TIME_NEVER;

			loops->tick_ns = MIN(loops->tick_ns, due_ns);
		}
	}
}
