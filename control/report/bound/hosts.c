#include "control/report/bound/hosts.h"

#include <stdlib.h>

#include "control/report/bound/cuts.h"
#include "control/report/bound/paths.h"
#include "reduce/algorithms/direct_cost.h"
#include "reduce/wire/peer.h"

#define BARRIER_ROUNDS_MAX 12
_Static_assert(1 << BARRIER_ROUNDS_MAX >= TOPOLOGY_HOSTS_MAX, "a round doubles who has heard");

/* A tensor as the ring cuts it. */
struct ring_layout {
	enum wire_kind kind;
	uint32_t root;
	uint64_t bytes, segment_bytes, packet_bytes;
	uint32_t first, end; /* the segments of full size */
};

/* As paths_queue_ns, at the narrower end. */
static double pair_queue_ns(const struct bound_state *state, uint32_t from, uint32_t to,
			    uint64_t bytes, uint64_t packet_bytes)
{
	return fmax(paths_queue_ns(state, from, bytes, packet_bytes),
		    paths_queue_ns(state, to, bytes, packet_bytes));
}

static void load_parts(const struct bound_state *state, const struct division *division,
		       const void *context UNUSED)
{
	for (uint32_t from = 0; from < state->ranks; from++)
		for (uint32_t to = 0; to < state->ranks; to++)
			division_add_flow(state, division, from, to,
					  traffic_part_bytes(state->traffic, from, to));
}

/* Between a rank and the next, in a pairwise pattern. */
static double request_trip_ns(struct bound_state *state, uint32_t rank)
{
	paths_search_from(state, rank, 0);
	return state->path_ns[host_of(state, rank + 1)];
}

bool bound_alltoall(struct bound_state *state)
{
	const struct perf_traffic *traffic = state->traffic;
	uint64_t packet_bytes = MIN(traffic->count * element_size(traffic->type),
				    peer_chunk_bytes(state->topology->mtu));

	for (uint32_t from = 0; packet_bytes && from < state->ranks; from++) {
		double request_ns = traffic->pattern->has_reply ? request_trip_ns(state, from) : 0;

		paths_search_from(state, from, packet_bytes);
		for (uint32_t to = 0; to < state->ranks; to++) {
			uint64_t bytes = in_full_packets(traffic_part_bytes(traffic, from, to),
							 packet_bytes);

			if (bytes && to != from)
				raise_bound(state, request_ns + state->path_ns[host_of(state, to)] +
							   pair_queue_ns(state, from, to, bytes,
									 packet_bytes));
		}
	}
	return bound_cuts(state, load_parts, NULL);
}

/* In round k a rank tells the one 2^k ahead, once it has heard in all rounds before. */
bool bound_barrier(struct bound_state *state)
{
	struct {
		double path_ns[BARRIER_ROUNDS_MAX], heard_ns[BARRIER_ROUNDS_MAX + 1];
	} *ranks = calloc(state->ranks, sizeof(*ranks));

	if (!ranks)
		return false;
	for (uint32_t rank = 0; rank < state->ranks; rank++) {
		paths_search_from(state, rank, 0);
		for (unsigned k = 0; 1U << k < state->ranks; k++)
			ranks[rank].path_ns[k] = state->path_ns[host_of(state, rank + (1U << k))];
	}
	for (unsigned k = 0; 1U << k < state->ranks; k++) {
		for (uint32_t from = 0; from < state->ranks; from++) {
			double *heard_ns = ranks[(from + (1U << k)) % state->ranks].heard_ns;

			heard_ns[k + 1] =
				fmax(heard_ns[k], ranks[from].heard_ns[k] + ranks[from].path_ns[k]);
			raise_bound(state, heard_ns[k + 1]);
		}
	}
	free(ranks);
	return true;
}

/* Whatever the rounds, every rank must hear from every other. */
bool bound_any_barrier(struct bound_state *state)
{
	for (uint32_t from = 0; from < state->ranks; from++) {
		paths_search_from(state, from, 0);
		for (uint32_t to = 0; to < state->ranks; to++)
			raise_bound(state, state->path_ns[host_of(state, to)]);
	}
	return true;
}

static struct ring_layout ring_cut(const struct bound_state *state)
{
	const struct perf_traffic *traffic = state->traffic;
	uint64_t element_bytes = element_size(traffic->type);
	struct ring_layout ring = {
		.kind = traffic->pattern->kind,
		.root = traffic->root,
		.bytes = traffic_bytes(traffic),
		.segment_bytes = traffic->count * element_bytes,
		.end = state->ranks,
	};

	if (ring.kind == WIRE_ALLREDUCE) {
		ring.segment_bytes = howmany(traffic->count, state->ranks) * element_bytes;
		ring.end = ring.bytes / ring.segment_bytes;
	} else if (traffic->pattern->rooted) {
		ring.first = ring.root;
		ring.end = ring.root + 1;
	}
	ring.packet_bytes = MIN(ring.segment_bytes, peer_chunk_bytes(state->topology->mtu));
	return ring;
}

/* How many segments `rank` does not pass to the next, of one for each rank and lap. */
static uint64_t ring_skips(const struct bound_state *state, const struct ring_layout *ring,
			   uint32_t rank)
{
	if (ring->kind == WIRE_REDUCE)
		return rank == ring->root;
	if (ring->kind == WIRE_BROADCAST)
		return (rank + 1) % state->ranks == ring->root;
	return ring->kind == WIRE_ALLREDUCE ? 2 : 1;
}

static uint64_t ring_laps(const struct ring_layout *ring)
{
	return ring->kind == WIRE_ALLREDUCE ? 2 : 1;
}

static void load_ring(const struct bound_state *state, const struct division *division,
		      const void *context)
{
	const struct ring_layout *ring = context;

	for (uint32_t rank = 0; rank < state->ranks; rank++)
		division_add_flow(state, division, rank, rank + 1,
				  ring_laps(ring) * ring->bytes -
					  ring_skips(state, ring, rank) * ring->segment_bytes);
}

/* Segment s is folded on every hop but that from s, and handed out on all but that to s. */
static void bound_segments(struct bound_state *state, const struct ring_layout *ring,
			   const double *hops_ns)
{
	uint64_t full_bytes = in_full_packets(ring->segment_bytes, ring->packet_bytes);
	bool folds = state->traffic->pattern->reduces;
	bool hands_out = state->traffic->pattern->same_output;
	double lap_ns = 0, queue_ns = 0;

	for (uint32_t rank = 0; rank < state->ranks; rank++) {
		lap_ns += hops_ns[rank];
		queue_ns =
			fmax(queue_ns, paths_queue_ns(state, rank, full_bytes, ring->packet_bytes));
	}
	for (uint32_t s = ring->first; s < ring->end; s++)
		raise_bound(
			state,
			queue_ns + (folds ? lap_ns - hops_ns[s] : 0) +
				(hands_out ? lap_ns - hops_ns[(s + state->ranks - 1) % state->ranks]
					   : 0));
}

bool bound_ring(struct bound_state *state)
{
	struct ring_layout ring = ring_cut(state);
	double *hops_ns = calloc(state->ranks, sizeof(*hops_ns));

	if (!hops_ns)
		return false;
	for (uint32_t rank = 0; rank < state->ranks; rank++) {
		uint64_t segments =
			ring_laps(&ring) * (ring.end - ring.first) - ring_skips(state, &ring, rank);
		uint64_t bytes = segments * in_full_packets(ring.segment_bytes, ring.packet_bytes);

		paths_search_from(state, rank, ring.packet_bytes);
		hops_ns[rank] = state->path_ns[host_of(state, rank + 1)];
		if (bytes)
			raise_bound(state, hops_ns[rank] + pair_queue_ns(state, rank, rank + 1,
									 bytes, ring.packet_bytes));
	}
	bound_segments(state, &ring, hops_ns);
	free(hops_ns);
	return bound_cuts(state, load_ring, &ring);
}

static uint64_t owned_bytes(const struct partition *partition, uint32_t owner)
{
	uint64_t rounds = partition_rounds(partition, owner);

	return rounds ? (rounds - 1) * partition->piece_bytes +
				partition_piece(partition, owner, rounds - 1).bytes
		      : 0;
}

static void load_pieces(const struct bound_state *state, const struct division *division,
			const void *partition)
{
	for (uint32_t owner = 0; owner < state->ranks; owner++) {
		uint64_t bytes = owned_bytes(partition, owner);

		for (uint32_t rank = 0; bytes && rank < state->ranks; rank++) {
			if (partition_gives(partition, rank, owner))
				division_add_flow(state, division, rank, owner, bytes);
			if (partition_takes(partition, rank, owner))
				division_add_flow(state, division, owner, rank, bytes);
		}
	}
}

/* An owner's first piece comes from its farthest sender, and then goes to its farthest receiver. */
bool bound_direct(struct bound_state *state)
{
	struct partition partition = direct_partition(&state->call, state->config);

	for (uint32_t owner = 0; owner < state->ranks; owner++) {
		double in_ns = 0, out_ns = 0;

		if (!partition_rounds(&partition, owner))
			continue;
		paths_search_from(state, owner, partition_piece(&partition, owner, 0).bytes);
		for (uint32_t rank = 0; rank < state->ranks; rank++) {
			if (partition_gives(&partition, rank, owner))
				in_ns = fmax(in_ns, state->path_ns[host_of(state, rank)]);
			if (partition_takes(&partition, rank, owner))
				out_ns = fmax(out_ns, state->path_ns[host_of(state, rank)]);
		}
		raise_bound(state, in_ns + out_ns);
	}
	return bound_cuts(state, load_pieces, &partition);
}
