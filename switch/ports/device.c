#include "switch/ports/device.h"

/*
 * A device has an access port in each shard that runs its node. The owner's is plugged first and
 * unplugged last, and the device is started only while all are plugged.
 */

struct plug_call {
	struct device *device;
	unsigned shard_offset; /* counted from the device's own worker */
	struct error *err;
	bool failed;
};

static unsigned count_access_ports(const struct live_port *port)
{
	return port->config.node < port->list->topology->switch_count ? workers_size(port->workers)
								      : 1;
}

static struct worker *worker_at(const struct live_port *port, unsigned shard_offset)
{
	return workers_worker(port->workers,
			      (port->worker_index + shard_offset) % workers_size(port->workers));
}

static void visit(struct plug_call *call, unsigned shard_offset, worker_function *function)
{
	call->shard_offset = shard_offset;
	worker_call(worker_at(call->device->port, shard_offset), function, call);
}

static void plug(struct fabric *fabric, void *argument, uint64_t now_ns)
{
	struct plug_call *call = argument;
	const struct device *device = call->device;
	const struct live_port *port = device->port;
	struct access_port *access = device->access_ports[call->shard_offset];

	call->failed = port->is_tunnel
			       ? !fabric_plug_tunnel(fabric, port->link, access, now_ns, call->err)
			       : !fabric_plug(fabric, port->config.node, access, now_ns, call->err);
	if (!call->failed && device->down)
		fabric_set_port(fabric, port->config.node, device->name, false, now_ns);
}

static void unplug(struct fabric *fabric, void *argument, uint64_t now_ns)
{
	const struct plug_call *call = argument;
	struct access_port *access = call->device->access_ports[call->shard_offset];

	/* Only the owner tells the manager that the port has gone. */
	if (call->shard_offset)
		access_port_set_device(access, ACCESS_HAS_NO_QUEUE, call->device->offloads, now_ns);
	fabric_unplug(fabric, access, now_ns);
}

static void destroy_access_ports(struct device *device, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		access_port_destroy(device->access_ports[i]);
}

static bool create_access_ports(struct device *device, struct error *err)
{
	struct access_port_config config = {
		.name = device->name,
		.spec = device->port->config.spec,
		.host = device->port->config.name,
		.worker = device->port->worker_index,
		.transmit = device->queues[0]->ops->transmit,
	};

	for (unsigned i = 0; i < count_access_ports(device->port); i++) {
		config.device = device->queues[i];
		device->access_ports[i] = access_port_create(&config, err);
		if (!device->access_ports[i]) {
			destroy_access_ports(device, i);
			return false;
		}
	}
	return true;
}

/* The shards are equal, so only the first can refuse. */
bool device_attach(struct device *device, struct error *err)
{
	struct workers *workers = device->port->workers;
	struct plug_call call = {.device = device, .err = err};

	if (!create_access_ports(device, err))
		return false;
	device->down = device->port->config.down;
	workers_lock(workers);
	for (unsigned shard_offset = 0;
	     shard_offset < count_access_ports(device->port) && !call.failed; shard_offset++)
		visit(&call, shard_offset, plug);
	workers_unlock(workers);
	if (call.failed)
		destroy_access_ports(device, count_access_ports(device->port));
	else
		LIST_INSERT_HEAD(&device->port->devices, device, siblings);
	return !call.failed;
}

void device_detach(struct device *device)
{
	struct workers *workers = device->port->workers;
	struct plug_call call = {.device = device};

	device_stop(device);
	LIST_REMOVE(device, siblings);
	workers_lock(workers);
	for (unsigned shard_offset = count_access_ports(device->port); shard_offset-- > 0;)
		visit(&call, shard_offset, unplug);
	workers_unlock(workers);
	destroy_access_ports(device, count_access_ports(device->port));
}

/* Starting and stopping the queues. */

unsigned port_count_workers(const struct live_port *port)
{
	return port->is_tunnel ? 1 : count_access_ports(port);
}

static unsigned reader_of(const struct device *device, unsigned queue)
{
	return device->is_spread ? queue % device->stride : 0;
}

static enum access_role role_of(const struct device *device, unsigned shard_offset)
{
	if (shard_offset >= device->queue_count)
		return ACCESS_HAS_NO_QUEUE;
	return shard_offset == 0 || device->is_spread ? ACCESS_TRANSMITS : ACCESS_HANDS_OFF;
}

static void start_queues(UNUSED struct fabric *fabric, void *argument, uint64_t now_ns)
{
	const struct plug_call *call = argument;
	struct device *device = call->device;
	struct access_port *access = device->access_ports[call->shard_offset];

	access_port_set_device(access, role_of(device, call->shard_offset), device->offloads,
			       now_ns);
	for (unsigned i = 0; i < device->queue_count; i++) {
		struct device_queue *queue = device->queues[i];

		if (i % device->stride == call->shard_offset) {
			queue->tx_access = access;
			queue->is_started = true;
		}
		if (reader_of(device, i) == call->shard_offset) {
			queue->rx_access = access;
			worker_add_queue(queue->reader, queue);
		}
	}
}

static void stop_queues(UNUSED struct fabric *fabric, void *argument, UNUSED uint64_t now_ns)
{
	const struct plug_call *call = argument;
	struct device *device = call->device;

	for (unsigned i = 0; i < device->queue_count; i++) {
		struct device_queue *queue = device->queues[i];

		if (i % device->stride == call->shard_offset)
			queue->is_started = false;
		if (reader_of(device, i) == call->shard_offset)
			worker_remove_queue(queue->reader, queue);
	}
}

static void visit_shards(struct device *device, unsigned count, worker_function *function)
{
	struct plug_call call = {.device = device};

	workers_lock(device->port->workers);
	for (unsigned shard_offset = 0; shard_offset < count; shard_offset++)
		visit(&call, shard_offset, function);
	workers_unlock(device->port->workers);
}

struct spread_question {
	const struct access_port *access;
	bool answer;
};

static void ask_to_spread(UNUSED struct fabric *fabric, void *argument, UNUSED uint64_t now_ns)
{
	struct spread_question *question = argument;

	question->answer = access_port_may_spread(question->access);
}

static bool should_spread(const struct device *device)
{
	struct spread_question question = {device->access_ports[0], false};

	if (MIN(device->stride, device->queue_count) > 1 && !device->must_not_spread)
		workers_call_one(device->port->workers, device->port->worker_index, ask_to_spread,
				 &question);
	return question.answer;
}

static void unwatch_queues(const struct device *device, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		if (device->queues[i]->fd >= 0)
			worker_unwatch(device->queues[i]->reader, device->queues[i]->fd);
}

bool device_start(struct device *device, struct error *err)
{
	device->stride = port_count_workers(device->port);
	device->is_spread = should_spread(device);
	for (unsigned i = 0; i < device->queue_count; i++) {
		struct device_queue *queue = device->queues[i];

		queue->reader = worker_at(device->port, reader_of(device, i));
		if (queue->fd >= 0 && !worker_watch(queue->reader, queue->fd, queue, err)) {
			unwatch_queues(device, i);
			return false;
		}
	}
	visit_shards(device, count_access_ports(device->port), start_queues);
	device->is_started = true;
	return true;
}

bool device_open(struct device *device, struct error *err)
{
	if (!device_attach(device, err))
		return false;
	if (device->port->is_on_trial || device_start(device, err))
		return true;
	device_detach(device);
	return false;
}

void device_stop(struct device *device)
{
	if (!device->is_started)
		return;
	device->is_started = false;
	unwatch_queues(device, device->queue_count);
	visit_shards(device, MIN(device->stride, device->queue_count), stop_queues);
}

void device_allow_spreading(struct device *device, bool is_allowed)
{
	struct error err;

	device->must_not_spread = !is_allowed;
	if (!device->is_started || should_spread(device) == device->is_spread)
		return;
	device_stop(device);
	if (!device_start(device, &err)) {
		port_warn(device->port, "%s; delete the port and add it again", err.text);
		device_set_gone(device);
	}
}

unsigned device_count_readers(const struct device *device)
{
	return device->is_spread ? MIN(device->stride, device->queue_count) : 1;
}

/* State and counters. */

static void apply_state(struct fabric *fabric, void *argument, uint64_t now_ns)
{
	const struct device *device = argument;
	const struct live_port *port = device->port;
	bool up = !device->no_carrier && !device->down;

	if (port->is_tunnel)
		fabric_set_carrier(fabric, port->link, up, now_ns);
	else
		fabric_set_port(fabric, port->config.node, device->name, up, now_ns);
}

static void apply_loss(struct fabric *fabric, void *argument, uint64_t now_ns)
{
	const struct device *device = argument;

	fabric_lose_device(fabric, device->port->config.node, device->name, now_ns);
}

void device_set_gone(struct device *device)
{
	device_set_carrier(device, false);
	if (!device->port->is_tunnel)
		workers_call(device->port->workers, apply_loss, device);
}

void device_set_down(struct device *device, bool down)
{
	device->down = down;
	workers_call(device->port->workers, apply_state, device);
}

void device_set_carrier(struct device *device, bool has_carrier)
{
	if (device->no_carrier != has_carrier)
		return;
	device->no_carrier = !has_carrier;
	workers_call(device->port->workers, apply_state, device);
}

struct drops {
	struct access_port *access;
	enum drop_reason reason;
	unsigned count;
};

static void add_drops(UNUSED struct fabric *fabric, void *argument, UNUSED uint64_t now_ns)
{
	const struct drops *drops = argument;

	access_port_count_drop(drops->access, drops->reason, drops->count);
}

void device_count_drops(struct device *device, enum drop_reason reason, uint64_t count)
{
	while (count) {
		struct drops drops = {device->access_ports[0], reason, MIN(count, UINT_MAX)};

		workers_call_one(device->port->workers, device->port->worker_index, add_drops,
				 &drops);
		count -= drops.count;
	}
}

/* A counter that has been reset starts again. */
void device_follow_counter(struct device *device, enum drop_reason reason, uint64_t *last,
			   uint64_t now)
{
	device_count_drops(device, reason, now >= *last ? now - *last : now);
	*last = now;
}

void device_add_queue(struct device *device, struct device_queue *queue, uint16_t index,
		      const struct queue_ops *ops)
{
	*queue = (struct device_queue){.ops = ops, .device = device, .fd = -1, .index = index};
	device->queues[index] = queue;
}
