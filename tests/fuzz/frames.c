/*
 * Any frames and offload requests, through a switch and two NICs with their snooping, their local
 * messages and their manager. What leaves fits its port, and every buffer comes back.
 *
 * The input is a byte that chooses a fabric with VLANs or without, and a list of: a byte of `enum
 * how`, two of length, a virtio-net header if it asks for one, and the frame. seeds.py writes the
 * same.
 */
#include <sanitizer/lsan_interface.h>

#include "control/pcap/describe.h"
#include "control/topology/load.h"
#include "dataplane/packet/tag.h"
#include "switch/offline/runner/runner.h"
#include "switch/ports/vnet.h"
#include "tests/fuzz/checksums.h"
#include "tests/fuzz/script.h"

#define MTU WIRE_MTU_MIN
#define ACCESS_PORTS 4
#define FRAMES_MAX 16

enum how {
	HOW_PORT = ACCESS_PORTS - 1,
	HOW_OFFLOAD = 4,
	HOW_CHECKSUMS = 8, /* make the IP header's and the ICMP or group message's right */
	HOW_EXACT = 16,    /* in a block of its own size, so that ASan sees a read past its end */
	HOW_CHAIN = 32,    /* add two buffers of zeros */
	HOW_WAIT = 64,
	HOW_WAIT_LONG = 128,
};

struct station {
	uint32_t node;
	bool offloads, is_trunk;
	struct access_port *access;
};

#define COMMON \
	"mtu: 1280\nswitch_defaults: {pfc_dscp: 26, pfc_watchdog: 1ms}\n" \
	"links: [h1:s1, {ends: h2:s1, rate: 1G}]\n" /* so that it cuts frames, and queues */

/* The second has the addresses of pcaps/routed.py. */
static const char *const fabrics[] = {
	COMMON "hosts: 2\n",
	COMMON
	"hosts: [{name: h1, vlan: 10}, {name: h2, vlan: 30}]\n"
	"switches: [{ports: [{spec: 'tap:even', vlans: [10, 20]}, {spec: 'tap:odd', vlan: 20}]}]\n"
	"vlans:\n"
	"- {id: 10, gateway: 10.0.10.254/24, gateway6: 'fd00:10::fe/64'}\n"
	"- {id: 20, gateway: 10.0.20.254/24, gateway6: 'fd00:20::fe/64'}\n"
	"- {id: 30, gateway: 10.0.30.254/24, mtu: 576}\n"
	"routes: [{to: 192.0.2.0/24, via: [10.0.30.1, 10.0.20.9]}]\n"
	"neighbours: [{address: 10.0.30.1, mac: '02:00:00:00:1e:01'}]\n",
};

static struct topology *topologies[ARRAY_SIZE(fabrics)], *topology;
static struct pools pools;

static void start_once(void)
{
	const struct pool_sizes sizes = {16384, 32768, MTU};
	struct error err;

	for (unsigned i = 0; i < ARRAY_SIZE(fabrics); i++) {
		struct topology_source *source =
			topology_source_from_text("fabric", fabrics[i], &err);

		require(source && (topologies[i] = topology_load_source(source, NULL, NULL, &err)));
		topology_source_free(source);
	}
	require(eal_start(0, NULL, &err) && pools_create(&pools, &sizes, &err));
	/* Only the EAL's memory points to these, and LeakSanitizer does not search it. */
	__lsan_ignore_object(pools.frames->pool_data);
	__lsan_ignore_object(pools.small->pool_data);
}

static unsigned check_and_free(void *device, struct rte_mbuf **frames, unsigned count)
{
	const struct station *station = device;

	for (unsigned i = 0; i < count; i++) {
		const char *fault;

		require(rte_mbuf_check(frames[i], true, &fault) == 0);
		require(offload_wire_bytes(frames[i]) <= MTU + FRAME_OVERHEAD_BYTES);
		require(!topology->vlan_count || station->is_trunk || !frame_is_tagged(frames[i]));
		require(station->offloads ||
			(!offload_wants_checksum(frames[i]) && !offload_wants_segments(frames[i])));
	}
	rte_pktmbuf_free_bulk(frames, count);
	return count;
}

static void free_block(void *block, void *shared)
{
	free(block);
	free(shared);
}

static void attach_block(struct rte_mbuf *frame, uint16_t length)
{
	struct rte_mbuf_ext_shared_info *shared = malloc(sizeof(*shared));
	void *block = malloc(MAX(length, 1));

	require(shared && block);
	*shared = (struct rte_mbuf_ext_shared_info){free_block, shared, 1};
	rte_pktmbuf_attach_extbuf(frame, block, (uintptr_t)block, length, shared);
}

static struct rte_mbuf *make_frame(unsigned how, const uint8_t *bytes, uint16_t length)
{
	struct rte_mbuf *frame = rte_pktmbuf_alloc(pools.frames);

	require(frame);
	if (how & HOW_EXACT)
		attach_block(frame, length);

	uint8_t *data = memcpy(rte_pktmbuf_append(frame, length), bytes, length);

	if (how & HOW_CHECKSUMS)
		mend_checksums(data, length);
	require(strlen(describe_frame(data, length, length).text) > 0);
	for (int i = 0; how & HOW_CHAIN && i < 2; i++) {
		struct rte_mbuf *piece = rte_pktmbuf_alloc(pools.frames);

		require(piece);
		memset(rte_pktmbuf_append(piece, 555), 0, 555);
		require(rte_pktmbuf_chain(frame, piece) == 0);
	}
	return frame;
}

static void send_one(struct runner *runner, struct station *stations, struct script *script)
{
	unsigned how = script_byte(script);
	size_t length = script_byte(script) << 8;
	uint8_t request[sizeof(struct virtio_net_hdr)] = {0};
	struct virtio_net_hdr header;

	length += script_byte(script);
	for (size_t i = 0; how & HOW_OFFLOAD && i < sizeof(request); i++)
		request[i] = script_byte(script);
	memcpy(&header, request, sizeof(header));
	length = MIN(MIN(length, MTU + FRAME_OVERHEAD_BYTES), (size_t)(script->end - script->at));

	struct rte_mbuf *frames[OFFLOAD_SEGMENTS_MAX] = {make_frame(how, script->at, length)};
	unsigned count = 1;

	script->at += length;
	if (!vnet_read(&header, frames[0])) {
		rte_pktmbuf_free(frames[0]);
		return;
	}
	if (frames[0]->ol_flags & RTE_MBUF_F_TX_UDP_SEG) /* as a tap's device does */
		count = offload_segment(frames[0], pools.frames, frames);
	for (unsigned i = 0; i < count; i++)
		fabric_receive(runner_fabric(runner), stations[how & HOW_PORT].access, &frames[i],
			       1, runner_now_ns(runner));
	runner_run(runner,
		   runner_now_ns(runner) +
			   (how & HOW_WAIT ? NS_PER_MS : 1) * (how & HOW_WAIT_LONG ? 99999 : 1),
		   NULL, NULL);
}

static void plug(struct runner *runner, struct station *station, unsigned index)
{
	const struct access_port_config config = {
		.name = index % 2 ? "odd" : "even",
		.spec = "fuzz",
		.offloads = station->offloads,
		.transmit = check_and_free,
		.device = station,
	};
	struct error err;

	station->access = access_port_create(&config, &err);
	require(station->access && fabric_plug(runner_fabric(runner), station->node,
					       station->access, runner_now_ns(runner), &err));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct station stations[ACCESS_PORTS] = {{0, true, true, NULL},
						 {0, false, false, NULL},
						 {1, true, false, NULL},
						 {2, false, false, NULL}};
	struct script script = script_of(data, size);
	struct error err;

	if (!topology)
		start_once();
	topology = topologies[script_byte(&script) % ARRAY_SIZE(fabrics)];

	struct runner *runner = runner_create(topology, &pools, &err);

	require(runner);
	for (unsigned i = 0; i < ACCESS_PORTS; i++)
		plug(runner, &stations[i], i);
	for (unsigned i = 0; i < FRAMES_MAX && script.at < script.end; i++)
		send_one(runner, stations, &script);
	runner_run(runner, runner_now_ns(runner) + NS_PER_MS, NULL, NULL);
	for (unsigned i = 0; i < ACCESS_PORTS; i++) {
		fabric_unplug(runner_fabric(runner), stations[i].access, runner_now_ns(runner));
		access_port_destroy(stations[i].access);
	}
	runner_destroy(runner);
	require(rte_mempool_full(pools.frames) && rte_mempool_full(pools.small));
	return 0;
}
