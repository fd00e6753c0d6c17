#include "switch/fabric/access_port.h"

#include <stdio.h>

#include "control/topology/rtt.h"
#include "dataplane/admin.h"
#include "dataplane/drop/drop.h"
#include "dataplane/egress/dequeue.h"
#include "dataplane/egress/queue.h"
#include "dataplane/shard/handoff.h"
#include "switch/fabric/policy.h"
#include "switch/fabric/tunnel.h"

struct access_port {
	struct port_backend backend;

	void (*resume)(void *device);
	struct tunnel *tunnel; /* or NULL */
	bool is_paused;
	bool uses_cables; /* either is not ideal, or still has frames */
	struct device_offloads offloads;
	LIST_ENTRY(access_port) paused;
	struct tx_backlog backlog;

	struct link_params params;
	struct device_path path;
	struct cable tx;
	struct rx_cable rx;
};

static struct access_port *access_of(const struct port *port)
{
	return CONTAINER_OF(port, struct access_port, backend.port);
}

static void wake(struct port *port, uint64_t now_ns)
{
	struct access_port *access = access_of(port);

	if (!access->backlog.count)
		backend_schedule(&access->backend, now_ns);
}

/*
 * A frame is gone once the device has it, so all are uncharged and counted as sent beforehand, with
 * a `sign` of 1. For those that the device leaves, -1 undoes that.
 */
static void count_backlog(struct access_port *access, int sign)
{
	struct port *port = &access->backend.port;

	for (unsigned i = 0; i < access->backlog.count; i++) {
		struct rte_mbuf *frame = access->backlog.frames[i];

		port->budgets[queue_entry(frame)->class].used -= sign * queue_entry(frame)->buffers;
		port->status.tx_frames += sign;
		port->status.tx_bytes += sign * (int64_t)frame->pkt_len;
	}
}

static void drop_unsent(struct access_port *access)
{
	while (access->backlog.count)
		port_drop_charged(&access->backend.port,
				  access->backlog.frames[--access->backlog.count], DROP_PORT_DOWN);
	cable_drop_in_flight(&access->tx, DROP_PORT_DOWN);
}

static void drop_queued(struct access_port *access, uint64_t now_ns)
{
	access->backend.port.node->now_ns = now_ns;
	drop_unsent(access);
	port_drop_queued(&access->backend.port, DROP_PORT_DOWN);
}

/* Captures show what reaches the device, and when. */
static __rte_noinline void fill_from_cable(struct access_port *access, uint64_t now_ns)
{
	struct port *port = &access->backend.port;
	struct tx_backlog *backlog = &access->backlog;

	for (unsigned sent = 0; sent < FRAME_BURST && cable_may_send(&access->tx, port, now_ns);
	     sent++) {
		struct rte_mbuf *frame = port_dequeue_uncaptured(port, now_ns);

		port_uncharge(port, queue_entry(frame));
		cable_send(&access->tx, frame, now_ns);
	}
	backlog->count = cable_take_burst(&access->tx, backlog->frames, now_ns);
	for (unsigned i = 0; i < backlog->count; i++) {
		queue_entry(backlog->frames[i])->buffers = 0; /* its class is no longer charged */
		capture_egress(port->node, port, backlog->frames[i]);
	}
	access->uses_cables = !access->tx.is_ideal || !cable_is_empty(&access->tx) ||
			      rx_cable_is_in_use(&access->rx);
}

static void fill_backlog(struct access_port *access, uint64_t now_ns)
{
	struct port *port = &access->backend.port;
	struct tx_backlog *backlog = &access->backlog;

	backlog->stuck_since_ns = now_ns;
	if (unlikely(access->uses_cables))
		fill_from_cable(access, now_ns);
	else if ((backlog->count = port_dequeue_all(port, backlog->frames)))
		return;
	else
		while (backlog->count < FRAME_BURST && port_has_frames(port))
			backlog->frames[backlog->count++] = port_dequeue(port, now_ns);
	count_backlog(access, 1);
}

static void serve(struct fabric_timer *event, uint64_t now_ns)
{
	struct access_port *access = CONTAINER_OF(event, struct access_port, backend.event);
	struct port *port = &access->backend.port;

	port->node->now_ns = now_ns;
	if (unlikely(!port->status.up))
		drop_unsent(access);
	if (access->backlog.count)
		count_backlog(access, 1);
	else
		fill_backlog(access, now_ns);
	tx_backlog_flush(&access->backlog, now_ns);
	if (access->backlog.count) {
		count_backlog(access, -1);
		backend_schedule(&access->backend, tx_backlog_retry_ns(&access->backlog, now_ns));
	} else if (unlikely(access->uses_cables)) {
		backend_schedule(&access->backend, cable_deadline_ns(&access->tx, port, now_ns));
	} else if (port_has_frames(port)) {
		backend_schedule(&access->backend, now_ns);
	}
}

struct access_port *access_port_create(const struct access_port_config *config, struct error *err)
{
	struct access_port *access = malloc(sizeof(*access));

	if (!access) {
		error_format(err, "port \"%s\": out of memory", config->name);
		return NULL;
	}
	*access = (struct access_port){
		.backend.port.status.up = !config->down,
		.backend.port.status.worker = config->worker,
		.backend.port.takes_checksums = config->offloads,
		.backend.port.takes_gso = config->offloads,
		.backend.port.wake = wake,
		.backend.event.run = serve,
		.backlog.transmit = config->transmit,
		.resume = config->resume,
		.offloads = {config->offloads, config->offloads},
		.backlog.device = config->device,
	};

	struct port *port = &access->backend.port;

	name_copy(port->status.name, config->name);
	name_copy(port->host, config->host ? config->host : config->name);
	snprintf(port->status.spec, sizeof(port->status.spec), "%s", config->spec);
	return access;
}

void access_port_destroy(struct access_port *access)
{
	free(access);
}

bool access_port_plug(struct access_port *access, struct fabric_node *owner, struct error *err)
{
	const struct node_config *config = &owner->node.config;
	struct port *port = &access->backend.port;
	struct rng seed =
		rng_seeded(config->seed, hash_add(hash_text(port->status.name), config->index));

	access->tx = (struct cable){.params = &access->params,
				    .sender = port,
				    .receiver = port,
				    .rng = {rng_next(&seed)}};
	rx_cable_init(&access->rx, &access->backend, &access->params,
		      (struct rng){rng_next(&seed)});
	access->rx.drained = access_ports_resume;
	return backend_attach(&access->backend, owner, err);
}

/* The pools have buffers for one cable each way, so a vhost port's connections divide them. */
static void set_cable(struct access_port *access, struct cable *cable, const struct policy *policy,
		      enum rule_direction direction)
{
	cable->rules.count = 0;
	policy_list_rules(policy, &access->backend.port, direction, &cable->rules);

	uint32_t buffers = cable_flight_buffers(cable, &access->params);

	access->path.flight_buffers = MAX(access->path.flight_buffers, buffers);
	cable_configure(cable, MAX(buffers / access->path.connections, 1));
}

static struct device_path count_connections(struct access_port *access)
{
	const struct port *own = &access->backend.port, *port;
	struct device_path path = {.params = &access->params};

	TAILQ_FOREACH(port, &own->node->ports, siblings)
		if (!port->is_link && strcmp(port->host, own->host) == 0 && !path.connections++)
			path.is_first_connection = port == own;
	return path;
}

static void set_policy(struct access_port *access, const struct policy *policy, uint64_t now_ns)
{
	const struct link_params params = policy_port_params(policy, &access->backend.port);

	if (params.rate_bps != access->params.rate_bps) {
		cable_end_frame(&access->tx, now_ns);
		cable_end_frame(&access->rx.cable, now_ns);
	}
	access->params = params;
	set_cable(access, &access->tx, policy, RULE_OUT);
	set_cable(access, &access->rx.cable, policy, RULE_IN);
	/* Only the owner may run a rule, so a port that was spread cannot finish its queues. */
	if (access->backend.port.is_proxy && access->tx.rules.count)
		drop_queued(access, now_ns);
	access->uses_cables |= !access->tx.is_ideal || !access->rx.cable.is_ideal;
	if (access->uses_cables)
		wake(&access->backend.port, now_ns);
}

void access_ports_set_policy(struct fabric_node *owner, const char *host,
			     const struct policy *policy, uint64_t now_ns)
{
	struct device_path last = {0};
	struct port *port;

	TAILQ_FOREACH(port, &owner->node.ports, siblings) {
		if (port->is_link || (host && strcmp(port->host, host) != 0))
			continue;

		struct access_port *access = access_of(port);

		access->path = host && last.connections
				       ? (struct device_path){&access->params,
							      .connections = last.connections}
				       : count_connections(access);
		last = access->path;
		set_policy(access, policy, now_ns);
	}
	policy_find_mirrors(policy, &owner->node);
}

void access_ports_set_path(struct fabric_node *owner, uint64_t pause_ns)
{
	const struct node *node = &owner->node;
	struct port *port;

	TAILQ_FOREACH(port, &node->ports, siblings) {
		if (port->is_link)
			continue;

		const struct access_port *access = access_of(port);
		uint64_t rtt_ns =
			node->rtt_ns + 4 * link_latency_ns(&access->params, node->config.mtu);

		port_set_path(port, access->params.rate_bps, rtt_ns, pause_ns,
			      access->offloads.segments && access->tx.is_ideal);
	}
}

bool access_port_may_spread(const struct access_port *access)
{
	if (access->tunnel || !access->tx.is_ideal || !access->rx.cable.is_ideal)
		return false;

	const struct node_qos *qos = &access->backend.port.node->qos;

	/* Traffic classes count as scheduled even when none is in use. */
	return !qos->is_active && !qos->lossless && !(qos->scheduled & ((1U << CLASS_TC0) - 1));
}

void access_port_set_device(struct access_port *access, enum access_role role,
			    struct device_offloads offloads, uint64_t now_ns)
{
	struct port *port = &access->backend.port;

	if (access->tunnel)
		return;
	if (role == ACCESS_HAS_NO_QUEUE || offloads.checksums < access->offloads.checksums ||
	    offloads.segments < access->offloads.segments)
		drop_queued(access, now_ns);
	access->offloads = offloads;
	port->is_proxy = role != ACCESS_TRANSMITS;
	port->takes_checksums = offloads.checksums;
	port->takes_gso = offloads.segments && access->tx.is_ideal;
	/* What waited for the device need not wait for its backoff. */
	if (access->backlog.count)
		backend_schedule(&access->backend, now_ns);
}

struct device_path access_port_path(const struct port *port)
{
	return access_of(port)->path;
}

struct port *access_port_port(struct access_port *access)
{
	return access->tunnel ? NULL : &access->backend.port;
}

bool access_port_plug_tunnel(struct access_port *access, struct tunnel *tunnel, uint64_t now_ns,
			     struct error *err)
{
	if (tunnel->backlog.transmit)
		return error_set(err, "its link has a peer already, and takes only one");
	access->tunnel = tunnel;
	tunnel->backlog.transmit = access->backlog.transmit;
	tunnel->backlog.device = access->backlog.device;
	tunnel_set_carrier(tunnel, true, now_ns);
	return true;
}

void access_port_unplug(struct access_port *access, uint64_t now_ns)
{
	if (access->tunnel) {
		tunnel_set_carrier(access->tunnel, false, now_ns);
		access->tunnel->backlog.transmit = NULL;
		return;
	}
	drop_unsent(access);
	rx_cable_stop(&access->rx);
	if (access->is_paused)
		LIST_REMOVE(access, paused);
	access->is_paused = false;
	backend_detach(&access->backend, now_ns);
}

void access_port_receive(struct access_port *access, struct rte_mbuf **frames, unsigned count,
			 uint64_t now_ns)
{
	if (access->tunnel)
		tunnel_receive(access->tunnel, frames, count, now_ns);
	else if (unlikely(access->uses_cables) && rx_cable_is_in_use(&access->rx))
		rx_cable_receive(&access->rx, frames, count, now_ns);
	else
		backend_deliver(&access->backend, frames, count, now_ns);
}

static bool has_room(const struct access_port *access)
{
	return node_has_room(&access->backend.port) &&
	       (likely(!access->uses_cables) || cable_has_room(&access->rx.cable));
}

bool access_port_has_room(struct access_port *access)
{
	if (has_room(access))
		return true;
	if (access->resume && !access->is_paused) {
		LIST_INSERT_HEAD(&access->backend.owner->paused, access, paused);
		access->is_paused = true;
	}
	return false;
}

void access_ports_resume(struct fabric_node *owner)
{
	struct access_port *next;

	for (struct access_port *access = LIST_FIRST(&owner->paused); access; access = next) {
		next = LIST_NEXT(access, paused);
		if (!has_room(access))
			continue;
		LIST_REMOVE(access, paused);
		access->is_paused = false;
		access->resume(access->backlog.device);
	}
}

void access_port_take_down(struct access_port *access, uint64_t now_ns)
{
	struct port_backend *backend = access->tunnel ? access->tunnel->backend : &access->backend;

	fabric_node_touch(backend->owner, now_ns);
	handoff_port_update(&backend->port, HANDOFF_PORT_DOWN, 0);
	if (access->tunnel)
		tunnel_set_carrier(access->tunnel, false, now_ns);
	else
		node_lose_device(&backend->port);
}

/*
 * Undoes the TX counters, which include all that the device takes. A tunnel's link keeps its own.
 */
void access_port_count_unsent(struct access_port *access, const struct rte_mbuf *frame,
			      enum drop_reason reason)
{
	access_port_count_drop(access, reason, 1);
	if (access->tunnel)
		return;
	access->backend.port.status.tx_frames--;
	access->backend.port.status.tx_bytes -= frame->pkt_len;
}

void access_port_count_drop(struct access_port *access, enum drop_reason reason, unsigned count)
{
	port_count_drop(access->tunnel ? &access->tunnel->backend->port : &access->backend.port,
			reason, count);
}
