/* Traffic classes: weights, strict priority, buffer limits and ECN thresholds. */
#include "tests/sim/fabric/net.h"

#define STAR "star:hosts=4"
#define SINK 3
#define PAYLOAD_BYTES 958 /* frames of 1,000 bytes */
#define FRAME_NS UINT64_C(8192)

static struct stream stream_of(unsigned from, uint8_t dscp, unsigned count)
{
	return (struct stream){{.from = from,
				.to = SINK,
				.to_port = 9,
				.dscp = dscp,
				.ecn = ECT,
				.payload_bytes = PAYLOAD_BYTES},
			       .count = count};
}

/* h1, h2 and h3 send in DSCP 10, 46 and 0 at the line's rate. Of 1,200 frames, each gets these. */
static void expect_shares(unsigned first, unsigned second, unsigned third)
{
	struct stream streams[] = {stream_of(0, 10, 1500), stream_of(1, 46, 1500),
				   stream_of(2, 0, 1500)};
	const unsigned expected[] = {first, second, third};
	unsigned got[3] = {0};

	net_clear_logs();
	net_play(streams, 3);
	for (unsigned i = 100; i < 1300; i++)
		got[net.stations[SINK].log[i].packet.from]++;
	for (unsigned i = 0; i < 3; i++)
		assert_true(abs((int)got[i] - (int)expected[i]) <= 2);
}

static void classes_share_by_weight_and_strict_ones_go_first(void **state UNUSED)
{
	net_open(STAR, "rate=1G qos=tc1:dscp=10");
	net_set("qos=tc5:dscp=46");
	expect_shares(400, 400, 400);
	net_set("qos=tc1:weight=70 qos=tc5:weight=23 qos=default:weight=7");
	expect_shares(840, 276, 84);
	net_set("qos=tc1:strict=on");
	expect_shares(1200, 0, 0);
	net_set("qos=tc5:strict=on");
	expect_shares(0, 1200, 0);
	net_set("qos=tc1:strict=off:weight=1 qos=tc5:strict=off:weight=2 "
		"qos=default:weight=default");
	expect_shares(200, 400, 600);

	struct class_counters tc1 = net_status("s1").traffic_classes[1];

	assert_int_equal(tc1.tx_frames + tc1.drops, 5 * 1500);
	net_close();
}

/* The longest that a frame of h1 waited, in frames. h1 sends frame n at n frame times. */
static unsigned overload(uint8_t dscp, unsigned count)
{
	struct stream streams[] = {stream_of(0, dscp, count), stream_of(1, dscp, count)};
	uint64_t start_ns = runner_now_ns(net.runner), longest = 0;

	net_clear_logs();
	net_play(streams, 2);
	for (unsigned i = 0; i < net.stations[SINK].count; i++) {
		const struct arrival *arrival = &net.stations[SINK].log[i];

		longest = MAX(longest,
			      (arrival->time_ns - start_ns) / FRAME_NS - arrival->packet.serial);
	}
	return longest;
}

static void a_queue_holds_its_buffer_limit(void **state UNUSED)
{
	net_open(STAR, "rate=1G mtu=1500 qos=tc1:dscp=10:buffer=20000");
	assert_in_range(overload(10, 200), 20, 23);
	net_set("qos=default:buffer=50000");
	assert_in_range(overload(0, 200), 50, 53);

	/* Far beyond the default of 512 buffers. */
	uint64_t drops = net_drops(DROP_QUEUE_FULL);

	net_set("qos=tc1:buffer=4000000");
	assert_in_range(overload(10, 3900), 3900, 3903);
	assert_int_equal(net_drops(DROP_QUEUE_FULL), drops);
	net_close();
}

static void a_traffic_class_trims_what_may_be_trimmed(void **state UNUSED)
{
	net_open(STAR, "rate=1G trim-dscp=10 qos=tc1:dscp=10:buffer=20000");
	overload(10, 200);
	assert_int_equal(net.stations[SINK].count, 400);
	assert_in_range(net_status("s1").trimmed, 170, 220);
	net_close();
}

static unsigned count_marks(unsigned first, unsigned end)
{
	unsigned marks = 0;

	for (unsigned i = first; i < end; i++)
		marks += net.stations[SINK].log[i].packet.ecn == CE;
	return marks;
}

/* The queue grows by a frame with each that leaves, up to 3,000, and then shrinks. */
static void marks_follow_the_given_thresholds(void **state UNUSED)
{
	const char *const settings[] = {
		"qos=tc1:dscp=10:buffer=4000000:ecn_min=100000:ecn_max=2100000:ecn_probability=20%",
		"qos=default:buffer=4000000:ecn_min=100000:ecn_max=2100000:ecn_probability=20%"};

	for (unsigned i = 0; i < ARRAY_SIZE(settings); i++) {
		net_open(STAR, "rate=1G mtu=1500");
		net_set(settings[i]);
		overload(10, 3000);
		assert_int_equal(count_marks(0, 98), 0);
		/* Means of 50 and 150, with standard deviations of 7 and 11. */
		assert_in_range(count_marks(100, 1100), 22, 78);
		assert_in_range(count_marks(1100, 2098), 106, 194);
		assert_int_equal(count_marks(2102, 3898), 3898 - 2102);
		assert_int_equal(count_marks(5902, 6000), 0);
		assert_int_equal(net_status("s1").traffic_classes[1].ecn_marked,
				 i ? 0 : count_marks(0, 6000));
		net_close();
	}
}

static void a_class_that_goes_sends_what_it_has(void **state UNUSED)
{
	struct stream streams[] = {stream_of(0, 10, 300), stream_of(1, 10, 300)};

	net_open(STAR, "rate=1G qos=tc1:dscp=10:weight=9");
	net_offer(streams, 2, 100 * FRAME_NS);
	assert_true(net_port("s1", "h4").queued_frames[CLASS_TC0 + 1] > 90);
	net_set("qos=default");
	net_play(streams, 2);
	assert_int_equal(net.stations[SINK].count, 600);
	net_close();
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(classes_share_by_weight_and_strict_ones_go_first),
		cmocka_unit_test(a_queue_holds_its_buffer_limit),
		cmocka_unit_test(a_traffic_class_trims_what_may_be_trimmed),
		cmocka_unit_test(marks_follow_the_given_thresholds),
		cmocka_unit_test(a_class_that_goes_sends_what_it_has),
	};

	return net_main(tests, ARRAY_SIZE(tests), argc, argv);
}
