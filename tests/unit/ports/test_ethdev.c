/*
 * An ethdev queue's bursts, against a driver that the test plays. It prepares frames as Intel's
 * drivers do, with DPDK's helper.
 */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <rte_ethdev.h>
#include <rte_net.h>

#include "switch/ports/ethdev/options.h"
#include "switch/ports/ethdev/queue.h"
#include "switch/ports/vnet.h"
#include "tests/unit/ports/frames.h"

#define MSS 1000
#define ACK 0x10
#define CWR 0x80

static struct sample sample, expected;
static struct live_port port;
static struct device device = {.port = &port};
static struct ethdev_queue queue;

static struct {
	unsigned room; /* in its ring */
	bool refuses_requests, refuses_all;
	struct rte_mbuf *sent[OFFLOAD_SEGMENTS_MAX], *arriving;
	unsigned sent_count, drops[DROP_REASON_COUNT];
} driver;

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
typeof(access_port_count_unsent) __wrap_access_port_count_unsent;

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
void __wrap_access_port_count_unsent(UNUSED struct access_port *access,
				     UNUSED const struct rte_mbuf *frame, enum drop_reason reason)
{
	driver.drops[reason]++;
}

static uint16_t prepare(UNUSED void *ring, struct rte_mbuf **frames, uint16_t count)
{
	for (uint16_t i = 0; i < count; i++) {
		assert_int_equal(rte_net_intel_cksum_prepare(frames[i]), 0);
		if (driver.refuses_all ||
		    (driver.refuses_requests && offload_wants_checksum(frames[i])))
			return i;
	}
	return count;
}

static uint16_t send_burst(UNUSED void *ring, struct rte_mbuf **frames, uint16_t count)
{
	static const struct frame_meta cleared;

	count = MIN(count, driver.room);
	driver.room -= count;
	for (uint16_t i = 0; i < count; i++) {
		assert_memory_equal(frame_meta(frames[i]), &cleared, sizeof(cleared));
		driver.sent[driver.sent_count++] = frames[i];
	}
	return count;
}

static uint16_t receive_burst(UNUSED void *ring, struct rte_mbuf **frames, UNUSED uint16_t count)
{
	frames[0] = driver.arriving;
	return 1;
}

static int start(UNUSED void **state)
{
	static void *rings[] = {&driver}, *no_callbacks[1];

	memset(&driver, 0, sizeof(driver));
	driver.room = UINT_MAX;
	rte_eth_fp_ops[0].rx_pkt_burst = receive_burst;
	rte_eth_fp_ops[0].tx_pkt_burst = send_burst;
	rte_eth_fp_ops[0].tx_pkt_prepare = prepare;
	rte_eth_fp_ops[0].rxq = rte_eth_fp_ops[0].txq =
		(struct rte_ethdev_qdata){rings, no_callbacks};
	port.pool = pool;
	queue = (struct ethdev_queue){
		.pool = pool,
		.limits = {.frame_bytes_max = 1522,
			   .buffers_max = 8,
			   .tso_buffers_max = 40,
			   .computes_ip_checksums = true},
	};
	device_add_queue(&device, &queue.queue, 0, &ethdev_busy_ops);
	queue.queue.is_started = true;
	return 0;
}

static void free_sent(void)
{
	rte_pktmbuf_free_bulk(driver.sent, driver.sent_count);
	driver.sent_count = 0;
}

static int stop(void **state)
{
	free_sent();
	ethdev_queue_clear(&queue);
	return pool_check(state);
}

static unsigned transmit(struct rte_mbuf **frames, unsigned count)
{
	return ethdev_busy_ops.transmit(&queue.queue, frames, count);
}

static struct rte_mbuf *plain_frame(uint32_t length, uint16_t piece_bytes)
{
	struct rte_mbuf *frame;

	memset(sample.bytes, 0xab, sizeof(sample.bytes));
	sample.length = length;
	frame = sample_chain(&sample, piece_bytes, piece_bytes);
	frame_meta(frame)->flow = 7;
	return frame;
}

/* As from a tap. */
static struct rte_mbuf *request(const struct shape *shape, uint16_t mss, uint16_t piece_bytes)
{
	struct rte_mbuf *frame;

	sample_build(&sample, shape);
	frame = sample_chain(&sample, 200, piece_bytes);

	struct virtio_net_hdr header = {
		.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM,
		.csum_start = sample.l2_bytes + sample.l3_bytes,
		.csum_offset = sample.field - sample.l2_bytes - sample.l3_bytes,
		.gso_size = mss,
	};

	if (mss)
		header.gso_type = shape->ipv6 ? VIRTIO_NET_HDR_GSO_TCPV6 : VIRTIO_NET_HDR_GSO_TCPV4;
	assert_true(vnet_read(&header, frame));
	return frame;
}

static void assert_sent_in_software(struct shape shape, uint16_t mss)
{
	const struct shape whole = shape;
	uint32_t step = mss ?: whole.payload_bytes;

	assert_int_equal(driver.sent_count, (whole.payload_bytes + step - 1) / step);
	for (unsigned i = 0; i < driver.sent_count; i++, shape.ip_id++) {
		shape.skipped_bytes = i * step;
		shape.payload_bytes = MIN(step, whole.payload_bytes - i * step);
		sample_build(&expected, &shape);
		sample_finish(&expected, &shape);
		while (expected.length < 60)
			expected.bytes[expected.length++] = 0;
		assert_int_equal(driver.sent[i]->ol_flags, 0);
		assert_frame_is(driver.sent[i], &expected);
		shape.tcp_flags &= ~CWR;
	}
	free_sent();
}

static void short_frames_are_padded(UNUSED void **state)
{
	for (uint32_t length = 14; length <= 61; length++) {
		struct rte_mbuf *frame = plain_frame(length, 100);

		assert_int_equal(transmit(&frame, 1), 1);
		expected = sample;
		memset(expected.bytes + length, 0, 60);
		expected.length = MAX(length, 60);
		assert_frame_is(driver.sent[0], &expected);
		free_sent();
	}
}

static void frames_keep_their_order_whichever_way_they_go(UNUSED void **state)
{
	struct rte_mbuf *frames[] = {plain_frame(100, 100), plain_frame(1000, 100),
				     plain_frame(1523, 2000), plain_frame(800, 100)};
	struct rte_mbuf *first = frames[0], *last = frames[3];

	assert_int_equal(transmit(frames, 4), 4);
	assert_int_equal(driver.sent_count, 3);
	assert_ptr_equal(driver.sent[0], first);
	assert_int_equal(driver.sent[1]->data_len, 1000); /* of too many buffers */
	assert_ptr_equal(driver.sent[2], last);
	assert_int_equal(driver.drops[DROP_TOO_BIG], 1);
}

static void usual_requests_are_left_to_the_device(UNUSED void **state)
{
	for (unsigned i = 0; i < 12; i++) {
		uint16_t mss = i >= 8 ? MSS : 0;
		struct shape shape = {.ipv6 = i & 1,
				      .tags = i >> 1 & 1,
				      .udp = i & 4,
				      .payload_bytes = mss ? 30000 : 500};
		struct rte_mbuf *frame = request(&shape, mss, 2000), *original = frame;

		assert_int_equal(transmit(&frame, 1), 1);
		assert_ptr_equal(driver.sent[0], original);
		assert_true(offload_wants_checksum(original));
		assert_int_equal(offload_wants_segments(original), mss != 0);
		assert_int_equal(!!(original->ol_flags & RTE_MBUF_F_TX_IP_CKSUM),
				 mss && !shape.ipv6);
		free_sent();
	}
}

static void unusual_requests_are_met_in_software(UNUSED void **state)
{
	static const struct {
		struct shape shape;
		uint16_t mss, piece_bytes;
	} cases[] = {
		{{.payload_bytes = 1}, 0, 2000},
		{{.payload_bytes = 500, .tags = 2}, 0, 2000},
		{{.payload_bytes = 500, .ip_option_bytes = 8, .udp = true}, 0, 2000},
		{{.payload_bytes = 500, .ip_option_bytes = 8, .ipv6 = true}, 0, 2000},
		{{.payload_bytes = 1400}, 0, 100},
		{{.payload_bytes = 5001, .tcp_flags = ACK}, 250, 2000},
		{{.payload_bytes = 5000, .tcp_flags = ACK | CWR}, MSS, 2000},
		{{.payload_bytes = 5000, .ipv6 = true}, MSS, 100},
		{{.payload_bytes = MSS}, MSS, 2000},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rte_mbuf *frame =
			request(&cases[i].shape, cases[i].mss, cases[i].piece_bytes);

		assert_int_equal(transmit(&frame, 1), 1);
		assert_sent_in_software(cases[i].shape, cases[i].mss);
	}
}

static void shared_headers_are_not_written(UNUSED void **state)
{
	const struct shape shape = {.payload_bytes = 5000};
	struct rte_mbuf *frame = request(&shape, MSS, 2000),
			*clone = rte_pktmbuf_clone(frame, pool);

	assert_int_equal(transmit(&frame, 1), 1);
	assert_frame_is(clone, &sample);
	rte_pktmbuf_free(clone);
	assert_sent_in_software(shape, MSS);
}

/* The driver has changed the frame's checksums by the time that it refuses. */
static void what_the_driver_refuses_is_done_in_software(UNUSED void **state)
{
	struct rte_mbuf *frame;

	driver.refuses_requests = true;
	for (unsigned i = 0; i < 4; i++) {
		uint16_t mss = i & 2 ? MSS : 0;
		const struct shape shape = {.ipv6 = i & 1, .payload_bytes = mss ? 5500 : 500};

		frame = request(&shape, mss, 2000);
		assert_int_equal(transmit(&frame, 1), 1);
		assert_sent_in_software(shape, mss);
	}
	driver.refuses_all = true;
	frame = plain_frame(100, 100);
	assert_int_equal(transmit(&frame, 1), 1);
	assert_int_equal(driver.sent_count, 0);
	assert_int_equal(driver.drops[DROP_DEVICE_ERROR], 1);
}

static void a_full_ring_loses_and_repeats_no_segment(UNUSED void **state)
{
	const struct shape shape = {.payload_bytes = 9500};
	struct rte_mbuf *frame = request(&shape, MSS, 2000);

	driver.room = 0;
	assert_int_equal(transmit(&frame, 1), 0);
	driver.refuses_requests = true;
	for (unsigned round = 1; round <= 4; round++) {
		driver.room = 3;
		assert_int_equal(transmit(&frame, 1), round == 4);
	}
	assert_sent_in_software(shape, MSS);
}

static void a_frame_that_the_port_drops_halfway_is_forgotten(UNUSED void **state)
{
	const struct shape shape = {.payload_bytes = 700};
	struct rte_mbuf *frame = request(&(struct shape){.payload_bytes = 9000}, 100, 2000);

	driver.room = 3;
	assert_int_equal(transmit(&frame, 1), 0);
	rte_pktmbuf_free(frame);
	free_sent();
	driver.room = UINT_MAX;
	frame = request(&shape, 100, 2000);
	assert_int_equal(transmit(&frame, 1), 1);
	assert_sent_in_software(shape, 100);
}

static void a_received_chain_becomes_one_buffer(UNUSED void **state)
{
	struct rte_mbuf *frames[DEVICE_RECEIVE_MAX];

	driver.arriving = plain_frame(1500, 1024);
	assert_int_equal(ethdev_busy_ops.receive(&queue.queue, frames), 1);
	assert_int_equal(frames[0]->nb_segs, 1);
	assert_frame_is(frames[0], &sample);
	rte_pktmbuf_free(frames[0]);
}

static void our_options_are_taken_out_of_the_devargs(UNUSED void **state)
{
	static const char *const refused[][2] = {
		{"x,rx_ring=1000", "rx_ring: 1000 is no power of 2; try 1024"},
		{"x,tx_ring=64", "tx_ring: "},
		{"x,rx_ring", "rx_ring: "},
		{"x,max_queues=17", "max_queues: "},
		{"x,offloads=tso", "offloads: "},
	};
	struct ethdev_options options;
	struct error err;

	assert_true(ethdev_options_parse("3B:00.1,rx_ring=4096,representor=[0,2],offloads=off",
					 &options, &err));
	assert_string_equal(options.devargs, "0000:3b:00.1,representor=[0,2]");
	assert_true(options.is_pci && !options.offloads && options.rx_ring == 4096);
	assert_true(ethdev_options_parse("net_x0,rx_ring_size=3", &options, &err));
	assert_string_equal(options.devargs, "net_x0,rx_ring_size=3");
	assert_true(!options.is_pci && options.offloads);
	assert_int_equal(ethdev_ring_buffers("x,rx_ring=4096,tx_ring=256,max_queues=2", 3), 8704);
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
		assert_false(ethdev_options_parse(refused[i][0], &options, &err));
		assert_memory_equal(err.text, refused[i][1], strlen(refused[i][1]));
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(short_frames_are_padded),
		TEST(frames_keep_their_order_whichever_way_they_go),
		TEST(usual_requests_are_left_to_the_device),
		TEST(unusual_requests_are_met_in_software),
		TEST(shared_headers_are_not_written),
		TEST(what_the_driver_refuses_is_done_in_software),
		TEST(a_full_ring_loses_and_repeats_no_segment),
		TEST(a_frame_that_the_port_drops_halfway_is_forgotten),
		TEST(a_received_chain_becomes_one_buffer),
		TEST(our_options_are_taken_out_of_the_devargs),
	};

	return cmocka_run_group_tests(tests, pool_start, NULL);
}
