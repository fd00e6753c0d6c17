/* Every collective in every form, beside plain MPI's blocking one. Built again with LARGE. */
#include "tests/lab/mpi/forms.h"

#define COUNT 3
#define ROOM (2 * COUNT * RANKS_MAX)

static int input[ROOM], got[ROOM], expected[ROOM];

static void fill(int *array, int seed)
{
	for (int i = 0; i < ROOM; i++)
		array[i] = seed * 1000 + rank * 100 + i;
}

/*
 * With `fills_late` the buffers get their values only before the start, as a persistent request
 * allows. `defined` elements are compared.
 */
#define SAME_UP_TO(defined, Name, name, ...) \
	do { \
		MPI_Request request; \
		int *output = got; \
		fill(input, fills_late ? 7 : 1); \
		fill(got, fills_late ? 8 : 2); \
		BEGIN(form, &request, Name, name, __VA_ARGS__); \
		if (fills_late) { \
			fill(input, 1); \
			fill(got, 2); \
		} \
		finish(form, &request); \
		fill(output = expected, 2); \
		PLAIN(Name)(__VA_ARGS__); \
		CHECK(memcmp(got, expected, (defined) * sizeof(int)) == 0); \
	} while (0)
#define SAME(...) SAME_UP_TO(ROOM, __VA_ARGS__)

/* Rank r has r elements, and the parts lie in reverse order. In an all-to-all all have COUNT. */
static count_type counts[RANKS_MAX], equal[RANKS_MAX];
static displacement_type places[RANKS_MAX], byte_places[RANKS_MAX];
static MPI_Aint addresses[RANKS_MAX];
static MPI_Datatype types[RANKS_MAX];

/* Each of the first nine twice, the second time in place, and a barrier. */
static void check_offloaded(enum call_form form, MPI_Comm comm)
{
	const MPI_Datatype type = MPI_INT;
	const bool fills_late = form == PERSISTENT;
	MPI_Request barrier;

	for (int in_place = 0; in_place < 2; in_place++) {
		const void *own = in_place ? MPI_IN_PLACE : input;

		SAME(Allreduce, allreduce, own, output, COUNT, type, MPI_PROD, comm);
		SAME(Reduce, reduce, rank == 0 ? own : input, output, COUNT, type, MPI_BXOR, 0,
		     comm);
		SAME_UP_TO(in_place ? rank : ROOM, Reduce_scatter, reduce_scatter, own, output,
			   counts, type, MPI_SUM, comm);
		SAME_UP_TO(in_place ? COUNT : ROOM, Reduce_scatter_block, reduce_scatter_block, own,
			   output, COUNT, type, MPI_MAX, comm);
		SAME(Bcast, bcast, output, COUNT, type, in_place, comm);
		SAME(Allgather, allgather, own, COUNT, type, output, COUNT, type, comm);
		SAME(Allgatherv, allgatherv, own, rank, type, output, counts, places, type, comm);
		SAME(Alltoall, alltoall, own, COUNT, type, output, COUNT, type, comm);
		SAME(Alltoallv, alltoallv, own, equal, places, type, output, equal, places, type,
		     comm);
	}
	BEGIN_AS(, form, &barrier, Barrier, barrier, comm);
	finish(form, &barrier);
}

/* The other twelve. `ring` gives each rank two neighbours. */
static void check_others(enum call_form form, MPI_Comm ring)
{
	const bool fills_late = false; /* MPICH 4.0's own MPI_Gather_init fails with it */
	const MPI_Datatype type = MPI_INT;

	SAME(Alltoallw, alltoallw, input, equal, byte_places, types, output, equal, byte_places,
	     types, ring);
	SAME(Gather, gather, rank == 1 ? MPI_IN_PLACE : input, COUNT, type, output, COUNT, type, 1,
	     ring);
	SAME(Gatherv, gatherv, input, rank, type, output, counts, places, type, 1, ring);
	SAME(Scatter, scatter, input, COUNT, type, rank == 1 ? MPI_IN_PLACE : output, COUNT, type,
	     1, ring);
	SAME(Scatterv, scatterv, input, counts, places, type, output, rank, type, 1, ring);
	SAME(Scan, scan, input, output, COUNT, type, MPI_SUM, ring);
	SAME_UP_TO(rank ? ROOM : 0, Exscan, exscan, input, output, COUNT, type, MPI_SUM, ring);
	SAME(Neighbor_allgather, neighbor_allgather, input, COUNT, type, output, COUNT, type, ring);
	SAME(Neighbor_allgatherv, neighbor_allgatherv, input, COUNT, type, output, equal, places,
	     type, ring);
	SAME(Neighbor_alltoall, neighbor_alltoall, input, COUNT, type, output, COUNT, type, ring);
	SAME(Neighbor_alltoallv, neighbor_alltoallv, input, equal, places, type, output, equal,
	     places, type, ring);
	SAME(Neighbor_alltoallw, neighbor_alltoallw, input, equal, addresses, types, output, equal,
	     addresses, types, ring);
}

#ifdef LARGE
void scenario_large_forms(void)
#else
void scenario_forms(void)
#endif
{
	MPI_Comm ring;

	for (int r = 0; r < size; r++) {
		counts[r] = r;
		equal[r] = COUNT;
		places[r] = (size - 1 - r) * 2 * COUNT;
		addresses[r] = byte_places[r] = places[r] * (int)sizeof(int);
		types[r] = MPI_INT;
	}
	MPI_Cart_create(MPI_COMM_WORLD, 1, &size, (int[]){true}, false, &ring);
	for (enum call_form form = 0; form < CALL_FORMS; form++) {
		check_offloaded(form, ring);
		check_others(form, ring);
	}
	MPI_Comm_free(&ring);
}
