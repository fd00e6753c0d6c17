#include "switch/ports/ethdev/setup.h"

#include "switch/dpdk/eal.h"
#include "switch/ports/ethdev/traits.h"

#define RSS_FIELDS (RTE_ETH_RSS_IP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP)
#define TX_CHECKSUMS (RTE_ETH_TX_OFFLOAD_TCP_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM)
#define TX_SEGMENTS (TX_CHECKSUMS | RTE_ETH_TX_OFFLOAD_TCP_TSO | RTE_ETH_TX_OFFLOAD_MULTI_SEGS)

static bool check(int result, const char *action, struct error *err)
{
	return result == 0 ||
	       error_set(err, "the device cannot %s: %s", action, rte_strerror(-result));
}

static bool choose_mtu(struct ethdev_setup *setup, const struct rte_eth_dev_info *info,
		       const struct live_port *port, struct error *err)
{
	uint32_t mtu =
		MIN(info->max_mtu, info->max_rx_pktlen - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN);
	struct rte_eth_rxmode *mode = &setup->config.rxmode;

	if (mtu < port->mtu && port->is_tunnel) {
		error_format(err, "use a device that takes it");
		return port_refuse_mtu(port, mtu, err);
	}
	if (mtu < port->mtu)
		port_warn(port, "its MTU is %u, so longer frames end as too_big; pass --mtu %u",
			  mtu, mtu);
	mode->mtu = MIN(mtu, port->mtu);
	/* A NIC may not be able to fill a whole jumbo buffer. */
	if (mode->mtu > RTE_ETHER_MTU)
		mode->offloads = info->rx_offload_capa & RTE_ETH_RX_OFFLOAD_SCATTER;
	setup->limits.frame_bytes_max = MIN(mode->mtu + FRAME_OVERHEAD_BYTES, info->max_rx_pktlen);
	return true;
}

static void choose_queues(struct ethdev_setup *setup, const struct rte_eth_dev_info *info,
			  unsigned wanted)
{
	uint64_t fields = info->flow_type_rss_offloads & RSS_FIELDS;
	unsigned offered = MIN(info->max_rx_queues, info->max_tx_queues);
	unsigned count = fields || setup->traits & TRAIT_STEERS_FLOWS ? MIN(wanted, offered) : 1;

	count = MAX(count, 1);
	setup->queue_count =
		setup->traits & TRAIT_POWER_OF_2_QUEUES ? rte_align32prevpow2(count) : count;
	if (setup->queue_count > 1 && fields) {
		setup->config.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
		setup->config.rx_adv_conf.rss_conf.rss_hf = fields;
	}
}

static bool choose_rings(struct ethdev_setup *setup, const struct live_port *port,
			 const struct ethdev_options *options, struct error *err)
{
	bool is_lossless = setup->traits & TRAIT_LOSSLESS;

	setup->rx_ring = options->rx_ring ?: is_lossless ? ETHDEV_TX_RING : ETHDEV_RX_RING;
	setup->tx_ring = options->tx_ring ?: ETHDEV_TX_RING;
	if (!check(rte_eth_dev_adjust_nb_rx_tx_desc(setup->id, &setup->rx_ring, &setup->tx_ring),
		   "size its rings", err))
		return false;
	if ((options->rx_ring && options->rx_ring != setup->rx_ring) ||
	    (options->tx_ring && options->tx_ring != setup->tx_ring))
		port_warn(port, "its driver makes that rx_ring=%u,tx_ring=%u", setup->rx_ring,
			  setup->tx_ring);
	return true;
}

/* A switch leaves checksums to the hosts to verify, and merges no frames, so all are TX offloads.
 */
static void choose_offloads(struct ethdev_setup *setup, const struct rte_eth_dev_info *info,
			    bool is_wanted)
{
	uint64_t offered = info->tx_offload_capa, chosen = RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	struct ethdev_tx_limits *limits = &setup->limits;

	setup->offloads.checksums = is_wanted && (offered & TX_CHECKSUMS) == TX_CHECKSUMS;
	setup->offloads.segments = is_wanted && (offered & TX_SEGMENTS) == TX_SEGMENTS;
	if (setup->offloads.checksums)
		chosen |= TX_CHECKSUMS;
	if (setup->offloads.segments)
		chosen |= TX_SEGMENTS | RTE_ETH_TX_OFFLOAD_IPV4_CKSUM;
	chosen &= offered;
	setup->config.txmode.offloads = chosen;
	limits->computes_ip_checksums = chosen & RTE_ETH_TX_OFFLOAD_IPV4_CKSUM;
	/* A limit of 0 is none. A chain that is near the ring's size might never find room. */
	limits->tso_buffers_max =
		MIN(info->tx_desc_lim.nb_seg_max ?: UINT16_MAX, setup->tx_ring / 2);
	limits->buffers_max =
		MIN(info->tx_desc_lim.nb_mtu_seg_max ?: UINT16_MAX, setup->tx_ring / 2);
	if (!(chosen & RTE_ETH_TX_OFFLOAD_MULTI_SEGS))
		limits->buffers_max = 1;
	if (setup->is_staged)
		limits->buffers_max = 0;
}

bool ethdev_setup_choose(struct ethdev_setup *setup, uint16_t id, const struct live_port *port,
			 const struct ethdev_options *options, struct error *err)
{
	struct rte_eth_dev_info info;

	if (!check(rte_eth_dev_info_get(id, &info), "describe itself", err))
		return false;
	*setup = (struct ethdev_setup){
		.id = id,
		.driver = info.driver_name,
		.traits = ethdev_traits(info.driver_name),
		.config.intr_conf.rmv = !!(*info.dev_flags & RTE_ETH_DEV_INTR_RMV),
	};
	setup->is_staged = setup->traits & TRAIT_SHARES_POOL && !eal_has_user_arguments();
	if (!choose_mtu(setup, &info, port, err) || !choose_rings(setup, port, options, err))
		return false;
	choose_queues(setup, &info, MIN(options->max_queues, port_count_workers(port)));
	choose_offloads(setup, &info, options->offloads && !setup->is_staged && !port->is_tunnel);
	return true;
}

/* Some drivers, those of VFs above all, tell their device the MTU only in this call. */
static bool set_mtu(const struct ethdev_setup *setup, struct error *err)
{
	int result = setup->traits & TRAIT_BORROWS_INTERFACE
			     ? 0
			     : rte_eth_dev_set_mtu(setup->id, setup->config.rxmode.mtu);

	return result == 0 || result == -ENOTSUP ||
	       error_set(
		       err,
		       "the device refuses an MTU of %u: %s; pass a lower --mtu, or for a VF raise "
		       "its PF's",
		       setup->config.rxmode.mtu, rte_strerror(-result));
}

static bool set_up_queues(const struct ethdev_setup *setup, struct rte_mempool *pool,
			  struct error *err)
{
	int node = rte_eth_dev_socket_id(setup->id);

	for (uint16_t i = 0; i < setup->queue_count; i++)
		if (!check(rte_eth_rx_queue_setup(setup->id, i, setup->rx_ring, node, NULL, pool),
			   "set up a receive queue", err) ||
		    !check(rte_eth_tx_queue_setup(setup->id, i, setup->tx_ring, node, NULL),
			   "set up a transmit queue", err))
			return false;
	return true;
}

/* Promiscuous mode does not include multicast on a VF. Drivers that filter nothing have neither. */
static void accept_all_frames(uint16_t id, const struct live_port *port)
{
	int unicast = rte_eth_promiscuous_enable(id), multicast = rte_eth_allmulticast_enable(id);

	if (unicast != 0 || (multicast != 0 && multicast != -ENOTSUP))
		port_warn(
			port,
			"it has no %s mode, and may filter by address; for a VF, run `ip link set "
			"PF vf N trust on spoofchk off`",
			unicast ? "promiscuous" : "all-multicast");
}

bool ethdev_setup_apply(const struct ethdev_setup *setup, const struct live_port *port,
			struct rte_mempool *pool, struct error *err)
{
	if (!check(rte_eth_dev_configure(setup->id, setup->queue_count, setup->queue_count,
					 &setup->config),
		   "be configured", err) ||
	    !set_mtu(setup, err) || !set_up_queues(setup, pool, err) ||
	    !check(rte_eth_dev_start(setup->id), "start", err))
		return false;
	accept_all_frames(setup->id, port);
	return true;
}
