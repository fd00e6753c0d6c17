#include "switch/fabric/prober.h"

#include "control/topology/rtt.h"
#include "dataplane/fabric/link_state.h"
#include "switch/fabric/tunnel.h"

/* A probe in flight is a small buffer that holds the struct. Only a tunnel makes a frame of it. */
static struct link_probe *probe_in(struct rte_mbuf *buffer)
{
	return rte_pktmbuf_mtod(buffer, struct link_probe *);
}

static struct port *port_of(const struct prober *prober)
{
	return &prober->end->backend.port;
}

static void schedule(struct prober *prober, struct fabric_timer *timer, uint64_t time_ns)
{
	timer_wheel_set(prober->end->backend.owner->event_queue, &timer->timer, time_ns);
}

static bool is_running(const struct prober *prober)
{
	const struct port *port = port_of(prober);

	return port->status.up && !port->no_carrier && !port->is_proxy &&
	       !prober->end->backend.owner->is_elsewhere;
}

static struct monitor_input read_input(const struct prober *prober, uint64_t now_ns)
{
	const struct link_end *end = prober->end;
	const struct port_status *status = &end->backend.port.status;

	return (struct monitor_input){
		(uint32_t)status->tx_frames + end->cable.duplicates - end->cable.withheld,
		(uint32_t)status->rx_frames + (end->tunnel ? end->tunnel->rx.cable.withheld : 0),
		now_ns};
}

static void publish(struct prober *prober, uint64_t now_ns)
{
	const struct monitor *monitor = &prober->monitor;
	struct port *port = port_of(prober);

	if (!link_quality_equal(&monitor->quality, &port->quality)) {
		fabric_node_touch(prober->end->backend.owner, now_ns);
		link_state_set_quality(port, &monitor->quality);
	}
	if (monitor->is_silent != port->status.silent) {
		fabric_node_touch(prober->end->backend.owner, now_ns);
		link_state_set_silent(port, monitor->is_silent);
	}
}

static void set_resting(struct prober *prober, bool is_resting)
{
	if (is_resting && !prober->is_resting)
		LIST_INSERT_HEAD(&prober->shared->resting, prober, resting);
	else if (!is_resting && prober->is_resting)
		LIST_REMOVE(prober, resting);
	prober->is_resting = is_resting;
}

static void tick_within_a_period(struct prober *prober, uint64_t now_ns)
{
	const struct heap_node *timer = &prober->tick.timer;
	uint64_t due_ns = now_ns + prober->monitor.period_ns;

	/* A monitor that waits for an answer has its own reasons for the time. */
	if (prober->end->alarm.timer || (prober->is_resting && timer->time_ns > due_ns))
		schedule(prober, &prober->tick, due_ns);
	prober->end->alarm.timer = NULL;
	set_resting(prober, false);
}

static void note_activity(struct probing *shared, uint64_t now_ns)
{
	shared->active_ns = now_ns;
	while (!LIST_EMPTY(&shared->resting))
		tick_within_a_period(LIST_FIRST(&shared->resting), now_ns);
}

static void wait_for_frames(struct prober *prober)
{
	prober->end->alarm = (struct link_alarm){&prober->tick, prober->monitor.period_ns};
}

static void tick(struct fabric_timer *timer, uint64_t now_ns)
{
	struct prober *prober = CONTAINER_OF(timer, struct prober, tick);
	struct monitor *monitor = &prober->monitor;
	uint64_t real_ns = *prober->shared->now_ns, next_ns = TIME_NEVER;

	/* This worker was stopped, so the answers may be waiting in the device. */
	if (prober->end->tunnel && real_ns > now_ns + monitor->step_ns) {
		schedule(prober, timer, real_ns + monitor->step_ns);
		return;
	}
	set_resting(prober, false);
	if (port_of(prober)->status.tx_frames != prober->tx_frames)
		note_activity(prober->shared, now_ns);
	prober->tx_frames = port_of(prober)->status.tx_frames;
	if (is_running(prober)) {
		next_ns = monitor_tick(monitor, read_input(prober, now_ns),
				       prober->shared->active_ns);
		set_resting(prober, monitor->is_silent
					    ? next_ns > now_ns + monitor->period_ns
					    : next_ns == TIME_NEVER && monitor_has_fault(monitor));
		publish(prober, now_ns);
	}
	schedule(prober, timer, next_ns);
	if (next_ns == TIME_NEVER)
		wait_for_frames(prober);
}

static void receive(void *context, const struct link_probe *probe, uint64_t now_ns)
{
	struct prober *prober = context;

	if (!is_running(prober))
		return;
	if (monitor_receive(&prober->monitor, probe, read_input(prober, now_ns)))
		tick_within_a_period(prober, now_ns);
	publish(prober, now_ns);
}

static bool send_probe(struct monitor *monitor, const struct link_probe *probe, uint64_t now_ns)
{
	struct prober *prober = CONTAINER_OF(monitor, struct prober, monitor);
	const struct link_params *params = &prober->end->link->params;
	struct node *node = port_of(prober)->node;
	struct frame_list *list = &prober->in_flight;
	struct rte_mbuf *buffer;

	if (prober->in_flight_count == SIZING_PROBES_MAX)
		return false;
	node->status.probes_sent += !probe->is_reply;
	if ((probe->is_padded && params->mtu && probe->mtu > params->mtu) ||
	    rng_chance(&prober->rng, params->loss))
		return true;
	if (!(buffer = rte_pktmbuf_alloc(node->pools.small)))
		return false;

	uint64_t alone_ns = now_ns + params->delay_ns + params->jitter_ns;
	uint64_t time_ns = link_end_drained_ns(prober->end, now_ns) + 1;

	if (list->head)
		time_ns = MAX(time_ns, queue_entry(list->tail)->arrival.time_ns);
	else
		schedule(prober, &prober->arrival, time_ns);
	*probe_in(buffer) = *probe;
	probe_in(buffer)->stamp_ns += time_ns - alone_ns;
	queue_entry(buffer)->arrival.time_ns = time_ns;
	frame_list_push(list, buffer);
	prober->in_flight_count++;
	return true;
}

/* Whether a tunnel's device has taken the frames that were sent before it, and has room. */
static bool may_leave(const struct link_end *end, struct rte_mbuf *buffer)
{
	return !end->tunnel ||
	       (end->tunnel->backlog.count < FRAME_BURST &&
		cable_next_arrival_ns(&end->cable) >= queue_entry(buffer)->arrival.time_ns);
}

static void deliver(struct fabric_timer *timer, uint64_t now_ns)
{
	struct prober *prober = CONTAINER_OF(timer, struct prober, arrival);
	struct link_end *end = prober->end;
	struct rte_mbuf *buffer;

	while ((buffer = prober->in_flight.head) &&
	       queue_entry(buffer)->arrival.time_ns <= now_ns) {
		struct link_probe probe = *probe_in(buffer);

		if (!may_leave(end, buffer)) {
			schedule(prober, timer, MAX(end->tunnel->retry_ns, now_ns) + 1);
			return;
		}
		probe.stamp_ns += now_ns - queue_entry(buffer)->arrival.time_ns;
		rte_pktmbuf_free(frame_list_pop(&prober->in_flight));
		prober->in_flight_count--;
		if (end->tunnel)
			tunnel_send_probe(end->tunnel, &probe, now_ns);
		else
			receive(prober->far, &probe, now_ns);
	}
	schedule(prober, timer, buffer ? queue_entry(buffer)->arrival.time_ns : TIME_NEVER);
}

static void survey(void *context, bool was_down, uint64_t now_ns)
{
	struct prober *prober = context;

	monitor_survey(&prober->monitor, was_down, now_ns);
	set_resting(prober, false);
	prober->end->alarm.timer = NULL;
	schedule(prober, &prober->tick, now_ns);
}

void probers_init(struct prober probers[2], struct link *link, struct probing *shared,
		  struct rng rng)
{
	for (unsigned i = 0; i < 2; i++) {
		struct link_end *end = &link->ends[i];
		const struct node *node = end->backend.port.node;
		const uint16_t *tors = node->config.node_table->tors;
		uint16_t near = node->config.index, far = end->backend.port.far;

		probers[i] = (struct prober){
			.monitor.send = send_probe,
			.monitor.may_fall_silent = tors[near] == near && tors[far] == far,
			.monitor.is_synced = !end->tunnel,
			.monitor.mtu.full = node->config.mtu,
			.end = end,
			.far = &probers[!i],
			.shared = shared,
			.tick.run = tick,
			.arrival.run = deliver,
			.rng = {rng_next(&rng)},
		};
		wait_for_frames(&probers[i]);
		if (end->tunnel)
			end->tunnel->listener =
				(struct tunnel_listener){receive, survey, &probers[i]};
	}
}

void probers_free(struct prober probers[2])
{
	for (struct prober *prober = probers; prober < probers + 2 && prober->end; prober++) {
		schedule(prober, &prober->tick, TIME_NEVER);
		schedule(prober, &prober->arrival, TIME_NEVER);
		while (prober->in_flight.head)
			rte_pktmbuf_free(frame_list_pop(&prober->in_flight));
	}
}

void probers_set_path(struct prober probers[2], uint64_t pause_ns)
{
	const struct link_params *params = &probers->end->link->params;
	uint16_t mtu = probers->monitor.mtu.full;
	struct monitor_path path = {
		.rate_bps = link_nominal_bps(params),
		.frame_ns = link_serialization_ns(params, mtu),
		.rtt_ns = 2 * (link_latency_ns(params, mtu) + 1),
		.pause_ns = pause_ns,
	};

	for (struct prober *prober = probers; prober < probers + 2; prober++) {
		path.is_remote = prober->end->tunnel;
		monitor_set_path(&prober->monitor, &path, *prober->shared->now_ns);
		prober->end->alarm.delay_ns = prober->monitor.period_ns;
	}
}

void probers_survey(struct prober probers[2], bool was_down)
{
	for (struct prober *prober = probers; prober < probers + 2; prober++)
		survey(prober, was_down, *prober->shared->now_ns);
}
