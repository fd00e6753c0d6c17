#include "switch/ports/port.h"

#include <stdlib.h>

#include "control/topology/link.h"

/* Of a vhost port's connections: more than a node has ports and connections, in four digits. */
#define NUMBERS_MAX (4 * NODE_PORTS_MAX)

/*
 * A device has an access port in each shard that runs its node. The owner's is plugged first and
 * unplugged last, and the device is read only while all are plugged.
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

static void visit(struct plug_call *call, unsigned shard_offset, worker_function *function)
{
	const struct live_port *port = call->device->port;
	unsigned index = port->worker_index + shard_offset, count = workers_size(port->workers);

	call->shard_offset = shard_offset;
	worker_call(workers_worker(port->workers, index < count ? index : index - count), function,
		    call);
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

	fabric_unplug(fabric, call->device->access_ports[call->shard_offset], now_ns);
}

static void start_reading(UNUSED struct fabric *fabric, void *argument, UNUSED uint64_t now_ns)
{
	struct device *device = ((struct plug_call *)argument)->device;

	worker_add_device(device->port->worker, device);
}

static void stop_reading(UNUSED struct fabric *fabric, void *argument, UNUSED uint64_t now_ns)
{
	struct device *device = ((struct plug_call *)argument)->device;

	worker_remove_device(device->port->worker, device);
}

static void destroy_access_ports(struct device *device, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		access_port_destroy(device->access_ports[i]);
}

static bool create_access_ports(struct device *device, struct error *err)
{
	const struct access_port_config config = {
		.name = device->name,
		.spec = device->port->config.spec,
		.host = device->port->config.name,
		.offloads = device->ops->offloads,
		.worker = device->port->worker_index,
		.transmit = device->ops->transmit,
		.device = device,
	};

	for (unsigned i = 0; i < count_access_ports(device->port); i++) {
		device->access_ports[i] = access_port_create(&config, err);
		if (!device->access_ports[i]) {
			destroy_access_ports(device, i);
			return false;
		}
	}
	device->access = device->access_ports[0];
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
	if (!call.failed)
		visit(&call, 0, start_reading);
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

	LIST_REMOVE(device, siblings);
	workers_lock(workers);
	visit(&call, 0, stop_reading);
	for (unsigned shard_offset = count_access_ports(device->port); shard_offset-- > 0;)
		visit(&call, shard_offset, unplug);
	workers_unlock(workers);
	destroy_access_ports(device, count_access_ports(device->port));
}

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
		struct drops drops = {device->access, reason, MIN(count, UINT_MAX)};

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

bool port_refuse_mtu(const struct live_port *port, uint32_t mtu, struct error *err)
{
	uint32_t overhead = fabric_tunnel_mtu(0);
	const struct error remedy = *err;
	char other[64] = "";

	if (mtu >= WIRE_MTU_MIN + overhead)
		snprintf(other, sizeof(other), ", or give the topology \"mtu: %u\"",
			 mtu - overhead);
	return error_set(
		err,
		"its MTU is %u, and a link between daemons needs %u, the fabric's plus %u; "
		"%.100s%s",
		mtu, port->mtu, overhead, remedy.text, other);
}

/* Notes the number of a name that is `stem` and a number. */
static void note_number(const char *name, const char *stem, bool is_taken[NUMBERS_MAX])
{
	size_t length = strlen(stem);

	if (strncmp(name, stem, length) == 0)
		is_taken[MIN(strtoul(name + length, NULL, 10), NUMBERS_MAX - 1)] = true;
}

/* Truncated names of different ports may collide, so it checks all of the node's. */
void port_name_connection(const struct live_port *port, char name[NAME_SIZE])
{
	bool is_taken[NUMBERS_MAX] = {true};
	const struct live_port *other;
	const struct device *device;
	char stem[NAME_SIZE - 4];
	uint32_t link;

	snprintf(stem, sizeof(stem), "%.*s.", (int)sizeof(stem) - 2, port->config.name);
	LIST_FOREACH(other, &port->list->ports, entry) {
		if (other->config.node != port->config.node)
			continue;
		note_number(other->config.name, stem, is_taken);
		LIST_FOREACH(device, &other->devices, siblings)
			note_number(device->name, stem, is_taken);
	}
	for (unsigned number = 1; number < NUMBERS_MAX; number++) {
		if (is_taken[number])
			continue;
		snprintf(name, NAME_SIZE, "%s%u", stem, number);
		if (!topology_find_link_port(port->list->topology, port->config.node, name, &link))
			return;
	}
}

void port_announce_connection(const struct device *device, bool is_open)
{
	const struct connection_listener *listener = device->port->list->listener;

	if (listener)
		(is_open ? listener->opened : listener->closed)(listener->context, device);
}
