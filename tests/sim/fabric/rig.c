#include "tests/sim/fabric/rig.h"

#include "base/rng.h"

#define STEP_NS (20 * NS_PER_US)

struct rig rig;

static struct rng rng;
static struct node_event reports[256];
static unsigned report_count;

static bool take_report(void *context UNUSED, const struct node_event *report)
{
	if (report->kind == EVENT_LOG) {
		size_t length = strlen(rig.log);

		snprintf(rig.log + length, sizeof(rig.log) - length, "%s\n", report->line.text);
		return true;
	}
	assert_true(report_count < ARRAY_SIZE(reports));
	reports[report_count++] = *report;
	return true;
}

static void take_order(void *context UNUSED, struct node_command *order)
{
	size_t bytes = sizeof(*order) + order->body_bytes;
	struct staged_command staged = {0};

	for (unsigned i = 0; i < rig.count; i++) {
		if (!(shards_of_command(order, rig.count) >> i & 1))
			continue;
		fabric_stage(&staged, memcpy(malloc(bytes), order, bytes));
		fabric_apply(rig.fabrics[i], &staged, rig.now_ns);
		fabric_unstage(&staged);
	}
	if (staged.answered)
		take_report(NULL, &staged.answer);
	free(order);
}

static void step_manager(void)
{
	for (unsigned i = 0; i < report_count; i++)
		manager_handle_event(rig.manager, &reports[i], rig.now_ns);
	report_count = 0;
	manager_step(rig.manager, rig.now_ns);
}

/* Returns whether it may have more to do. */
static bool step_shard(unsigned index, uint64_t *deadline_ns)
{
	struct fabric *fabric = rig.fabrics[index];
	bool busy = false;

	if (rig.stopped_until_ns[index] > rig.now_ns)
		return true;
	while (fabric_take_handoffs(fabric, rig.now_ns))
		busy = true;
	*deadline_ns = MIN(*deadline_ns, fabric_advance(fabric, rig.now_ns));
	busy |= shard_publish(&rig.shards->each[index]) != 0;
	if (busy && rig.pause_ns && rng_chance(&rng, 0.05))
		rig.stopped_until_ns[index] = rig.now_ns + rng_below(&rng, rig.pause_ns);
	return busy;
}

void rig_run(uint64_t duration_ns)
{
	for (uint64_t end_ns = rig.now_ns + duration_ns; rig.now_ns < end_ns;) {
		uint64_t deadline_ns = end_ns;
		bool busy = false;

		step_manager();
		for (unsigned i = 0; i < rig.count; i++)
			busy |= step_shard(i, &deadline_ns);
		rig.now_ns = busy || report_count ? rig.now_ns + STEP_NS
						  : MAX(deadline_ns, rig.now_ns + 1);
	}
}

void rig_open(const char *source, const char *options, unsigned count, uint64_t seed)
{
	struct error err;

	rig = (struct rig){
		.topology = net_load(source, options), .count = count, .now_ns = NS_PER_S};
	rng = rng_seeded(seed, count);
	report_count = 0;
	rig.shards = shards_create(count, rig.topology->link_count);

	struct policy *policy = policy_create(rig.topology, NULL, &err);

	for (unsigned i = 0; i < count; i++) {
		rig.fabrics[i] = fabric_create_shard(rig.topology, &pools,
						     &(struct fabric_hooks){.event = take_report},
						     &rig.shards->each[i], &err);
		assert_non_null(rig.fabrics[i]);
		fabric_set_policy(rig.fabrics[i], policy, 0);
	}
	rig.manager = manager_create(rig.topology, &(struct manager_io){.send = take_order}, &err);
	rig_run(NS_PER_MS);
}

void rig_close(void)
{
	rig_run(NS_PER_S);
	pools_check(NULL);
	for (unsigned i = 0; i < rig.guest_count; i++)
		rig_unplug(i);
	for (unsigned i = 0; i < rig.count; i++)
		fabric_destroy(rig.fabrics[i]);
	shards_destroy(rig.shards);
	manager_destroy(rig.manager);
	topology_free(rig.topology);
}

static unsigned receive(void *device, struct rte_mbuf **frames, unsigned count)
{
	struct guest *guest = device;

	for (unsigned i = 0; i < count; i++) {
		if (!frame_meta(frames[i])->is_ip)
			continue;

		struct packet packet = packet_read(frames[i]);
		uint16_t *highest = &guest->highest[packet.from][packet.from_port % RIG_FLOWS];

		guest->late += packet.serial < *highest;
		*highest = MAX(*highest, packet.serial);
	}
	guest->received += count;
	rte_pktmbuf_free_bulk(frames, count);
	return count;
}

void rig_plug_device(const char *node, unsigned shard, struct access_port_config config)
{
	struct guest *guest = &rig.guests[rig.guest_count];
	char name[] = {'g', (char)('a' + rig.guest_count++), '\0'};
	struct error err;

	assert_true(topology_find_node(rig.topology, node, &guest->node, &err));

	bool is_host = guest->node >= rig.topology->switch_count;

	config.name = name;
	config.host = is_host ? "tap" : config.host;
	config.worker = guest->shard = is_host ? shard_of_node(guest->node, rig.count) : shard;
	for (unsigned i = 0; i < rig.count; i++) {
		if (is_host && i != guest->shard)
			continue;
		guest->access_ports[i] = access_port_create(&config, &err);
		assert_true(fabric_plug(rig.fabrics[i], guest->node, guest->access_ports[i],
					rig.now_ns, &err));
	}
}

void rig_plug(const char *node, unsigned shard)
{
	rig_plug_device(node, shard,
			(struct access_port_config){.spec = "test",
						    .transmit = receive,
						    .device = &rig.guests[rig.guest_count]});
}

void rig_unplug(unsigned guest)
{
	struct access_port **access_ports = rig.guests[guest].access_ports;

	for (unsigned i = 0; i < rig.count; i++) {
		if (access_ports[i])
			fabric_unplug(rig.fabrics[i], access_ports[i], rig.now_ns);
		access_port_destroy(access_ports[i]);
		access_ports[i] = NULL;
	}
}

void rig_receive(unsigned by, struct rte_mbuf *frame)
{
	const struct guest *guest = &rig.guests[by];
	struct shard *shard = &rig.shards->each[guest->shard];
	struct access_port *access = guest->access_ports[guest->shard];

	while (rig.stopped_until_ns[guest->shard] > rig.now_ns || shards_are_backed_up(shard) ||
	       !access_port_has_room(access))
		rig_run(STEP_NS);
	fabric_receive(rig.fabrics[guest->shard], access, &frame, 1, rig.now_ns);
	fabric_advance(rig.fabrics[guest->shard], rig.now_ns);
	shard_publish(shard);
}

void rig_send_by(unsigned by, const struct packet *packet)
{
	rig_receive(by, packet_frame(packet));
}

void rig_send(const struct packet *packet)
{
	rig_send_by(packet->from, packet);
}

uint64_t rig_sum(size_t counter_offset)
{
	uint64_t sum = 0;

	for (unsigned i = 0; i < rig.count; i++)
		for (uint32_t node = 0; node < rig.topology->node_count; node++) {
			struct node_status status = fabric_node_status(rig.fabrics[i], node);

			sum += *(const uint64_t *)((const char *)&status + counter_offset);
		}
	return sum;
}

uint64_t rig_drops(enum drop_reason reason)
{
	uint64_t sum = 0;

	for (unsigned i = 0; i < DROP_REASON_COUNT; i++)
		if (i == reason || reason == DROP_REASON_COUNT)
			sum += rig_sum(offsetof(struct node_status, drops) + i * sizeof(sum));
	return sum;
}
