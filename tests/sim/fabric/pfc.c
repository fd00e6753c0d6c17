/* Priority flow control, with senders that have no congestion control. */
#include "switch/fabric/sizing.h"
#include "tests/sim/fabric/rig.h"

#define SENDERS 32
#define PFC "pfc-dscp=26 "
#define PORTS \
	"switches:\n- name: s1\n  ports:\n  - {name: a, spec: 'tap:a', rate: 1G}\n" \
	"  - {name: b, spec: 'tap:b', rate: 1G, delay: 50us}\n  - {name: c, spec: 'tap:c', rate: " \
	"1G}\n"

static struct stream roce(unsigned from, unsigned to, uint32_t payload_bytes, unsigned count)
{
	return (struct stream){{ROCE(4), .from = from, .to = to, .from_port = 1000 + from,
				.dscp = 26, .payload_bytes = payload_bytes},
			       .count = count};
}

static void incast(unsigned senders, uint32_t payload_bytes, unsigned count)
{
	struct stream streams[SENDERS];

	for (unsigned i = 0; i < senders; i++)
		streams[i] = roce(i, senders, payload_bytes, count);
	net_play(streams, senders);
	net_run(100 * NS_PER_S);
}

static void expect_in_order(unsigned station, unsigned count)
{
	unsigned next[STATIONS_MAX] = {0};

	assert_int_equal(net_drops(DROP_REASON_COUNT), 0);
	assert_int_equal(net.stations[station].count, count);
	for (unsigned i = 0; i < count; i++) {
		const struct packet *packet = &net.stations[station].log[i].packet;

		assert_int_equal(packet->serial, next[packet->from]++);
	}
}

static void an_incast_loses_nothing_and_keeps_the_link_full(void **state UNUSED)
{
	static const struct {
		const char *source, *options;
		uint64_t rate_bps;
		uint32_t payload_bytes, count;
	} cases[] = {
		{"star:hosts=33", PFC "rate=100G delay=1us mtu=4200", 100000000000, 4096, 150},
		{"star:hosts=33", PFC "rate=800G delay=5us mtu=9000", 800000000000, 8900, 500},
		{"star:hosts=33", PFC "rate=10G delay=10us mtu=1500", 10000000000, 18, 700},
		{"star:hosts=33", PFC "rate=10M mtu=1280", 10000000, 1200, 80},
		{"star:hosts=33", PFC "rate=100M delay=10ms mtu=1500", 100000000, 1400, 600},
		{"leaf-spine:leaves=3,spines=2,hosts=33", PFC "rate=25G delay=2us mtu=1500",
		 25000000000, 1024, 200},
	};

	for (unsigned i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct station *sink = &net.stations[SENDERS];
		unsigned total = SENDERS * cases[i].count;

		net_open(cases[i].source, cases[i].options);
		incast(SENDERS, cases[i].payload_bytes, cases[i].count);
		expect_in_order(SENDERS, total);
		assert_true(net_status("h1").pfc_received > 0);
		assert_float_equal((double)(sink->log[total - 1].time_ns - sink->log->time_ns) *
					   (double)cases[i].rate_bps / 8e9 / (total - 1) /
					   (sink->log->length + 24),
				   1, 0.001);
		net_close();
	}
	net_open("star:hosts=33", "rate=100G delay=1us mtu=4200");
	incast(SENDERS, 4096, 150);
	assert_true(net_drops(DROP_QUEUE_FULL) > SENDERS * 150 / 2);
	net_close();
}

/* One slow link, and whatever lengthens the time until a pause has its effect. */
static void headroom_follows_jitter_rules_and_unlimited_links(void **state UNUSED)
{
#define SLOW_SINK(others) \
	"hosts: 3\nlinks: [{ends: h3:s1, rate: 50M}, {ends: 'h[1-2]:s1'" others "}]\n"
	static const char *const sources[] = {
		SLOW_SINK(""),
		SLOW_SINK(", delay: 100us"),
		SLOW_SINK(", rate: 1G, jitter: 300us"),
		SLOW_SINK(", rate: 1G") "rules: [{name: r, link: h1:s1, delay: 1ms}]\n",
	};

	for (unsigned i = 0; i < ARRAY_SIZE(sources); i++) {
		net_open(sources[i], PFC "mtu=1500");
		incast(2, 18, 12000);
		assert_int_equal(net_drops(DROP_REASON_COUNT), 0);
		assert_int_equal(net.stations[2].count, 24000);
		assert_true(net_status("s1").pfc_sent > 0);
		net_close();
	}
}

static void other_classes_pass_a_paused_one(void **state UNUSED)
{
	net_open(PORTS, PFC);
	net_send_pause(2, 1000, 60);
	net_run(10 * NS_PER_US);

	uint64_t paused_ns = runner_now_ns(net.runner) - 10 * NS_PER_US + 84 * 8;

	net_send(&(struct packet){ROCE(4), .to = 2, .dscp = 26, .serial = 1});
	net_send(&(struct packet){.to = 2, .to_port = 9, .serial = 2});
	net_run(NS_PER_S);
	assert_int_equal(net.stations[2].log[0].packet.serial, 2);
	/* A quantum is 512 bit times. */
	assert_int_equal(net.stations[2].log[1].time_ns - paused_ns,
			 1000 * 512 + (net.stations[2].log[1].length + 24) * 8);
	assert_int_equal(net_port("s1", "c").pfc.paused_ns, 1000 * 512);
	net_close();
}

static void a_device_that_ignores_pauses_loses_only_its_own(void **state UNUSED)
{
	struct stream streams[] = {roce(0, 2, 1000, 12000), roce(1, 2, 1000, 2000)};

	net_open(PORTS, PFC "mtu=1500");
	incast(2, 1000, 3000);
	expect_in_order(2, 6000);
	assert_true(net.stations[0].pauses && net.stations[1].pauses);
	net_set_policy(PORTS "rules: [{name: r, port: a, filter: pfc, drop: true}]\n", "");
	net_set("qos=tc3:buffer=20000");
	net_send_pause(2, UINT16_MAX, 60);
	net_offer(streams, 2, 30 * NS_PER_MS);
	net_send_pause(2, UINT16_MAX, 60);
	net_play(streams, 2);
	assert_true(net_port("s1", "a").drops_by_reason[DROP_PFC_HEADROOM] > 0);
	assert_int_equal(net_port("s1", "b").drops + net_port("s1", "c").drops, 0);
	net_close();
}

/* Port a's cable holds 2,112 frames, which take 0.15 ms to send and are then 1 ms on their way. */
static void a_pause_waits_for_no_room_on_the_cable(void **state UNUSED)
{
	struct stream short_frames = {{.from = 1, .payload_bytes = 18}, .count = 2500};
	struct stream lossless = roce(0, 2, 1000, 5);

	net_open(
		"switches:\n- name: s1\n  qos: {tc3: {buffer: 2000}}\n  ports:\n"
		"  - {name: a, spec: 'tap:a', rate: 10G, delay: 1ms}\n"
		"  - {name: b, spec: 'tap:b', rate: 10G}\n  - {name: c, spec: 'tap:c', rate: 1M}\n",
		PFC "mtu=9000");
	net_offer(&lossless, 1, NS_PER_MS);
	net_run(500 * NS_PER_US);
	net_offer(&short_frames, 1, NS_PER_MS);
	net_run(400 * NS_PER_US);
	assert_true(net_port("s1", "a").queued_frames[CLASS_DEFAULT] > 0);
	assert_int_equal(net_port("s1", "a").pfc.sent, 1);
	net_close();
}

static void malformed_frames_pause_nothing(void **state UNUSED)
{
	net_open(PORTS, PFC);
	for (unsigned length = 14; length < 34; length++)
		net_send_pause(2, UINT16_MAX, length);
	net_run(NS_PER_MS);
	assert_int_equal(net_drops(DROP_BAD_PFC), 20);
	assert_int_equal(net_port("s1", "c").pfc.paused, 0);
	net_set("pfc-dscp=none");
	net_send_pause(2, UINT16_MAX, 60);
	net_run(NS_PER_MS);
	assert_int_equal(net_drops(DROP_REASON_COUNT), 21);
	assert_int_equal(net_port("s1", "c").pfc.paused, 0);
	net_close();
}

/* h3 pauses its NIC without end, and that reaches h1, which has frames for h2 behind those for h3.
 */
static void the_watchdog_ends_a_storm(void **state UNUSED)
{
	for (unsigned on = 0; on < 2; on++) {
		struct stream stuck = roce(0, 2, 1000, 3000), behind = roce(0, 1, 1000, 10);

		net_open("star:hosts=3",
			 on ? PFC "mtu=1500 pfc-watchdog=20ms" : PFC "mtu=1500 pfc-watchdog=off");
		for (unsigned ms = 0; ms < 60; ms++) {
			net_send_pause(2, UINT16_MAX, 60);
			if (net_offer(&stuck, 1, NS_PER_MS) && net_offer(&behind, 1, NS_PER_MS))
				net_run(NS_PER_MS);
			if (ms == 18)
				assert_int_equal(net_drops(DROP_REASON_COUNT), 0);
		}
		assert_int_equal(net.stations[1].count, on ? 10 : 0);
		assert_int_equal(net_status("h3").pfc_storms, on);
		assert_int_equal(net_drops(DROP_PFC_WATCHDOG), on ? 3000 : 0);
		net_send_pause(2, 0, 60);
		stuck.count += 5;
		net_play(&stuck, 1);
		assert_int_equal(net.stations[2].count, on ? 5 : 3005);
		net_close();
	}
}

/* Whatever happens to a fabric that is paused, it is lossless again afterwards. */
static void no_change_leaves_a_port_paused(void **state UNUSED)
{
	for (unsigned change = 0; change < 5; change++) {
		struct stream streams[] = {roce(0, 2, 1000, 2000), roce(1, 2, 1000, 2000)};

		net_open("star:hosts=3", PFC "rate=1G mtu=1500 pfc-watchdog=off");
		net_offer(streams, 2, 5 * NS_PER_MS);
		if (change == 0)
			net_set("pfc-dscp=none");
		else if (change == 1)
			fabric_restart(runner_fabric(net.runner), 0, runner_now_ns(net.runner));
		else if (change < 4)
			net_set_link(change == 2 ? "h1:s1" : "h3:s1", "up", "off");
		else
			net_move(2, "h3");
		net_play(streams, 2);
		net_set("pfc-dscp=26");
		net_set_link("h1:s1", "up", "on");
		net_set_link("h3:s1", "up", "on");
		net_run(NS_PER_S);
		net_send(&(struct packet){.from = 2, .to = EVERYBODY});
		net_run(NS_PER_S);
		net_clear_logs();
		incast(2, 1000, 1000);
		assert_int_equal(net.stations[2].count, 2000);
		assert_int_equal(
			net_port("s1", "h1").pfc.pausing | net_port("s1", "h2").pfc.pausing, 0);
		net_close();
	}
}

static void shards_lose_nothing_either(void **state UNUSED)
{
	for (unsigned shards = 2; shards <= 4; shards++) {
		rig_open("hosts: 5\nlinks: [{ends: h5:s1, rate: 5G}]\n", PFC "rate=100G mtu=1500",
			 shards, shards);
		for (const char *const *host = (const char *[]){"h1", "h2", "h3", "h4", "h5", NULL};
		     *host; host++)
			rig_plug(*host, 0);
		rig_send(&(struct packet){.from = 4, .to = EVERYBODY});
		rig_run(NS_PER_S);
		rig.pause_ns = 100 * NS_PER_US;
		for (unsigned i = 0; i < 6000; i++)
			rig_send(&(struct packet){ROCE(4), .from = i % 4, .to = 4, .dscp = 26,
						  .serial = i / 4, .payload_bytes = 1000});
		rig_run(NS_PER_S);
		assert_int_equal(rig.guests[4].received, 6000);
		assert_int_equal(rig.guests[4].late, 0);
		assert_true(RIG_SUM(pfc_sent) > 0);
		rig_close();
	}
}

static void the_pools_hold_every_budget(void **state UNUSED)
{
	const char *const sources[] = {"leaf-spine:leaves=2,spines=2,hosts=4",
				       PORTS "rules: [{name: r, port: a, delay: 10ms}]\n"};

	for (unsigned i = 0; i < ARRAY_SIZE(sources); i++) {
		net_open(sources[i], "pfc-dscp=26,34 qos=tc4:buffer=8M");

		struct pool_sizes sizes = fabric_pool_sizes(net.topology, 0);
		uint64_t budgets = 0;

		for (uint32_t node = 0; node < net.topology->node_count; node++)
			for (unsigned class = CLASS_DEFAULT; class < CLASS_PAUSE; class ++)
				if (class != CLASS_TRIMMED)
					budgets +=
						fabric_node_status(runner_fabric(net.runner), node)
							.class_buffers_budget[class];
		assert_true(budgets > 2 * (uint64_t)(8 << 20) / 9000 && budgets < sizes.frames);
		net_close();
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_incast_loses_nothing_and_keeps_the_link_full),
		cmocka_unit_test(headroom_follows_jitter_rules_and_unlimited_links),
		cmocka_unit_test(other_classes_pass_a_paused_one),
		cmocka_unit_test(a_device_that_ignores_pauses_loses_only_its_own),
		cmocka_unit_test(a_pause_waits_for_no_room_on_the_cable),
		cmocka_unit_test(malformed_frames_pause_nothing),
		cmocka_unit_test(the_watchdog_ends_a_storm),
		cmocka_unit_test(no_change_leaves_a_port_paused),
		cmocka_unit_test(shards_lose_nothing_either),
		cmocka_unit_test(the_pools_hold_every_budget),
	};

	return net_main(tests, ARRAY_SIZE(tests), argc, argv);
}
