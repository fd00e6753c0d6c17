/* Routing between machines that answer ARP, on every shape of fabric and with several workers. */
#include <rte_ip.h>

#include "base/net/headers.h"
#include "tests/sim/fabric/rig.h"

#define MACHINES 4
#define ROUNDS 20
#define GATEWAY 254
#define VLANS "vlans: [{id: 10, gateway: 10.0.10.254/24}, {id: 20, gateway: 10.0.20.254/24}]\n"
#define HOSTS \
	"hosts: [{name: h1, vlan: 10}, {name: h2, vlan: 20}, {name: h3, vlan: 20}, " \
	"{name: h4, vlan: 10}]\n"
#define CLOS \
	VLANS HOSTS "switches: ['leaf[1-2]', 'spine[1-2]']\n" \
		    "links: ['h[1-2]:leaf1', 'h[3-4]:leaf2', 'leaf[1-2]:spine[1-2]']\n"
#define PLANES VLANS HOSTS "switches: 2\nlinks: ['h[1-4]:s[1-2]']\n"
#define TWO_NETWORKS \
	VLANS HOSTS "switches: [up1, up2, rail1, rail2]\nlinks: ['h[1-2]:up1', 'h[3-4]:up2', " \
		    "'h[1,3]:rail1', 'h[2,4]:rail2']\n"
#define PORTS \
	VLANS "switches:\n- {name: s1, ports: [{spec: 'tap:h1', vlan: 10}, " \
	      "{spec: 'tap:h2', vlan: 20}]}\n- {name: s2, ports: [{spec: 'tap:h3', vlan: 20}, " \
	      "{spec: 'tap:h4', vlan: 10}]}\nlinks: [s1:s2]\n"

struct __attribute__((packed, may_alias)) arp_frame {
	struct eth_header ethernet;
	struct arp_header arp;
};

struct __attribute__((packed, may_alias)) udp_frame {
	struct eth_header ethernet;
	struct ipv4_header ip;
	struct udp_header udp;
};

static struct machine {
	uint8_t vlan;
	bool owes_answer;
	unsigned others; /* frames for other machines */
	unsigned sent[MACHINES], received[MACHINES];
} machines[MACHINES];

static struct mac mac_of(unsigned machine)
{
	return (struct mac){{2, 0, 0, 0, 0, machine + 1}};
}

static struct mac gateway_of(uint8_t vlan)
{
	return (struct mac){{2, 0x54, 10, 0, vlan, GATEWAY}};
}

static uint32_t address_of(unsigned machine)
{
	return htobe32(IPV4(10, 0, machines[machine].vlan, machine + 1));
}

static void take_packet(unsigned number, const struct udp_frame *frame)
{
	struct machine *machine = &machines[number];
	unsigned from = (be32toh(frame->ip.from) & 0xff) - 1;

	assert_int_equal(frame->ip.to, address_of(number));
	assert_int_equal(frame->ip.ttl, 63);
	assert_int_equal(rte_raw_cksum(&frame->ip, sizeof(frame->ip)), 0xffff);
	assert_true(mac_equal(frame->ethernet.from, gateway_of(machine->vlan)));
	assert_int_equal(frame->udp.checksum, machine->received[from]++);
}

static unsigned receive(void *device, struct rte_mbuf **frames, unsigned count)
{
	struct machine *machine = device;
	unsigned number = machine - machines;

	for (unsigned i = 0; i < count; i++) {
		const struct arp_frame *frame = rte_pktmbuf_mtod(frames[i], const void *);

		if (frame->ethernet.type == htobe16(ETH_P_ARP)) {
			assert_int_equal(frame->arp.operation, htobe16(ARP_REQUEST));
			assert_true(mac_equal(frame->arp.sender_mac, gateway_of(machine->vlan)));
			machine->owes_answer |= frame->arp.target_ip == address_of(number);
		} else if (mac_equal(frame->ethernet.to, mac_of(number))) {
			take_packet(number, (const void *)frame);
		} else {
			machine->others += !mac_is_group(frame->ethernet.to);
		}
	}
	rte_pktmbuf_free_bulk(frames, count);
	return count;
}

static void *new_frame(struct rte_mbuf **frame, unsigned from, uint16_t type)
{
	*frame = rte_pktmbuf_alloc(pools.frames);

	void *data = memset(rte_pktmbuf_append(*frame, ETH_ZLEN), 0, ETH_ZLEN);

	eth_write(data, gateway_of(machines[from].vlan), mac_of(from), 0, type);
	return data;
}

static void answer(unsigned from)
{
	uint8_t vlan = machines[from].vlan;
	struct rte_mbuf *frame;
	struct arp_frame *reply = new_frame(&frame, from, ETH_P_ARP);

	reply->arp = (struct arp_header){htobe16(1),
					 htobe16(ETH_P_IP),
					 6,
					 4,
					 htobe16(ARP_REPLY),
					 mac_of(from),
					 address_of(from),
					 gateway_of(vlan),
					 htobe32(IPV4(10, 0, vlan, GATEWAY))};
	machines[from].owes_answer = false;
	rig_receive(from, frame);
}

/* The UDP checksum is a serial number. */
static void send_packet(unsigned from, unsigned to)
{
	struct rte_mbuf *frame;
	struct udp_frame *packet = new_frame(&frame, from, ETH_P_IP);

	packet->ip = (struct ipv4_header){
		IPV4_NO_OPTIONS,         .length = htobe16(28),    .ttl = 64,
		.protocol = IPPROTO_UDP, .from = address_of(from), .to = address_of(to)};
	packet->ip.checksum = ~rte_raw_cksum(&packet->ip, sizeof(packet->ip));
	packet->udp =
		(struct udp_header){htobe16(9), htobe16(9), htobe16(8), machines[from].sent[to]++};
	rig_receive(from, frame);
}

static void run_and_answer(uint64_t duration_ns)
{
	rig_run(duration_ns);
	for (unsigned i = 0; i < MACHINES; i++)
		if (machines[i].owes_answer)
			answer(i);
}

/* Each sends to those in the other VLAN. Nothing may be lost, repeated or out of order. */
static void exchange(void)
{
	for (unsigned round = 0; round < ROUNDS; round++) {
		for (unsigned i = 0; i < MACHINES * MACHINES; i++)
			if (machines[i / MACHINES].vlan != machines[i % MACHINES].vlan)
				send_packet(i / MACHINES, i % MACHINES);
		run_and_answer(30 * NS_PER_US);
	}
	for (unsigned i = 0; i < 4; i++)
		run_and_answer(5 * NS_PER_MS);
	for (unsigned i = 0; i < MACHINES * MACHINES; i++)
		assert_int_equal(machines[i % MACHINES].received[i / MACHINES],
				 machines[i / MACHINES].sent[i % MACHINES]);
	for (unsigned i = 0; i < MACHINES; i++)
		assert_int_equal(machines[i].others, 0);
	assert_int_equal(rig_drops(DROP_REASON_COUNT), 0);
	assert_int_equal(RIG_SUM(addresses_moved), 0);
}

static void open_fabric(const char *source, unsigned workers, uint64_t seed)
{
	rig_open(source, "", workers, seed);
	for (unsigned i = 0; i < MACHINES; i++) {
		const char name[] = {'h', (char)('1' + i), '\0'};
		const struct access_port_config config = {
			.host = name, .spec = "test", .transmit = receive, .device = &machines[i]};

		machines[i] = (struct machine){.vlan = i == 1 || i == 2 ? 20 : 10};
		rig_plug_device(rig.topology->port_count ? i < 2 ? "s1" : "s2" : name, i % workers,
				config);
	}
}

/* Takes the VLANs, routes and hosts of another topology. */
static void change_to(const char *source)
{
	struct topology *topology = net_load(source, "");
	struct error err;

	for (unsigned i = 0; i < rig.count; i++)
		network_destroy(fabric_set_network(
			rig.fabrics[i], fabric_build_network(topology, &err), rig.now_ns));
	topology_free(topology);
}

static void every_fabric_routes_with_any_workers(void **state UNUSED)
{
	static const char *const fabrics[] = {CLOS, PLANES, TWO_NETWORKS, PORTS};

	for (unsigned i = 0; i < 3 * ARRAY_SIZE(fabrics); i++) {
		open_fabric(fabrics[i / 3], 1 + i % 3, i);
		rig.pause_ns = i % 3 ? 200 * NS_PER_US : 0;
		exchange();
		assert_int_equal(RIG_SUM(routed), 8 * ROUNDS);
		rig_close();
	}
}

static void a_change_elsewhere_keeps_what_is_known(void **state UNUSED)
{
	open_fabric(CLOS, 2, 1);
	exchange();

	uint64_t requests = RIG_SUM(neighbour_requests), floods = RIG_SUM(flooded);

	change_to(CLOS "routes: [{to: 0.0.0.0/0, via: 10.0.10.99}]\n");
	exchange();
	assert_int_equal(RIG_SUM(neighbour_requests), requests);
	assert_int_equal(RIG_SUM(flooded), floods);
	rig_close();
}

static void a_longer_route_takes_a_known_neighbour_away(void **state UNUSED)
{
	open_fabric(CLOS, 2, 1);
	exchange();
	change_to(CLOS "routes: [{to: 10.0.20.3/32, via: blackhole}]\n");
	send_packet(0, 2);
	send_packet(0, 1);
	rig_run(NS_PER_MS);
	assert_int_equal(rig_drops(DROP_BLACKHOLE), 1);
	assert_int_equal(machines[1].received[0], ROUNDS + 1);
	rig_close();
}

static void waiting_packets_survive_a_change_or_are_counted(void **state UNUSED)
{
	open_fabric(CLOS, 2, 1);
	send_packet(0, 2);
	rig_run(NS_PER_MS);
	change_to(CLOS);
	exchange();
	for (unsigned i = 0; i < rig.count; i++)
		fabric_restart(rig.fabrics[i], 0, rig.now_ns);
	rig_run(NS_PER_MS);
	send_packet(0, 2);
	rig_run(NS_PER_MS);
	change_to("hosts: 4\nswitches: 4\nlinks: ['h[1-4]:s1', 's1:s[2-4]']\n");
	assert_int_equal(rig_drops(DROP_NET_UNREACHABLE), 1);
	rig_close();
}

static void a_machine_follows_its_port_into_another_vlan(void **state UNUSED)
{
	char moved[] = PORTS;

	open_fabric(PORTS, 2, 1);
	exchange();
	strstr(moved, "h4', vlan: 10")[strlen("h4', vlan: ")] = '2';
	change_to(moved);
	machines[3].vlan = 20;
	exchange();
	assert_int_equal(machines[3].received[0], ROUNDS);
	rig_close();
}

static void no_host_may_pose_as_the_gateway(void **state UNUSED)
{
	struct rte_mbuf *frame;

	open_fabric(CLOS, 1, 1);

	struct eth_header *ethernet = new_frame(&frame, 0, ETH_P_IP);

	*ethernet = (struct eth_header){mac_of(3), gateway_of(10), ethernet->type};
	rig_receive(0, frame);
	assert_int_equal(rig_drops(DROP_BAD_SOURCE), 1);
	rig_close();
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_fabric_routes_with_any_workers),
		cmocka_unit_test(a_change_elsewhere_keeps_what_is_known),
		cmocka_unit_test(a_longer_route_takes_a_known_neighbour_away),
		cmocka_unit_test(waiting_packets_survive_a_change_or_are_counted),
		cmocka_unit_test(a_machine_follows_its_port_into_another_vlan),
		cmocka_unit_test(no_host_may_pose_as_the_gateway),
	};

	return net_main(tests, ARRAY_SIZE(tests), argc, argv);
}
