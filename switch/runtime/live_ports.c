#include "switch/runtime/live_ports.h"

#include <stdlib.h>

#include "control/topology/link.h"
#include "control/topology/port.h"
#include "dataplane/shard/shard.h"
#include "switch/ports/device_json.h"
#include "switch/ports/ethdev/options.h"
#include "switch/ports/tap.h"
#include "switch/ports/types.h"

/* What a worker holds between a device and the fabric. */
#define WORKER_BUFFERS (2 * DEVICE_RECEIVE_MAX)
#define HOST_TAP "tap"
/* No name that users give has a space. */
#define TRIAL_NAME "on trial"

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

static uint32_t count_ring_buffers(const struct topology *topology, unsigned worker_count)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < topology_device_count(topology); i++) {
		const struct topology_port *port = topology_device(topology, i);

		if (is_ethdev_here(topology, port))
			count += ethdev_ring_buffers(topology_port_target(port), worker_count);
	}
	return count;
}

struct pool_sizes live_ports_pool_sizes(const struct topology *topology, unsigned worker_count,
					uint32_t more_ethdevs)
{
	uint32_t rings = count_ring_buffers(topology, worker_count) +
			 more_ethdevs * ethdev_ring_buffers("", worker_count);

	return fabric_pool_sizes_for_shards(topology, worker_count * WORKER_BUFFERS + rings,
					    worker_count);
}

static void follow_carrier(struct live_ports *ports, struct live_port *port)
{
	bool (*check)(struct live_port * port) = port_type_of(port)->has_carrier;
	struct device *device = LIST_FIRST(&port->devices);

	if (!check || check(port) != device->no_carrier)
		return;
	device_set_carrier(device, device->no_carrier);
	running_log(ports->running, LOG_KIND_PORT, port->config.name, "port \"%s\" (%s): %s",
		    port->config.name, port->config.spec,
		    device->no_carrier ? "no carrier, so it is down" : "the carrier is back");
}

static void follow_carriers(void *context)
{
	struct live_ports *ports = context;
	struct live_port *port;

	LIST_FOREACH(port, &ports->list.ports, entry)
		follow_carrier(ports, port);
	if (count_ethdevs(ports->running->topology) == 0)
		carrier_stop_polling(&ports->carriers);
}

static bool open_driver(struct live_ports *ports, struct live_port *port, struct error *err)
{
	const struct port_type *type = port_type_of(port);

	return (!type->watch_carrier || type->watch_carrier(&ports->carriers, err)) &&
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
static unsigned choose_worker(const struct live_ports *ports, const struct live_port *port)
{
	unsigned count = workers_size(ports->workers), loads[WORKERS_MAX] = {0}, best = 0;
	const struct topology_port *listed =
		topology_find_port(ports->running->topology, port->config.node, port->config.name);
	const struct live_port *other;

	if (port->is_tunnel)
		return fabric_shard_of_link(ports->running->topology, port->link, count);
	if (ports->running->topology->nodes[port->config.node].kind == NODE_HOST)
		return shard_of_node(port->config.node, count);
	if (listed && !ports->is_started)
		return assign_listed(ports->running->topology, listed, count);
	LIST_FOREACH(other, &ports->list.ports, entry)
		loads[other->worker_index]++;
	for (unsigned i = 1; i < count; i++)
		if (loads[i] < loads[best])
			best = i;
	return best;
}

/* Puts the port before the cause of its failure. */
static bool name_port(const struct topology_port *port, struct error *err)
{
	return error_wrap(err, "port \"%s\" (%s)", port->name, port->spec);
}

/* `tap_fd` is a lab host's tap, or -1. */
static struct live_port *open_port(struct live_ports *ports, const struct topology_port *config,
				   int tap_fd, bool is_on_trial, struct error *err)
{
	struct live_port *port = malloc(sizeof(*port));

	if (!port) {
		error_format(err, "out of memory");
		return NULL;
	}
	*port = (struct live_port){
		.config = *config,
		.mtu = ports->running->topology->mtu,
		.is_on_trial = is_on_trial,
		.pool = ports->running->pools->frames,
		.taps = ports->taps,
		.workers = ports->workers,
		.list = &ports->list,
		.loop = ports->loop,
	};
	port->is_tunnel = topology_find_link_port(ports->running->topology, config->node,
						  config->name, &port->link) &&
			  ports->running->topology->links[port->link].tunnel;
	if (port->is_tunnel)
		port->mtu = fabric_tunnel_mtu(port->mtu);
	port->worker_index = choose_worker(ports, port);
	port->worker = workers_worker(ports->workers, port->worker_index);
	if (tap_fd >= 0 ? !tap_port_adopt(port, tap_fd, err) : !open_driver(ports, port, err)) {
		free(port);
		return NULL;
	}
	LIST_INSERT_HEAD(&ports->list.ports, port, entry);
	follow_carrier(ports, port);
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

static struct live_port *find_port(struct live_ports *ports, uint32_t node, const char *name)
{
	struct live_port *port;

	LIST_FOREACH(port, &ports->list.ports, entry) {
		if (port->config.node == node && strcmp(port->config.name, name) == 0)
			break;
	}
	return port;
}

static struct device *find_device(struct live_ports *ports, uint32_t node, const char *name)
{
	struct live_port *port;
	struct device *device;

	LIST_FOREACH(port, &ports->list.ports, entry) {
		if (port->config.node != node)
			continue;
		LIST_FOREACH(device, &port->devices, siblings)
			if (strcmp(device->name, name) == 0)
				return device;
	}
	return NULL;
}

static bool open_host(struct live_ports *ports, struct lab_hosts *hosts, uint32_t node,
		      struct error *err)
{
	struct topology_port tap = {
		.node = node, .name = HOST_TAP, .kind = PORT_TAP, .spec = "tap:eth0"};
	struct topology_port vhost = {.node = node, .name = "vhost", .kind = PORT_VHOST};
	int tap_fd = lab_hosts_take_tap(hosts, node);

	snprintf(vhost.spec, sizeof(vhost.spec), "vhost:%s", lab_hosts_vhost_path(hosts, node));
	if ((tap_fd >= 0 && !open_port(ports, &tap, tap_fd, false, err) && !name_port(&tap, err)) ||
	    (!open_port(ports, &vhost, -1, false, err) && !name_port(&vhost, err)))
		return error_wrap(err, "host \"%s\"", ports->running->topology->nodes[node].name);
	return true;
}

static bool open_ports(struct live_ports *ports, struct lab_hosts *hosts, struct error *err)
{
	const struct topology *topology = ports->running->topology;

	for (uint32_t i = 0; i < topology_device_count(topology); i++) {
		const struct topology_port *port = topology_device(topology, i);

		if (topology_is_here(topology, port->node) &&
		    !open_port(ports, port, -1, false, err))
			return name_port(port, err);
	}
	for (uint32_t node = 0; hosts && node < topology->node_count; node++) {
		if (topology->nodes[node].kind == NODE_HOST && !open_host(ports, hosts, node, err))
			return false;
	}
	return true;
}

bool live_ports_start(struct live_ports *ports, struct lab_hosts *hosts, struct error *err)
{
	ports->list.topology = ports->running->topology;
	ports->carriers = (struct carrier_watch){
		.loop = ports->loop, .check = follow_carriers, .context = ports};
	ports->ethdevs_max = count_ethdevs(ports->running->topology) + ETHDEVS_SPARE;
	if (!open_ports(ports, hosts, err))
		return false;
	ports->is_started = true;
	live_ports_follow_links(ports);
	return true;
}

void live_ports_stop(struct live_ports *ports)
{
	struct live_port *next;

	ports->list.listener = NULL;
	carrier_stop(&ports->carriers);
	for (struct live_port *port = LIST_FIRST(&ports->list.ports); port; port = next) {
		next = LIST_NEXT(port, entry);
		close_port(port);
	}
}

/* Whether the topology still has the port, on the same device. */
static bool is_listed(const struct live_ports *ports, const struct live_port *port)
{
	const struct topology_port *listed =
		topology_find_port(ports->running->topology, port->config.node, port->config.name);

	return listed && strcmp(listed->spec, port->config.spec) == 0;
}

/* A dpdk port that only gets other rings, queues or offloads has its device already. */
static bool is_device_open(const struct live_ports *ports, const struct topology_port *config)
{
	const struct live_port *port;

	LIST_FOREACH(port, &ports->list.ports, entry)
		if (strcmp(port->config.spec, config->spec) == 0 ||
		    (port->config.kind == PORT_DPDK && config->kind == PORT_DPDK &&
		     !port->is_tunnel && !is_listed(ports, port) &&
		     ethdev_same_devargs(topology_port_target(&port->config),
					 topology_port_target(config))))
			return true;
	return false;
}

/*
 * A new port is opened on trial. If a port that is to go still has its name, its device is only
 * tried, and if one still has its device, that is known to work.
 */
static bool prepare_port(struct live_ports *ports, struct topology_port config, struct error *err)
{
	bool is_replacement = find_port(ports, config.node, config.name);
	struct topology_port trial = config;
	struct live_port *opened;

	if (!is_replacement && find_device(ports, config.node, config.name))
		return error_set(err,
				 "port \"%s\": a connection to a vhost port has this name; "
				 "choose another",
				 config.name);
	if (is_device_open(ports, &config))
		return true;
	trial.down = true;
	if (is_replacement)
		name_copy(trial.name, TRIAL_NAME);
	opened = open_port(ports, &trial, -1, true, err);
	if (opened && is_replacement)
		close_port(opened);
	return opened || name_port(&config, err);
}

bool live_ports_prepare(struct live_ports *ports, struct error *err)
{
	const struct topology *topology = ports->running->topology;

	if (count_ethdevs(topology) > ports->ethdevs_max)
		return error_set(
			err,
			"the daemon started with buffers for %u dpdk ports; delete one, or "
			"list them in the topology and start it again",
			ports->ethdevs_max);
	for (uint32_t i = 0; i < topology->port_count; i++)
		if (topology_is_here(topology, topology->ports[i].node) &&
		    !prepare_port(ports, topology->ports[i], err))
			return false;
	return true;
}

static void set_port_down(struct live_port *port, bool down)
{
	struct device *device;

	port->config.down = down;
	LIST_FOREACH(device, &port->devices, siblings)
		device_set_down(device, down);
}

static bool end_trial(struct live_port *port, struct error *err)
{
	struct device *device;

	if (!port->is_on_trial)
		return true;
	port->is_on_trial = false;
	LIST_FOREACH(device, &port->devices, siblings)
		if (!device_start(device, err))
			return false;
	return true;
}

static void close_unlisted(struct live_ports *ports)
{
	struct topology *topology = ports->running->topology;
	struct live_port *next;

	for (struct live_port *port = LIST_FIRST(&ports->list.ports); port; port = next) {
		next = LIST_NEXT(port, entry);
		if (port->is_tunnel || port->config.node >= topology->switch_count ||
		    is_listed(ports, port))
			continue;
		count_drops(port);
		close_port(port);
	}
}

void live_ports_finish(struct live_ports *ports)
{
	const struct topology *topology = ports->running->topology;

	close_unlisted(ports);
	for (uint32_t i = 0; i < topology->port_count; i++) {
		const struct topology_port *listed = &topology->ports[i];
		struct live_port *port = find_port(ports, listed->node, listed->name);
		struct error err;

		if (port && port->config.down != listed->down)
			set_port_down(port, listed->down);
		if (!topology_is_here(topology, listed->node) ||
		    (port ? end_trial(port, &err) : !!open_port(ports, listed, -1, false, &err)))
			continue;
		name_port(listed, &err);
		running_log(ports->running, LOG_KIND_ERROR, listed->name,
			    "%s; it worked a moment ago, so delete it and add it again", err.text);
	}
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

void live_ports_follow_links(struct live_ports *ports)
{
	struct live_port *port;

	LIST_FOREACH(port, &ports->list.ports, entry)
		if (ports->running->topology->nodes[port->config.node].kind == NODE_HOST &&
		    strcmp(port->config.name, HOST_TAP) == 0)
			tap_port_set_carrier(
				port, has_link_up(ports->running->topology, port->config.node));
}

void live_ports_count_drops(struct live_ports *ports)
{
	struct live_port *port;

	LIST_FOREACH(port, &ports->list.ports, entry)
		count_drops(port);
}

void live_ports_allow_spreading(struct live_ports *ports, bool is_allowed)
{
	struct live_port *port;
	struct device *device;

	LIST_FOREACH(port, &ports->list.ports, entry)
		LIST_FOREACH(device, &port->devices, siblings)
			device_allow_spreading(device, is_allowed);
}

json_t *live_ports_describe(struct live_ports *ports, uint32_t node, const char *name)
{
	struct device *device = find_device(ports, node, name);
	struct device_info info = {0};

	if (!device)
		return NULL;
	port_type_of(device->port)->describe(device, &info);
	return device_to_json(device, &info);
}

unsigned live_ports_worker(struct live_ports *ports, const struct topology_port *port)
{
	const struct live_port *opened = find_port(ports, port->node, port->name);

	return opened ? opened->worker_index : 0;
}

bool live_ports_set(struct live_ports *ports, uint32_t node, const char *name, bool up)
{
	struct live_port *port = find_port(ports, node, name);
	struct device *device = find_device(ports, node, name);

	if (port)
		set_port_down(port, !up);
	else if (device)
		device_set_down(device, !up);
	return port || device;
}
