#include "switch/runtime/live.h"

#include <stdlib.h>

#include "control/topology/link.h"
#include "control/topology/port.h"
#include "dataplane/shard/shard.h"
#include "switch/ports/carrier.h"
#include "switch/ports/ethdev.h"
#include "switch/ports/tap.h"
#include "switch/ports/types.h"
#include "switch/runtime/control_channel.h"

/*
 * The EAL's pools cannot grow, so they have room for this many more dpdk ports than the topology
 * lists, or for longer links.
 */
#define ETHDEVS_SPARE 4
/* What a worker holds between a device and the fabric. */
#define WORKER_BUFFERS (2 * DEVICE_RECEIVE_MAX)
#define HOST_TAP "tap"
struct live {
	struct event_base *loop;
	struct topology *topology;
	const struct pools *pools;
	struct tap_store *taps;
	struct control_channel *control;
	struct workers *workers;
	struct port_list list;
	struct carrier_watch carriers;

	uint32_t ethdevs_max;
};

static bool is_ethdev_here(const struct topology *topology, const struct topology_port *port)
{
	return port->kind == PORT_DPDK && topology_is_here(topology, port->node);
}

static uint32_t count_ethdevs(const struct topology *topology)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < topology_device_count(topology); i++)
		count += is_ethdev_here(topology, topology_device(topology, i));
	return count;
}

static struct pool_sizes size_pools(const struct topology *topology, unsigned worker_count,
				    uint32_t more_ethdevs)
{
	uint32_t ethdevs = count_ethdevs(topology) + more_ethdevs;

	return fabric_pool_sizes_for_shards(
		topology, worker_count * WORKER_BUFFERS + ethdevs * ETHDEV_BUFFERS, worker_count);
}

struct pool_sizes live_pool_sizes(const struct topology *topology, unsigned worker_count)
{
	return size_pools(topology, worker_count, ETHDEVS_SPARE);
}

bool live_enlarge_pools(struct live *live, uint32_t more_ethdevs, struct error *err)
{
	struct pool_sizes sizes =
		size_pools(live->topology, workers_size(live->workers), more_ethdevs);

	return pools_enlarge(live->pools, &sizes, err);
}

static void follow_carrier(struct live_port *port)
{
	bool (*check)(struct live_port * port) = port_type_of(port)->has_carrier;
	struct device *device = LIST_FIRST(&port->devices);

	if (!check || check(port) != device->no_carrier)
		return;
	device_set_carrier(device, device->no_carrier);
	port_warn(port, "%s",
		  device->no_carrier ? "no carrier, so it is down" : "the carrier is back");
}

static void follow_carriers(void *context)
{
	struct live *live = context;
	struct live_port *port;

	LIST_FOREACH(port, &live->list.ports, entry)
		follow_carrier(port);
	if (count_ethdevs(live->topology) == 0)
		carrier_stop_polling(&live->carriers);
}

static bool open_driver(struct live *live, struct live_port *port, struct error *err)
{
	const struct port_type *type = port_type_of(port);

	return (!type->watch_carrier || type->watch_carrier(&live->carriers, err)) &&
	       type->open(port, err);
}

/* In contiguous blocks, since ports that are listed together tend to talk to each other. */
static unsigned assign_listed(const struct topology *topology, const struct topology_port *port,
			      unsigned count)
{
	uint32_t before = 0, all = 0;

	for (uint32_t i = 0; i < topology->port_count; i++) {
		bool is_here = topology_is_here(topology, topology->ports[i].node);

		before += is_here && &topology->ports[i] < port;
		all += is_here;
	}
	return before * count / MAX(all, count);
}

/*
 * A host's port goes to its NIC's worker, a tunnel's to its link's, and a new one to the least
 * loaded.
 */
static unsigned choose_worker(const struct live *live, const struct live_port *port)
{
	unsigned count = workers_size(live->workers), ports[WORKERS_MAX] = {0}, best = 0;
	const struct topology_port *listed =
		topology_find_port(live->topology, port->config.node, port->config.name);
	const struct live_port *other;

	if (port->is_tunnel)
		return fabric_shard_of_link(live->topology, port->link, count);
	if (live->topology->nodes[port->config.node].kind == NODE_HOST)
		return shard_of_node(port->config.node, count);
	if (listed)
		return assign_listed(live->topology, listed, count);
	LIST_FOREACH(other, &live->list.ports, entry)
		ports[other->worker_index]++;
	for (unsigned i = 1; i < count; i++)
		if (ports[i] < ports[best])
			best = i;
	return best;
}

/* `tap_fd` is a lab host's tap, or -1. */
static struct live_port *open_port(struct live *live, const struct topology_port *config,
				   int tap_fd, struct error *err)
{
	struct live_port *port = malloc(sizeof(*port));

	if (!port) {
		error_format(err, "out of memory");
		return NULL;
	}
	*port = (struct live_port){
		.config = *config,
		.mtu = live->topology->mtu,
		.pool = live->pools->frames,
		.taps = live->taps,
		.workers = live->workers,
		.list = &live->list,
		.loop = live->loop,
	};
	port->is_tunnel =
		topology_find_link_port(live->topology, config->node, config->name, &port->link) &&
		live->topology->links[port->link].tunnel;
	if (port->is_tunnel)
		port->mtu = fabric_tunnel_mtu(port->mtu);
	port->worker_index = choose_worker(live, port);
	port->worker = workers_worker(live->workers, port->worker_index);
	if (tap_fd >= 0 ? !tap_port_adopt(port, tap_fd, err) : !open_driver(live, port, err)) {
		error_prepend(err, "port \"%s\" (%s)", config->name, config->spec);
		free(port);
		return NULL;
	}
	LIST_INSERT_HEAD(&live->list.ports, port, entry);
	follow_carrier(port);
	return port;
}

static void count_drops(struct live_port *port)
{
	if (port_type_of(port)->count_drops)
		port_type_of(port)->count_drops(port);
}

static void close_port(struct live_port *port)
{
	port_type_of(port)->close(port);
	LIST_REMOVE(port, entry);
	free(port);
}

static struct live_port *find_port(struct live *live, uint32_t node, const char *name)
{
	struct live_port *port;

	LIST_FOREACH(port, &live->list.ports, entry) {
		if (port->config.node == node && strcmp(port->config.name, name) == 0)
			break;
	}
	return port;
}

static struct device *find_device(struct live *live, uint32_t node, const char *name)
{
	struct live_port *port;
	struct device *device;

	LIST_FOREACH(port, &live->list.ports, entry) {
		if (port->config.node != node)
			continue;
		LIST_FOREACH(device, &port->devices, siblings)
			if (strcmp(device->name, name) == 0)
				return device;
	}
	return NULL;
}

static bool open_host(struct live *live, struct lab_hosts *hosts, uint32_t node, struct error *err)
{
	struct topology_port tap = {
		.node = node, .name = HOST_TAP, .kind = PORT_TAP, .spec = "tap:eth0"};
	struct topology_port vhost = {.node = node, .name = "vhost", .kind = PORT_VHOST};
	int tap_fd = lab_hosts_take_tap(hosts, node);

	snprintf(vhost.spec, sizeof(vhost.spec), "vhost:%s", lab_hosts_vhost_path(hosts, node));
	if ((tap_fd >= 0 && !open_port(live, &tap, tap_fd, err)) ||
	    !open_port(live, &vhost, -1, err))
		return error_wrap(err, "host \"%s\"", live->topology->nodes[node].name);
	return true;
}

static bool open_ports(struct live *live, struct lab_hosts *hosts, struct error *err)
{
	const struct topology *topology = live->topology;

	for (uint32_t i = 0; i < topology_device_count(topology); i++) {
		const struct topology_port *port = topology_device(topology, i);

		if (topology_is_here(topology, port->node) && !open_port(live, port, -1, err))
			return false;
	}
	for (uint32_t node = 0; hosts && node < topology->node_count; node++) {
		if (topology->nodes[node].kind == NODE_HOST && !open_host(live, hosts, node, err))
			return false;
	}
	return true;
}

static bool start_parts(struct live *live, struct event_base *loop,
			const struct workers_config *workers, struct error *err)
{
	struct fabric_hooks hooks[WORKERS_MAX];

	live->control = control_channel_create(loop, live->topology, workers->count, err);
	if (!live->control)
		return false;
	for (unsigned i = 0; i < workers->count; i++)
		hooks[i] = control_channel_hooks(live->control, i);
	live->workers = workers_start(live->topology, live->pools, workers, hooks, err);
	control_channel_connect(live->control, live->workers);
	return live->workers != NULL;
}

struct live *live_start(struct event_base *loop, struct topology *topology, struct lab_hosts *hosts,
			struct tap_store *taps, const struct pools *pools,
			const struct workers_config *workers, struct error *err)
{
	struct live *live = malloc(sizeof(*live));

	if (!live) {
		error_format(err, "out of memory");
		return NULL;
	}
	*live = (struct live){
		.loop = loop,
		.topology = topology,
		.pools = pools,
		.taps = taps,
		.list.topology = topology,
		.carriers = {.loop = loop, .check = follow_carriers, .context = live},
		.ethdevs_max = count_ethdevs(topology) + ETHDEVS_SPARE,
	};
	if (!start_parts(live, loop, workers, err) || !open_ports(live, hosts, err)) {
		live_stop(live);
		return NULL;
	}
	live_follow_links(live);
	return live;
}

void live_stop(struct live *live)
{
	struct live_port *next;

	carrier_stop(&live->carriers);
	for (struct live_port *port = LIST_FIRST(&live->list.ports); port; port = next) {
		next = LIST_NEXT(port, entry);
		close_port(port);
	}
	if (live->workers)
		workers_stop(live->workers);
	if (live->control)
		control_channel_destroy(live->control);
	free(live);
}

struct topology *live_topology(struct live *live)
{
	return live->topology;
}

const struct pools *live_pools(const struct live *live)
{
	return live->pools;
}

struct workers *live_workers(struct live *live)
{
	return live->workers;
}

struct control_channel *live_control_channel(struct live *live)
{
	return live->control;
}

struct manager *live_manager(struct live *live)
{
	return control_channel_manager(live->control);
}

void live_step_manager(struct live *live)
{
	control_channel_step(live->control);
}

void live_call(struct live *live, worker_function *function, void *argument)
{
	workers_call(live->workers, function, argument);
}

void live_call_owner(struct live *live, uint32_t node, worker_function *function, void *argument)
{
	workers_call_one(live->workers, shard_of_node(node, workers_size(live->workers)), function,
			 argument);
}

void live_count_drops(struct live *live)
{
	struct live_port *port;

	LIST_FOREACH(port, &live->list.ports, entry)
		count_drops(port);
}

static bool has_link_up(const struct topology *topology, uint32_t node)
{
	for (uint32_t i = 0; i < topology->link_count; i++) {
		const struct topology_link *link = &topology->links[i];

		if ((link->ends[0] == node || link->ends[1] == node) && !link->params.down)
			return true;
	}
	return false;
}

void live_follow_links(struct live *live)
{
	struct live_port *port;

	LIST_FOREACH(port, &live->list.ports, entry)
		if (live->topology->nodes[port->config.node].kind == NODE_HOST &&
		    strcmp(port->config.name, HOST_TAP) == 0)
			tap_port_set_carrier(port, has_link_up(live->topology, port->config.node));
}

unsigned live_port_worker(struct live *live, const struct topology_port *port)
{
	const struct live_port *opened = find_port(live, port->node, port->name);

	return opened ? opened->worker_index : 0;
}

bool live_add_port(struct live *live, const struct topology_port *port, struct error *err)
{
	struct live_port *opened;

	if (port->kind == PORT_DPDK && count_ethdevs(live->topology) >= live->ethdevs_max)
		return error_set(err,
				 "port \"%s\": the daemon started with buffers for %u dpdk ports; "
				 "delete one, or list them in the topology",
				 port->name, live->ethdevs_max);
	if (port->kind == PORT_DPDK && !live_enlarge_pools(live, 1, err))
		return error_wrap(err, "port \"%s\"", port->name);
	if (find_device(live, port->node, port->name))
		return error_set(err,
				 "port \"%s\": a connection to a vhost port has this name; "
				 "choose another",
				 port->name);
	opened = open_port(live, port, -1, err);
	if (!opened)
		return false;
	if (!topology_add_port(live->topology, port, err)) {
		close_port(opened);
		return false;
	}
	return true;
}

bool live_remove_port(struct live *live, uint32_t node, const char *name, struct error *err)
{
	struct topology_port *config = topology_find_port(live->topology, node, name);
	struct live_port *port;

	if (!config)
		return error_set(err,
				 "%s has no port \"%s\" that can be deleted; links and a lab "
				 "host's ports can only be set down",
				 live->topology->nodes[node].name, name);
	port = find_port(live, node, name);
	count_drops(port);
	close_port(port);
	topology_remove_port(live->topology, config);
	return true;
}

bool live_set_port(struct live *live, uint32_t node, const char *name, bool up, struct error *err)
{
	struct topology_port *config = topology_find_port(live->topology, node, name);
	struct live_port *port = find_port(live, node, name);
	struct device *device = find_device(live, node, name);

	if (config)
		config->down = !up;
	if (port) {
		port->config.down = !up;
		LIST_FOREACH(device, &port->devices, siblings)
			device_set_down(device, !up);
	} else if (device) {
		device_set_down(device, !up);
	} else {
		return error_set(err, "%s has no port \"%s\"; `sumwire port list` shows them",
				 live->topology->nodes[node].name, name);
	}
	return true;
}

void live_visit_set_connections(struct live *live,
				void (*visit)(void *context, uint32_t node, const char *name,
					      bool up),
				void *context)
{
	const struct live_port *port;
	const struct device *device;

	LIST_FOREACH(port, &live->list.ports, entry)
		LIST_FOREACH(device, &port->devices, siblings)
			if (device->down != port->config.down)
				visit(context, port->config.node, device->name, !device->down);
}

void live_listen_to_connections(struct live *live, const struct connection_listener *listener)
{
	live->list.listener = listener;
}
