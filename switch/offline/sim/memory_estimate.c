#include "switch/offline/sim/memory_estimate.h"

#include <math.h>
#include <stdlib.h>

#include "control/trees/paths.h"
#include "control/trees/plan.h"
#include "control/trees/planner.h"
#include "dataplane/packet/snap.h"
#include "reduce/algorithms/lanes.h"
#include "reduce/algorithms/partition.h"
#include "reduce/perf/file.h"
#include "reduce/transport/path.h"
#include "reduce/transport/peer/channel.h"
#include "reduce/wire/collective.h"
#include "switch/offline/runner/size_classes.h"
#include "switch/offline/sim/job.h"

#define KB 1024.0
#define MB (1024 * KB)

/* Measured. tests/bench/bench_sim.py holds their sum against the peaks of real runs. */
#define PROCESS_BYTES (52 * MB)
#define NODE_BYTES (24 * KB)
#define RANK_BYTES (32 * KB)
#define LINK_BYTES (5.5 * KB)
#define ROUTE_BYTES 8    /* at each node for each other, in the manager's copy too */
#define ADDRESS_BYTES 64 /* in a forwarding table, which is at least a quarter full */
#define MEMBER_LANE_BYTES 256
#define ENGINE_LANE_BYTES 320
#define ENGINE_SLOT_BYTES 48 /* for each lane and child */
#define ENGINE_BYTES (3 * KB)
#define ENGINE_CHILD_BYTES 512
#define MALLOC_BYTES 16
#define HEADERS_BYTES 112
#define PROCESS_RESERVED_BYTES (512 * MB)
#define SWITCH_RESERVED_BYTES (1.5 * MB)
#define NODE_RESERVED_BYTES (128 * KB)
#define ROW_RESERVED_BYTES 96

#define MARGIN 1.125 /* for what the allocators and large pages waste */
#define SIZES_MAX 16

/* Buffers are kept for reuse, so each size costs its peak count. */
struct peaks {
	struct size_peak {
		double bytes, count;
	} sizes[SIZES_MAX];
};

struct estimator {
	const struct topology *topology;
	const struct perf_traffic *traffic;
	double ranks;
	struct plan plan; /* zeroed unless a tree carries the job */
	struct peer_channel_config peers;
	struct peaks buffers, messages, kept_inputs;
	double result_buffers, small_buffers; /* the switches' own, and ACKs */
	double connection_bytes, file_bytes;
};

static void peaks_add(struct peaks *peaks, double bytes, double count)
{
	struct size_peak *size = peaks->sizes;

	while (size->bytes && size->bytes != bytes && size < peaks->sizes + SIZES_MAX - 1)
		size++;
	*size = (struct size_peak){fmax(size->bytes, bytes), fmax(size->count, count)};
}

static double peaks_bytes(const struct peaks *peaks)
{
	double bytes = 0;

	for (const struct size_peak *size = peaks->sizes; size < peaks->sizes + SIZES_MAX; size++)
		bytes += size->bytes * size->count;
	return bytes;
}

static double whole_buffer_bytes(const struct topology *topology)
{
	return pools_buffer_bytes(POOLS_FRAME_ROOM(topology->mtu));
}

static double buffer_bytes(const struct topology *topology, uint32_t payload_bytes)
{
	uint32_t bytes = HEADERS_BYTES + payload_bytes;

	if (topology->timing_only && bytes > SMALL_BUFFER_BYTES)
		bytes = SNAP_BYTES;
	return pools_buffer_bytes(size_classes_room(bytes, POOLS_FRAME_ROOM(topology->mtu)));
}

/* Where the planner finds no room the job falls back, and the plan stays zeroed. */
static bool find_paths(struct estimator *estimator, struct error *err)
{
	const struct topology *topology = estimator->topology;
	const struct perf_traffic *traffic = estimator->traffic;
	const uint16_t *nodes = traffic->hosts;
	bool usable[TOPOLOGY_LINKS_MAX];
	struct plan_limit limits[TOPOLOGY_SWITCHES_MAX];
	const struct plan_request request = {.nodes = nodes,
					     .size = traffic->ranks,
					     .lanes = traffic->options->lanes,
					     .usable = usable,
					     .limits = limits};
	struct wire_path path;

	for (uint32_t i = 0; i < topology->link_count; i++)
		usable[i] = !topology->links[i].params.down;
	for (uint32_t i = 0; i < topology->switch_count; i++)
		limits[i] = (struct plan_limit){.buffers = MIN(topology->nodes[i].tree_buffers,
							       topology->nodes[i].tree_quota)};
	if (sim_job_wants_tree(traffic))
		plan_tree(topology, &request, &estimator->plan, err);
	if (!paths_between_ranks(topology, NULL, nodes, traffic->ranks, topology->mtu, &path))
		return error_set(err, "out of memory");
	estimator->peers = (struct peer_channel_config){
		.size = traffic->ranks, .mtu = topology->mtu, .path = path};
	return true;
}

static double tree_bytes(const struct plan *plan)
{
	double bytes = (double)plan->lanes *
		       (plan->ranks * MEMBER_LANE_BYTES + plan->vertex_count * ENGINE_SLOT_BYTES);

	for (uint16_t vertex = plan->ranks; vertex < plan->vertex_count; vertex++) {
		bytes += plan->lanes * ENGINE_LANE_BYTES;
		for (unsigned stripe = 0; stripe < plan->stripe_count; stripe++)
			if (plan_site(plan, stripe, vertex)->stripe == stripe)
				bytes += ENGINE_BYTES +
					 plan->shape[vertex].children * ENGINE_CHILD_BYTES;
	}
	return bytes;
}

static double fabric_bytes(const struct topology *topology)
{
	double nodes = topology->node_count;

	return PROCESS_BYTES + nodes * (NODE_BYTES + nodes * ROUTE_BYTES) +
	       topology->link_count * LINK_BYTES;
}

static double job_bytes(const struct estimator *estimator)
{
	const struct pattern *pattern = estimator->traffic->pattern;
	double ranks = estimator->ranks;

	return ranks * (RANK_BYTES +
			ranks * (sizeof(struct wire_place) + sizeof(struct fold_step))) +
	       (pattern->is_remote ? 2 : 1) * tree_bytes(&estimator->plan);
}

/* One slow rank, and all the others have a chunk waiting in every lane. */
static void add_tree_call(struct estimator *estimator, const struct wire_collective *call)
{
	const struct plan *plan = &estimator->plan;
	unsigned depth = estimator->traffic->options->rounds.depth;
	uint32_t full_bytes = wire_part_bytes(call, plan->mtu, plan_is_deep(plan));
	uint32_t part_bytes = MIN(full_bytes, call->count * element_size(call->type));
	double chunks = MIN(wire_chunk_count(call, full_bytes, plan->ranks) * depth, plan->lanes);
	double folds = plan->vertex_count - plan->ranks;
	double senders = wire_kind_copies(call->kind) ? 1 : plan->ranks;
	double receivers = call->kind == WIRE_ALLREDUCE || senders == 1 ? plan->ranks : 1;

	peaks_add(&estimator->buffers, buffer_bytes(estimator->topology, part_bytes),
		  chunks * senders);
	if (!estimator->topology->timing_only)
		peaks_add(&estimator->kept_inputs, (double)lanes_kept_bytes(plan->mtu, part_bytes),
			  chunks * senders);
	/* Partials and results; a result's way to each child takes two small buffers, or one if
	 * snapped. */
	if (wire_kind_folds(call->kind) && part_bytes * 4 > WIRE_SMALL_BYTES)
		estimator->result_buffers =
			fmax(estimator->result_buffers, chunks * folds + plan->lanes);
	estimator->small_buffers =
		fmax(estimator->small_buffers,
		     (estimator->topology->timing_only ? 1 : 2) * chunks * (receivers + folds));
}

/* How a call loads the host-to-host transport. */
struct flows {
	double senders, partners; /* how many ranks send, and to how many each does */
	double piece_bytes;       /* what one sends another without waiting for anything */
	double passed_on_bytes;   /* what one may hold to pass on */
	double packet_bytes;      /* 0 for as many as fit */
};

/* Every rank exchanges with every owner, and an owner holds its window of the others' inputs. */
static struct flows direct_flows(const struct estimator *estimator,
				 const struct wire_collective *call)
{
	const struct collective whole = {.kind = call->kind,
					 .type = call->type,
					 .count = call->count,
					 .path = estimator->peers.path};
	struct partition cut = partition_plan(&whole, estimator->traffic->ranks,
					      peer_chunk_bytes(estimator->topology->mtu), false);
	double piece_bytes = (double)MIN(cut.piece_bytes, cut.bytes), ranks = estimator->ranks;
	double owners = wire_kind_has_parts(call->kind)
				? ranks
				: fmin(ceil((double)cut.bytes / piece_bytes), cut.owners);
	double held = wire_kind_folds(call->kind) ? owners : call->kind == WIRE_BROADCAST;

	return (struct flows){ranks, owners, piece_bytes * (double)cut.rounds,
			      held * piece_bytes * (double)MIN(cut.lag + 1, cut.window),
			      piece_bytes};
}

static struct flows flows_of(const struct estimator *estimator, const struct wire_collective *call)
{
	enum perf_pattern pattern = estimator->traffic->options->pattern;
	double ranks = estimator->ranks, bytes = (double)call->count * element_size(call->type);

	if (estimator->traffic->router)
		return (struct flows){
			bytes ? ranks : 0, ranks - 1,
			ceil(bytes * moe_settings(estimator->traffic->router)->top_k / ranks), 0,
			0};
	if (call->kind == WIRE_ALLTOALL)
		return (struct flows){bytes ? ranks : 0, pattern == PERF_ALLTOALL ? ranks - 1 : 1,
				      bytes, 0, 0};
	if (!bytes)
		return (struct flows){ranks, ceil(log2(ranks)), 1, 0, 0};
	if (estimator->traffic->options->algo != WIRE_ALGORITHM_RING && ranks > 1)
		return direct_flows(estimator, call);
	if (call->kind == WIRE_ALLREDUCE)
		bytes = ceil(bytes / ranks);
	/* Only the root fills its window. The others pass packets on as they come. */
	if (call->kind == WIRE_REDUCE || call->kind == WIRE_BROADCAST)
		return (struct flows){ranks / 2 + 1, 1, bytes, 0, 0};
	/* A rank runs one piece ahead of its ACKs. */
	return (struct flows){ranks, 1, 2 * bytes,
			      fmin(bytes, (double)path_slice_bytes(&estimator->peers.path)), 0};
}

static void add_peer_call(struct estimator *estimator, const struct wire_collective *call)
{
	struct flows flows = flows_of(estimator, call);
	struct peer_footprint each = peer_channel_footprint(
		&estimator->peers, flows.packet_bytes ? flows.packet_bytes : flows.piece_bytes);
	double packets = flows.partners * ceil(flows.piece_bytes / fmax(each.packet_bytes, 1));
	double in_flight = flows.senders * fmin(packets, each.window_packets);
	double held = flows.senders * ceil(flows.passed_on_bytes / fmax(each.packet_bytes, 1));
	double pairs = flows.senders * fmin(2 * flows.partners, estimator->ranks - 1);

	peaks_add(&estimator->messages,
		  estimator->topology->timing_only &&
				  !pattern_is_pairwise(estimator->traffic->pattern)
			  ? sizeof(struct peer_message) + MALLOC_BYTES
			  : each.message_bytes,
		  in_flight + held);
	peaks_add(&estimator->buffers, buffer_bytes(estimator->topology, each.packet_bytes),
		  in_flight);
	estimator->small_buffers = fmax(estimator->small_buffers, in_flight);
	estimator->connection_bytes =
		fmax(estimator->connection_bytes, pairs * (each.connection_bytes + ADDRESS_BYTES));
}

static void add_call(struct estimator *estimator, enum element_type type, uint64_t count)
{
	const struct perf_traffic *traffic = estimator->traffic;
	const struct wire_collective call = {.kind = traffic->pattern->kind,
					     .type = type,
					     .op = traffic->options->first_op,
					     .count = count};

	if (estimator->plan.lanes)
		add_tree_call(estimator, &call);
	else
		add_peer_call(estimator, &call);
}

/* Sizes that are closer than a factor of two use the same buffers, so one stands for them. */
static void add_sweep(struct estimator *estimator, enum element_type type)
{
	const struct perf_traffic *traffic = estimator->traffic;
	const struct perf_options *options = traffic->options;
	struct perf_case what = {.type = type, .size = perf_case_first(options).size};
	uint64_t last_bytes = options->pattern == PERF_BARRIER ? 0 : options->max_bytes;

	for (;;) {
		add_call(estimator, type, traffic_count(traffic, &what));
		if (what.size > last_bytes / options->factor || what.size == last_bytes)
			return;
		what.size = CLAMP(what.size * MAX(options->factor, 2), 1, last_bytes);
	}
}

/* The job reports a file that cannot be read. */
static void add_files(struct estimator *estimator)
{
	const struct perf_traffic *traffic = estimator->traffic;
	const struct perf_options *options = traffic->options;
	enum wire_kind kind = traffic->pattern->kind;
	uint64_t bytes = file_bytes(options->input, kind == WIRE_BROADCAST ? options->root : 0);
	uint32_t parts = traffic->pattern->in_parts && kind != WIRE_ALLGATHER ? traffic->ranks : 1;
	double ranks = estimator->ranks;
	double inputs = kind == WIRE_BROADCAST ? 1 : ranks;
	double outputs = kind == WIRE_ALLGATHER                               ? ranks * ranks
			 : kind == WIRE_REDUCE || kind == WIRE_REDUCE_SCATTER ? 1
									      : ranks;

	estimator->file_bytes = (inputs + outputs) * (double)bytes;
	add_call(estimator, options->first_type, bytes / parts / element_size(options->first_type));
}

static double calls_bytes(struct estimator *estimator)
{
	const struct perf_traffic *traffic = estimator->traffic;
	const struct perf_options *options = traffic->options;
	double parts = estimator->ranks * estimator->ranks;
	double layout_bytes =
		traffic->pattern->kind == WIRE_ALLTOALL ? parts * 2 * sizeof(struct exchange) : 0;

	if (options->input)
		add_files(estimator);
	else
		for (enum element_type type = options->first_type; type <= options->last_type;
		     type++)
			add_sweep(estimator, type);
	return peaks_bytes(&estimator->buffers) + peaks_bytes(&estimator->messages) +
	       peaks_bytes(&estimator->kept_inputs) +
	       estimator->result_buffers * whole_buffer_bytes(estimator->topology) +
	       estimator->small_buffers * pools_buffer_bytes(POOLS_SMALL_ROOM) +
	       estimator->connection_bytes + estimator->file_bytes + layout_bytes +
	       (double)options->rounds.count * sizeof(int64_t);
}

/* A switch, and a NIC with several links, has tables with a row for every node. */
static double reserved_bytes(const struct topology *topology)
{
	double nodes = topology->node_count, switches = topology->switch_count;

	return PROCESS_RESERVED_BYTES + switches * SWITCH_RESERVED_BYTES +
	       nodes * (NODE_RESERVED_BYTES + nodes * ROW_RESERVED_BYTES) +
	       2 * nodes * topology->link_count * sizeof(float);
}

struct memory_estimate memory_estimate_fabric(const struct topology *topology)
{
	return (struct memory_estimate){.fabric_bytes = MARGIN * fabric_bytes(topology),
					.reserved_bytes = reserved_bytes(topology)};
}

bool memory_estimate_add(struct memory_estimate *estimate, const struct topology *topology,
			 const struct perf_traffic *traffic, struct error *err)
{
	struct estimator estimator = {
		.topology = topology, .traffic = traffic, .ranks = traffic->ranks};
	bool found = find_paths(&estimator, err);

	if (found) {
		estimate->fabric_bytes += MARGIN * job_bytes(&estimator);
		estimate->traffic_bytes += MARGIN * calls_bytes(&estimator);
	}
	plan_free(&estimator.plan);
	return found;
}
