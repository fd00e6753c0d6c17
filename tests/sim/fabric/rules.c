/* Rules, and the rates and faults of ports on devices. */
#include "control/pcap/filter.h"
#include "tests/sim/fabric/rig.h"

#define STAR "hosts: 3\nlink_defaults: {rate: 1G}\n"
#define PORTS(params) \
	"switches:\n- name: s1\n  ports:\n  - {name: a, spec: 'tap:a'" params "}\n" \
	"  - {name: b, spec: 'tap:b'}\n  - {name: c, spec: 'tap:c'}\n"
#define RULES(list) "rules: [" list "]\n"
#define RULE(fields) RULES("{name: r, " fields "}")

/* Serials count from 1, so that the Nth frame has serial N. */
static void play(unsigned from, unsigned to, struct packet packet, unsigned count)
{
	packet.from = from;
	packet.to = to;
	packet.serial = 1;
	packet.payload_bytes += packet.payload_bytes ? 0 : 100;
	net_clear_logs();
	net_play(&(struct stream){packet, .count = count}, 1);
}

/* A character for each of the first serials: whether it reached the station. */
static const char *arrivals(unsigned station, unsigned count)
{
	static char text[64];

	memset(text, '-', count);
	text[count] = '\0';
	for (unsigned i = 0; i < net.stations[station].count; i++)
		text[net.stations[station].log[i].packet.serial - 1] = 'x';
	return text;
}

static uint64_t transit_ns(unsigned from, unsigned to)
{
	uint64_t sent_ns = runner_now_ns(net.runner);

	play(from, to, (struct packet){.to_port = 9}, 1);
	assert_int_equal(net.stations[to].count, 1);
	return net.stations[to].log->time_ns - sent_ns;
}

static void selectors_pick_exactly(void **state UNUSED)
{
	static const struct {
		const char *source, *arrivals;
		unsigned hits;
	} cases[] = {
		{STAR RULE("link: h1:s1, drop: true"), "------------", 12},
		{STAR RULE("link: h1:s1, nth: 3, drop: true"), "xx-xxxxxxxxx", 1},
		{STAR RULE("link: s1:h2, from: s1, nth: 3, burst: 2, drop: true"), "xx--xxxxxxxx",
		 2},
		{STAR RULE("link: s1:h2, from: h2, drop: true"), "xxxxxxxxxxxx", 0},
		{STAR RULE("host: h1, every: 4, corrupt: true"), "xxx-xxx-xxx-", 3},
		{STAR RULE("port: s1:h1, direction: in, every: 5, burst: 2, drop: true"),
		 "xxxx--xxx--x", 4},
		{STAR RULE("port: h2:tap, direction: out, nth: 12, drop: true"), "xxxxxxxxxxx-", 1},
		{STAR RULE("port: h1:tap, nth: 1, drop: true"), "-xxxxxxxxxxx", 1},
		/* One rule does not shift another's count. */
		{STAR RULES("{name: r, host: h1, nth: 3, drop: true}, {name: q, host: h1, nth: 5, "
			    "drop: true}"),
		 "xx-x-xxxxxxx", 1},
	};

	for (unsigned i = 0; i < ARRAY_SIZE(cases); i++) {
		net_open(STAR, "");
		net_set_policy(cases[i].source, "");
		play(0, 1, (struct packet){.to_port = 9}, 12);
		assert_string_equal(arrivals(1, 12), cases[i].arrivals);
		assert_int_equal(net_rule(0).hits, cases[i].hits);
		assert_int_equal(net_drops(DROP_RULE) + net_drops(DROP_BAD_FCS),
				 12 - net.stations[1].count);
		net_close();
	}
}

static void a_share_is_met_in_bursts_and_follows_the_seed(void **state UNUSED)
{
	uint64_t hits[3];

	for (unsigned run = 0; run < 3; run++) {
		net_open(
			STAR RULE("host: h1, filter: udp port 9, share: 20%, burst: 4, drop: true"),
			run == 2 ? "seed=2" : "seed=1");
		play(0, 1, (struct packet){.to_port = 9}, 20000);
		hits[run] = net_rule(0).hits;
		/* 1,000 bursts, with a standard deviation below 32. */
		assert_in_range(hits[run], 4000 - 4 * 128, 4000 + 4 * 128);
		for (unsigned i = 1; i < net.stations[1].count; i++)
			assert_int_equal((net.stations[1].log[i].packet.serial -
					  net.stations[1].log[i - 1].packet.serial) %
						 4,
					 1);
		net_close();
	}
	assert_true(hits[0] == hits[1] && hits[0] != hits[2]);
}

static void filters_skip_tags_unless_they_name_them(void **state UNUSED)
{
	net_open(STAR RULES("{name: r, host: h1, filter: roce, drop: true}, "
			    "{name: q, host: h1, filter: vlan and udp port 9, drop: true},"
			    "{name: p, host: h1, filter: chunk and not repeat, drop: true}"),
		 "");
	for (unsigned shape = 0; shape <= 4; shape += 4) {
		play(0, 1, (struct packet){ROCE(4), .shape = shape}, 2);
		assert_string_equal(arrivals(1, 2), "--");
		play(0, 1, (struct packet){.to_port = 9, .shape = shape}, 2);
		assert_string_equal(arrivals(1, 2), shape ? "--" : "xx");
	}
	play(0, 1, (struct packet){PEER(64, 0)}, 1);
	assert_string_equal(arrivals(1, 1), "-");
	play(0, 1, (struct packet){PEER(64, 1)}, 1);
	assert_string_equal(arrivals(1, 1), "x");
	play(0, 1, (struct packet){PEER(96, 0)}, 1);
	assert_string_equal(arrivals(1, 1), "x");
	net_close();
}

static void our_words_match_the_messages_that_they_name(void **state UNUSED)
{
	/* UP, DOWN, ACK, JOIN, a peer's data, its repeat and a peer's feedback; and RoCE. */
	const struct packet packets[] = {{TREE(1)},     {TREE(2)},     {TREE(4)},     {TREE(16)},
					 {PEER(64, 0)}, {PEER(64, 1)}, {PEER(96, 1)}, {ROCE(4)}};
	const char *const cases[][2] = {
		{"sumwire", "xxxxxxx-"},  {"chunk", "x---xx--"},  {"result", "-x------"},
		{"feedback", "--x---x-"}, {"repeat", "-----x--"}, {"not roce", "xxxxxxx-"},
	};
	struct error err;

	for (unsigned i = 0; i < ARRAY_SIZE(cases); i++) {
		struct capture_filter *filter = capture_filter_create(cases[i][0], &err);

		for (unsigned k = 0; k < ARRAY_SIZE(packets); k++) {
			struct packet packet = packets[k];
			uint8_t bytes[256];

			packet.payload_bytes = 100;

			uint32_t length = packet_write(bytes, &packet);

			assert_int_equal(capture_filter_matches(filter, bytes, length, length),
					 cases[i][1][k] == 'x');
		}
		capture_filter_destroy(filter);
	}
}

/* Four segments of 1,000 bytes in one frame, on links that would otherwise carry it whole. */
static void a_rule_counts_segments(void **state UNUSED)
{
	const char *const places[] = {
		"hosts: 2\n" RULE("host: h1, filter: tcp, nth: 2, drop: true"),
		PORTS("") RULE("port: a, filter: tcp, nth: 2, drop: true")};

	for (unsigned i = 0; i < ARRAY_SIZE(places); i++) {
		net_open(places[i], "rate=unlimited");
		play(0, 1,
		     (struct packet){TCP(ACK), .payload_bytes = 4000, .segment_bytes = 1000,
				     .partial_checksum = true},
		     1);
		assert_int_equal(net_rule(0).matched, 4);
		assert_int_equal(net.stations[1].count, 3);
		assert_int_equal(net.stations[1].log[1].packet.tcp_sequence, 2000);
		net_close();
	}
}

static void delays_add_up_and_hold_up_no_other_frame(void **state UNUSED)
{
	net_open(STAR, "");

	uint64_t plain_ns = transit_ns(0, 1);

	net_set_policy(
		STAR RULES("{name: r, host: h1, delay: 3ms}, {name: q, port: s1:h1, delay: 4ms}"),
		"");
	assert_int_equal(transit_ns(0, 1), plain_ns + 7 * NS_PER_MS);
	assert_int_equal(transit_ns(1, 0), plain_ns + 4 * NS_PER_MS);
	/* The link keeps its rate: 1,000 frames of 1,066 bytes with their gaps take 8.5 ms. */
	play(0, 1, (struct packet){.to_port = 9, .payload_bytes = 1000}, 1000);
	assert_int_equal(net_count_late(1), 0);
	assert_int_equal(net.stations[1].log[999].time_ns - net.stations[1].log[0].time_ns,
			 999 * 1066 * 8);
	net_set_policy(STAR RULE("host: h1, nth: 2, delay: 1ms"), "");
	play(0, 1, (struct packet){.to_port = 9}, 10);
	assert_int_equal(net_count_late(1), 1);
	assert_int_equal(net.stations[1].log[9].packet.serial, 2);
	net_close();
}

static void a_rule_that_stays_keeps_its_count_and_one_that_goes_loses_nothing(void **state UNUSED)
{
	net_open(STAR, "");
	net_set_policy(STAR RULE("host: h1, nth: 5, drop: true"), "");
	play(0, 1, (struct packet){.to_port = 9}, 3);
	net_set_policy(
		STAR RULES(
			"{name: q, host: h1, delay: 1s}, {name: r, host: h1, nth: 5, drop: true}"),
		"");
	net_clear_logs();
	net_offer(&(struct stream){{.to = 1, .serial = 1, .payload_bytes = 100}, .count = 3}, 1,
		  NS_PER_MS);
	net_run(NS_PER_MS);
	assert_int_equal(net_rule(1).matched, 6);
	net_set_policy(STAR, "");
	net_run(2 * NS_PER_S);
	assert_string_equal(arrivals(1, 3), "x-x");
	net_close();
}

static void only_corruption_counts_as_a_links_loss(void **state UNUSED)
{
	const char *const sources[] = {STAR RULE("host: h1, every: 4, drop: true"),
				       STAR RULE("host: h1, every: 4, delay: 50ms"),
				       STAR RULE("host: h1, every: 4, corrupt: true")};

	for (unsigned i = 0; i < ARRAY_SIZE(sources); i++) {
		net_open(sources[i], "");
		net_offer(&(struct stream){{.to = 1, .payload_bytes = 1000}, .count = 5000}, 1,
			  NS_PER_S);

		float loss = fabric_link_port(runner_fabric(net.runner), 0, 1)->quality.loss;

		assert_true(i == 2 ? loss > 0.15 && loss < 0.35 : loss == 0);
		assert_int_equal(net_port("s1", "h1").drops_by_reason[DROP_BAD_FCS] > 0, i == 2);
		net_close();
	}
}

static void mirrors_copy_and_do_not_feed_each_other(void **state UNUSED)
{
	net_open(STAR, "");
	net_set_policy(STAR RULE("link: h1:s1, every: 2, mirror: h3"), "");
	play(0, 1, (struct packet){.to_port = 9, .partial_checksum = true}, 6);
	assert_string_equal(arrivals(1, 6), "xxxxxx");
	assert_string_equal(arrivals(2, 6), "-x-x-x");
	net_close();
	net_open(PORTS("") RULES("{name: r, port: b, mirror: c}, {name: q, port: c, mirror: b}"),
		 "");
	play(0, 1, (struct packet){.to_port = 9}, 6);
	assert_int_equal(net.stations[1].count, 6);
	assert_int_equal(net.stations[2].count, 6);
	net_close();
}

static void a_port_has_its_rate_and_faults_in_both_directions(void **state UNUSED)
{
	for (unsigned from = 0; from < 2; from++) {
		const struct station *station = &net.stations[!from];

		net_open(PORTS(", rate: 100M, delay: 2ms"), "");
		assert_int_equal(transit_ns(from, !from), 2 * NS_PER_MS + (uint64_t)166 * 80);
		play(from, !from, (struct packet){.to_port = 9, .payload_bytes = 1000}, 400);
		assert_int_equal(station->count, 400);
		assert_int_equal(station->log[399].time_ns - station->log[0].time_ns,
				 399 * 1066 * 80);
		net_set_policy(PORTS(", loss: 10%, duplicate: 20%, jitter: 10us"), "");
		net_clear_logs();
		net_play(&(struct stream){{.from = from, .to = !from, .payload_bytes = 100},
					  .every_ns = NS_PER_US,
					  .count = 10000},
			 1);
		assert_in_range(net_drops(DROP_LINK_LOSS), 880, 1120);
		assert_in_range(station->count, 10600, 11000);
		assert_true(net_count_late(!from) > 1000);
		net_set_policy(PORTS(", mtu: 1280"), "");
		play(from, !from, (struct packet){.to_port = 9, .payload_bytes = 1400}, 1);
		assert_int_equal(net_drops(DROP_LINK_MTU), 1);
		net_set_policy(PORTS(""), "");
		assert_int_equal(transit_ns(from, !from), 0);
		net_close();
	}
}

static void rules_are_exact_among_shards(void **state UNUSED)
{
	for (unsigned shards = 2; shards <= 4; shards++) {
		rig_open("hosts: 4\n" RULES(
				 "{name: r, link: s1:h3, filter: udp port 9, every: 7, drop: true},"
				 "{name: q, link: s1:h3, filter: udp port 9, every: 10, mirror: "
				 "h4}"),
			 "rate=unlimited", shards, shards);
		for (const char *const *host = (const char *[]){"h1", "h2", "h3", "h4", NULL};
		     *host; host++)
			rig_plug(*host, 0);
		rig_send(&(struct packet){.from = 2, .to = EVERYBODY});
		rig_run(NS_PER_S);
		rig.guests[3].received = 0;
		rig.pause_ns = 20 * NS_PER_US;
		for (unsigned i = 0; i < 210; i++)
			rig_send(&(struct packet){.from = i % 2, .to = 2, .to_port = 9});
		rig_run(NS_PER_S);
		assert_int_equal(rig.guests[2].received, 180);
		assert_int_equal(rig.guests[3].received, 21);
		assert_int_equal(policy_rule_counters(fabric_policy(rig.fabrics[1]), 0).hits, 30);
		rig_close();
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(selectors_pick_exactly),
		cmocka_unit_test(a_share_is_met_in_bursts_and_follows_the_seed),
		cmocka_unit_test(filters_skip_tags_unless_they_name_them),
		cmocka_unit_test(our_words_match_the_messages_that_they_name),
		cmocka_unit_test(a_rule_counts_segments),
		cmocka_unit_test(delays_add_up_and_hold_up_no_other_frame),
		cmocka_unit_test(a_rule_that_stays_keeps_its_count_and_one_that_goes_loses_nothing),
		cmocka_unit_test(only_corruption_counts_as_a_links_loss),
		cmocka_unit_test(mirrors_copy_and_do_not_feed_each_other),
		cmocka_unit_test(a_port_has_its_rate_and_faults_in_both_directions),
		cmocka_unit_test(rules_are_exact_among_shards),
	};

	return net_main(tests, ARRAY_SIZE(tests), argc, argv);
}
