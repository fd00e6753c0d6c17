#include "reduce/adapters/mpi/agreement.h"

#include <string.h>

/* A rank's neighbours in a binary tree. */
enum {
	LEFT,
	RIGHT,
	PARENT,
	NEIGHBOURS
};

/* By their ranks in MPI_COMM_WORLD, or MPI_PROC_NULL, with which messages do nothing. */
static void find_neighbours(MPI_Comm comm, int neighbours[NEIGHBOURS])
{
	MPI_Group group;
	int rank, size;

	PMPI_Comm_rank(comm, &rank);
	PMPI_Comm_size(comm, &size);
	int ranks[NEIGHBOURS] = {
		[LEFT] = 2 * rank + 1 < size ? 2 * rank + 1 : MPI_PROC_NULL,
		[RIGHT] = 2 * rank + 2 < size ? 2 * rank + 2 : MPI_PROC_NULL,
		[PARENT] = rank > 0 ? (rank - 1) / 2 : MPI_PROC_NULL,
	};
	PMPI_Comm_group(comm, &group);
	PMPI_Group_translate_ranks(group, NEIGHBOURS, ranks, process.group, neighbours);
	PMPI_Group_free(&group);
}

static void agreement_send(const struct agreement *agreement, int to, int tag)
{
	PMPI_Send(agreement, sizeof(*agreement), MPI_BYTE, to, tag, process.world);
}

static void agreement_receive(struct agreement *agreement, int from, int tag)
{
	PMPI_Recv(agreement, sizeof(*agreement), MPI_BYTE, from, tag, process.world,
		  MPI_STATUS_IGNORE);
}

void agreement_reach(struct agreement *agreement, MPI_Comm comm, uint64_t key)
{
	int neighbours[NEIGHBOURS], tag = key % process.tag_max;

	find_neighbours(comm, neighbours);
	for (int child = LEFT; child <= RIGHT; child++) {
		struct agreement theirs = {0};

		agreement_receive(&theirs, neighbours[child], tag);
		agreement->strict |= theirs.strict;
		agreement->vetoes |= theirs.vetoes;
		if (!agreement->fallback_cause[0])
			memcpy(agreement->fallback_cause, theirs.fallback_cause,
			       sizeof(agreement->fallback_cause));
	}
	agreement_send(agreement, neighbours[PARENT], tag);
	agreement_receive(agreement, neighbours[PARENT], tag);
	for (int child = LEFT; child <= RIGHT; child++)
		agreement_send(agreement, neighbours[child], tag);
}

uint64_t agreement_gather_vetoes(uint64_t vetoes, MPI_Comm comm, uint64_t key)
{
	struct agreement agreement = {.vetoes = vetoes};

	agreement_reach(&agreement, comm, key);
	return agreement.vetoes;
}

bool agreement_can_agree(MPI_Comm comm)
{
	MPI_Group group, outside;
	int count;

	PMPI_Comm_group(comm, &group);
	PMPI_Group_difference(group, process.group, &outside);
	PMPI_Group_size(outside, &count);
	PMPI_Group_free(&outside);
	PMPI_Group_free(&group);
	return count == 0;
}
