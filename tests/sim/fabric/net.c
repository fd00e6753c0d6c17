#include "tests/sim/fabric/net.h"

#include <sys/mman.h>
#include <unistd.h>

#include "control/topology/link.h"
#include "control/topology/load.h"
#include "control/topology/settings.h"

#define LOG_LENGTH 40000
#define POLL_NS (2 * NS_PER_US)

struct net net;

/* IEEE 802.3, annex 31D: the addresses, the type, the opcode and the priorities. Then their times.
 */
static const uint8_t pause_start[] = {1, 0x80, 0xc2, 0,    0, 1, 0, 0, 0,
				      0, 0,    0,    0x88, 8, 1, 1, 0, 1 << 3};

static uint64_t now_ns(void)
{
	return runner_now_ns(net.runner);
}

static unsigned log_frames(void *device, struct rte_mbuf **frames, unsigned count)
{
	struct station *station = device;

	assert_true(station->count + count <= LOG_LENGTH);
	for (unsigned i = 0; i < count; i++) {
		const uint8_t *bytes = rte_pktmbuf_mtod(frames[i], const uint8_t *);

		if (memcmp(bytes + 12, pause_start + 12, 4) != 0) {
			station->log[station->count++] = (struct arrival){
				packet_read(frames[i]), frames[i]->pkt_len, now_ns()};
		} else if (bytes[17] & 1 << 3) {
			station->pauses++;
			station->is_paused = bytes[24] | bytes[25];
		}
	}
	rte_pktmbuf_free_bulk(frames, count);
	return count;
}

struct topology *net_load(const char *source, const char *options)
{
	json_t *object = json_object();
	int file = memfd_create("topology", 0);
	char key[32], value[128], path[32];
	struct error err;

	for (int length; sscanf(options, " %31[^=]=%127s%n", key, value, &length) == 2;
	     options += length)
		json_object_set_new(object, key, json_string(value));
	dprintf(file, "%s", source);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);

	struct topology *topology =
		topology_load(strchr(source, '\n') ? path : source, object, &err);

	if (!topology)
		fail_msg("%s", err.text);
	json_decref(object);
	close(file);
	return topology;
}

static void plug_station(uint32_t node, const char *name)
{
	struct station *station = &net.stations[net.station_count++];
	const struct access_port_config config = {
		.name = name, .spec = "test", .transmit = log_frames, .device = station};
	struct error err;

	*station = (struct station){.access = access_port_create(&config, &err),
				    .log = malloc(LOG_LENGTH * sizeof(*station->log))};
	assert_true(fabric_plug(runner_fabric(net.runner), node, station->access, now_ns(), &err));
}

void net_open(const char *source, const char *options)
{
	struct error err;

	net = (struct net){.topology = net_load(source, options)};
	net.runner = runner_create(net.topology, &pools, &err);
	assert_non_null(net.runner);
	for (uint32_t node = net.topology->switch_count; node < net.topology->node_count; node++)
		plug_station(node, "tap");
	for (uint32_t i = 0; i < net.topology->port_count; i++)
		plug_station(net.topology->ports[i].node, net.topology->ports[i].name);
	for (unsigned i = 0; i < 2 * net.station_count; i++)
		net_send(&(struct packet){.from = i / 2, .to = EVERYBODY, .shape = i % 2 * 4});
	net_run(NS_PER_S);
	net_clear_logs();
	for (unsigned reason = 0; reason < DROP_REASON_COUNT; reason++)
		net.early_drops[reason] = net_drops(reason);
}

void net_close(void)
{
	net_run(NS_PER_S);
	for (uint32_t node = 0; node < net.topology->node_count; node++) {
		struct node_status status = fabric_node_status(runner_fabric(net.runner), node);

		for (unsigned class = 0; class < CLASS_COUNT; class ++)
			assert_int_equal(status.class_buffers_used[class], 0);
	}
	assert_int_equal(net_drops(DROP_NO_BUFFER) + net_drops(DROP_HOP_LIMIT), 0);
	pools_check(NULL);
	for (struct station *station = net.stations; station < net.stations + net.station_count;
	     station++) {
		fabric_unplug(runner_fabric(net.runner), station->access, now_ns());
		access_port_destroy(station->access);
		free(station->log);
	}
	runner_destroy(net.runner);
	topology_free(net.topology);
}

void net_move(unsigned station, const char *node)
{
	struct access_port *access = net.stations[station].access;
	struct error err;

	fabric_unplug(runner_fabric(net.runner), access, now_ns());
	assert_true(fabric_plug(runner_fabric(net.runner), net_node(node), access, now_ns(), &err));
	net_run(NS_PER_S);
}

void net_run(uint64_t duration_ns)
{
	runner_run(net.runner, now_ns() + duration_ns, NULL, NULL);
}

void net_clear_logs(void)
{
	for (unsigned i = 0; i < net.station_count; i++)
		net.stations[i].count = 0;
}

void net_send(const struct packet *packet)
{
	struct access_port *access = net.stations[packet->from].access;
	struct rte_mbuf *frame = packet_frame(packet);

	while (!access_port_has_room(access))
		net_run(POLL_NS);
	fabric_receive(runner_fabric(net.runner), access, &frame, 1, now_ns());
}

/* Returns when to come back. */
static uint64_t feed(struct stream *stream)
{
	for (; stream->sent < stream->count; stream->sent++) {
		struct packet packet = stream->packet;
		const struct station *station = &net.stations[packet.from];

		if (stream->due_ns > now_ns())
			return stream->due_ns;
		if (!access_port_has_room(station->access) ||
		    (station->is_paused && !station->is_deaf))
			return now_ns() + POLL_NS;
		packet.serial += stream->sent;
		packet.from_port += stream->flows ? stream->sent % stream->flows : 0;
		net_send(&packet);
		stream->due_ns = now_ns() + stream->every_ns;
	}
	return TIME_NEVER;
}

bool net_offer(struct stream *streams, unsigned count, uint64_t duration_ns)
{
	for (uint64_t end_ns = now_ns() + duration_ns; now_ns() < end_ns;) {
		uint64_t next_ns = TIME_NEVER;

		for (unsigned i = 0; i < count; i++) {
			uint64_t due_ns = feed(&streams[i]);

			next_ns = MIN(next_ns, due_ns);
		}
		if (next_ns == TIME_NEVER)
			return true;
		net_run(MIN(next_ns, end_ns) - now_ns());
	}
	return false;
}

void net_play(struct stream *streams, unsigned count)
{
	assert_true(net_offer(streams, count, 1000 * NS_PER_S));
	net_run(NS_PER_S);
}

uint32_t net_node(const char *name)
{
	struct error err;
	uint32_t node;

	assert_true(topology_find_node(net.topology, name, &node, &err));
	return node;
}

void net_set_link(const char *name, const char *key, const char *value)
{
	struct error err;
	uint32_t link;

	assert_true(topology_find_link(net.topology, name, &link, &err));
	assert_true(link_params_set(&net.topology->links[link].params, key, value, &err));
	fabric_set_link(runner_fabric(net.runner), link, &net.topology->links[link].params,
			now_ns());
}

void net_set(const char *settings)
{
	char key[32], value[128];
	struct error err;

	for (int length; sscanf(settings, " %31[^=]=%127s%n", key, value, &length) == 2;
	     settings += length)
		for (uint32_t i = 0; i < net.topology->node_count; i++) {
			struct topology_node *node = &net.topology->nodes[i];

			if (!settings_set(&node->settings, key, value, &err))
				fail_msg("%s", err.text);
			fabric_set_settings(runner_fabric(net.runner), i, node, now_ns());
		}
}

void net_set_policy(const char *source, const char *options)
{
	struct fabric *fabric = runner_fabric(net.runner);
	struct topology *topology = net_load(source, options);
	struct error err;
	struct policy *policy = policy_create(topology, fabric_policy(fabric), &err);

	assert_non_null(policy);
	policy_destroy(fabric_set_policy(fabric, policy, now_ns()));
	topology_free(topology);
}

struct rule_counters net_rule(unsigned index)
{
	return policy_rule_counters(fabric_policy(runner_fabric(net.runner)), index);
}

void net_send_pause(unsigned station, uint16_t quanta, unsigned length)
{
	uint8_t bytes[60] = {[24] = quanta >> 8, [25] = quanta & 0xff};

	memcpy(bytes, pause_start, sizeof(pause_start));

	struct rte_mbuf *frame = packet_chain(bytes, length, length);

	fabric_receive(runner_fabric(net.runner), net.stations[station].access, &frame, 1,
		       now_ns());
}

struct node_status net_status(const char *node)
{
	return fabric_node_status(runner_fabric(net.runner), net_node(node));
}

struct port_status net_port(const char *node, const char *port)
{
	struct port_status ports[STATIONS_MAX];
	size_t count = fabric_list_ports(runner_fabric(net.runner), net_node(node), ports,
					 ARRAY_SIZE(ports));
	size_t at = 0;

	while (at < count && strcmp(ports[at].name, port) != 0)
		at++;
	assert_true(at < count);
	return ports[at];
}

uint64_t net_drops(enum drop_reason reason)
{
	uint64_t sum = 0;

	for (unsigned i = 0; i < DROP_REASON_COUNT; i++) {
		if (i != reason && reason != DROP_REASON_COUNT)
			continue;
		for (uint32_t node = 0; node < net.topology->node_count; node++)
			sum += fabric_node_status(runner_fabric(net.runner), node).drops[i];
		sum -= net.early_drops[i];
	}
	return sum;
}

unsigned net_count_late(unsigned station)
{
	unsigned late = 0, highest = 0;

	for (unsigned i = 0; i < net.stations[station].count; i++) {
		unsigned serial = net.stations[station].log[i].packet.serial;

		late += serial < highest;
		highest = MAX(highest, serial);
	}
	return late;
}

int net_main(const struct CMUnitTest *tests, size_t count, int argc, char **argv)
{
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return _cmocka_run_group_tests(argv[0], tests, count, pools_start, pools_stop);
}
