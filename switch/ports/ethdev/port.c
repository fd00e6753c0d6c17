/* dpdk:DEVARGS: the life of any ethdev, from its probe through resets to its removal. */

#include <sched.h>
#include <stdlib.h>

#include "base/text.h"
#include "control/topology/port.h"
#include "switch/ports/carrier.h"
#include "switch/ports/ethdev/events.h"
#include "switch/ports/ethdev/memif.h"
#include "switch/ports/ethdev/queue.h"
#include "switch/ports/ethdev/setup.h"
#include "switch/ports/ethdev/traits.h"

/* A VF cannot be reset until its PF is back. */
#define RESET_PERIOD_NS NS_PER_S

struct ethdev {
	struct device device;
	struct ethdev_claim claim;
	struct ethdev_setup setup;
	struct ethdev_events events;
	struct ethdev_queue *queues;
	struct rte_mempool *staging; /* or NULL */
	bool is_memif, is_released;
	uint64_t reset_ns;          /* of the next try, after one that failed; or 0 */
	struct rte_eth_stats stats; /* as they were last read */
	struct device_errors errors;
};

static struct rte_mempool *pool_of(const struct ethdev *ethdev)
{
	return ethdev->staging ?: ethdev->device.port->pool;
}

/* The rings' buffers, a burst each way, and a quarter more for the workers' caches. */
static bool create_staging(struct ethdev *ethdev, struct error *err)
{
	const struct ethdev_setup *setup = &ethdev->setup;
	uint32_t count = setup->queue_count * (setup->rx_ring + setup->tx_ring + 2 * FRAME_BURST);

	ethdev->staging = pools_create_staging(ethdev->device.port->pool, count + count / 4, err);
	return ethdev->staging != NULL;
}

static bool create_queues(struct ethdev *ethdev, struct error *err)
{
	const struct ethdev_setup *setup = &ethdev->setup;

	ethdev->queues = aligned_alloc(alignof(struct ethdev_queue),
				       setup->queue_count * sizeof(struct ethdev_queue));
	if (!ethdev->queues)
		return error_set(err, "out of memory");
	for (uint16_t i = 0; i < setup->queue_count; i++) {
		ethdev->queues[i] = (struct ethdev_queue){
			.id = setup->id, .limits = setup->limits, .pool = pool_of(ethdev)};
		device_add_queue(&ethdev->device, &ethdev->queues[i].queue, i,
				 setup->traits & TRAIT_LOSSLESS ? &ethdev_timer_ops
								: &ethdev_busy_ops);
	}
	ethdev->device.queue_count = setup->queue_count;
	ethdev->device.offloads = setup->offloads;
	return true;
}

static void find_node(UNUSED struct fabric *fabric, void *node, UNUSED uint64_t now_ns)
{
	getcpu(NULL, node);
}

/* The rings are on the device's NUMA node. A fabric has one pool, and the user pins the workers. */
static void check_numa(const struct ethdev *ethdev)
{
	const struct live_port *port = ethdev->device.port;
	int own = rte_eth_dev_socket_id(ethdev->claim.id);
	unsigned node;

	if (own < 0 || rte_socket_count() < 2)
		return;
	if (own != pool_of(ethdev)->mz->socket_id)
		port_warn(
			port,
			"it is on NUMA node %d and the packet buffers on node %d, which is slower; "
			"give a daemon the NICs of one node, and name them with -a",
			own, pool_of(ethdev)->mz->socket_id);
	for (unsigned i = 0; i < ethdev->device.queue_count; i++) {
		unsigned worker = (port->worker_index + i) % workers_size(port->workers);

		workers_call_one(port->workers, worker, find_node, &node);
		if (node != (unsigned)own)
			port_warn(
				port,
				"it is on NUMA node %d and worker %u on node %u, which is slower; "
				"give -l the cores of node %d",
				own, worker, node, own);
	}
}

static bool set_up(struct ethdev *ethdev, const struct ethdev_options *options, struct error *err)
{
	struct live_port *port = ethdev->device.port;

	if (!ethdev_events_listen(&ethdev->events, &ethdev->claim, err) ||
	    !ethdev_setup_choose(&ethdev->setup, ethdev->claim.id, port, options, err) ||
	    (ethdev->setup.is_staged && !create_staging(ethdev, err)) ||
	    !create_queues(ethdev, err))
		return false;
	ethdev->is_memif = strcmp(ethdev->setup.driver, "net_memif") == 0;
	if (ethdev->is_memif)
		memif_guard_add(port->workers);
	if (!ethdev_setup_apply(&ethdev->setup, port, pool_of(ethdev), err))
		return false;
	rte_eth_stats_get(ethdev->claim.id, &ethdev->stats);
	check_numa(ethdev);
	return true;
}

/* With its queues stopped. */
static void release(struct ethdev *ethdev)
{
	ethdev_events_ignore(&ethdev->events, &ethdev->claim);
	ethdev_release(&ethdev->claim, ethdev->events.health == ETHDEV_GONE);
	ethdev->is_released = true;
}

static void ethdev_free(struct ethdev *ethdev)
{
	if (!ethdev->is_released)
		release(ethdev);
	if (ethdev->is_memif)
		memif_guard_remove();
	for (unsigned i = 0; i < ethdev->device.queue_count; i++)
		ethdev_queue_clear(&ethdev->queues[i]);
	rte_mempool_free(ethdev->staging);
	free(ethdev->queues);
	free(ethdev);
}

static bool ethdev_port_open(struct live_port *port, struct error *err)
{
	struct ethdev *ethdev = calloc(1, sizeof(*ethdev));
	struct ethdev_options options;

	if (!ethdev)
		return error_set(err, "out of memory");
	ethdev->device.port = port;
	name_copy(ethdev->device.name, port->config.name);
	if (!ethdev_options_parse(topology_port_target(&port->config), &options, err) ||
	    !ethdev_claim(&ethdev->claim, &options, err)) {
		free(ethdev);
		return false;
	}
	if (!set_up(ethdev, &options, err) || !device_open(&ethdev->device, err)) {
		ethdev_free(ethdev);
		return false;
	}
	port->driver = ethdev;
	return true;
}

static void ethdev_port_close(struct live_port *port)
{
	struct ethdev *ethdev = port->driver;

	device_detach(&ethdev->device);
	ethdev_free(ethdev);
}

/* Counters. */

/* A counter starts again when the device is reset. */
static uint64_t increase(uint64_t last, uint64_t now)
{
	return now >= last ? now - last : now;
}

static void read_errors(struct ethdev *ethdev)
{
	struct rte_eth_stats now, *last = &ethdev->stats;

	if (rte_eth_stats_get(ethdev->claim.id, &now) != 0)
		return;

	uint64_t missed = increase(last->imissed, now.imissed);
	uint64_t errors = increase(last->ierrors, now.ierrors);

	device_count_drops(&ethdev->device, DROP_DEVICE_OVERRUN, missed);
	device_count_drops(&ethdev->device, DROP_DEVICE_ERROR, errors);
	ethdev->errors.rx_missed += missed;
	ethdev->errors.rx_errors += errors;
	ethdev->errors.rx_no_buffer += increase(last->rx_nombuf, now.rx_nombuf);
	ethdev->errors.tx_errors += increase(last->oerrors, now.oerrors);
	*last = now;
}

static bool takes_calls(const struct ethdev *ethdev)
{
	return ethdev->events.health == ETHDEV_WORKING;
}

static void ethdev_port_count_drops(struct live_port *port)
{
	if (takes_calls(port->driver))
		read_errors(port->driver);
}

static void ethdev_describe(struct device *device, struct device_info *info)
{
	const struct ethdev *ethdev = CONTAINER_OF(device, struct ethdev, device);
	struct rte_eth_link link;

	text_format(info->driver, sizeof(info->driver), "%s", ethdev->setup.driver);
	info->rx_ring = ethdev->setup.rx_ring;
	info->tx_ring = ethdev->setup.tx_ring;
	info->errors = ethdev->errors;
	if (takes_calls(ethdev) && rte_eth_link_get_nowait(ethdev->claim.id, &link) == 0 &&
	    link.link_status == RTE_ETH_LINK_UP && link.link_speed != RTE_ETH_SPEED_NUM_UNKNOWN)
		info->speed_bps = link.link_speed * UINT64_C(1000000);
}

/* Resets and removal. */

/* A driver with no reset of its own sets its device up anew when it starts. */
static bool restart(struct ethdev *ethdev, struct error *err)
{
	int result = rte_eth_dev_reset(ethdev->claim.id);

	if (result == -ENOTSUP)
		result = rte_eth_dev_stop(ethdev->claim.id);
	if (result != 0)
		return error_set(err, "the device cannot be reset: %s", rte_strerror(-result));
	return ethdev_setup_apply(&ethdev->setup, ethdev->device.port, pool_of(ethdev), err) &&
	       device_start(&ethdev->device, err);
}

static void reset(struct ethdev *ethdev)
{
	const struct live_port *port = ethdev->device.port;
	struct error err;

	if (clock_now_ns() < ethdev->reset_ns)
		return;
	device_stop(&ethdev->device);
	/* First, so that an event during the reset asks for another. */
	ethdev_events_set(&ethdev->events, ETHDEV_WORKING);
	if (restart(ethdev, &err)) {
		port_warn(port, "the device asked for a reset, and has been reset");
		rte_eth_stats_get(ethdev->claim.id, &ethdev->stats);
		ethdev->reset_ns = 0;
		return;
	}
	if (!ethdev->reset_ns)
		port_warn(port, "it asked for a reset, but %s; trying again each second", err.text);
	ethdev->reset_ns = clock_now_ns() + RESET_PERIOD_NS;
	ethdev_events_set(&ethdev->events, ETHDEV_NEEDS_RESET);
}

static void let_go(struct ethdev *ethdev)
{
	port_warn(ethdev->device.port, "its device has gone; delete the port and add it again");
	device_stop(&ethdev->device);
	device_set_gone(&ethdev->device);
	release(ethdev);
}

/* A driver that reports no link state counts as up. */
static bool ethdev_port_has_carrier(struct live_port *port)
{
	struct ethdev *ethdev = port->driver;
	struct rte_eth_link link;

	if (ethdev->events.health == ETHDEV_NEEDS_RESET)
		reset(ethdev);
	if (ethdev->events.health == ETHDEV_GONE && !ethdev->is_released)
		let_go(ethdev);
	return takes_calls(ethdev) && (rte_eth_link_get_nowait(ethdev->claim.id, &link) != 0 ||
				       link.link_status == RTE_ETH_LINK_UP);
}

const struct port_type dpdk_port_type = {
	.open = ethdev_port_open,
	.close = ethdev_port_close,
	.has_carrier = ethdev_port_has_carrier,
	.watch_carrier = carrier_poll,
	.count_drops = ethdev_port_count_drops,
	.describe = ethdev_describe,
};
