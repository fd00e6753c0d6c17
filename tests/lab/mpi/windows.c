/* One-sided communication, which is MPI's own. It depends on what `lab mpirun` chooses. */
#include <pthread.h>

#include "tests/lab/mpi/ranks.h"

#define THREADS 2
#define ROUNDS 5

struct exposed {
	int tickets;
	int from[RANKS_MAX];
};

static void put_to_all(MPI_Win window, const struct exposed *own)
{
	int value = 100 + rank;

	MPI_Win_fence(0, window);
	for (int peer = 0; peer < size; peer++)
		MPI_Put(&value, 1, MPI_INT, peer, 1 + rank, 1, MPI_INT, window);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
	for (int peer = 0; peer < size; peer++)
		CHECK(own->from[peer] == 100 + peer);
}

/* Rank 0 has to serve the others while it waits in a collective. */
static void draw_tickets(MPI_Win window, MPI_Comm comm)
{
	int one = 1, ticket, own_sum = 0, sum, drawn = ROUNDS * (size - 1);

	MPI_Barrier(comm);
	for (int i = 0; rank > 0 && i < ROUNDS; i++) {
		MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
		MPI_Fetch_and_op(&one, &ticket, MPI_INT, 0, 0, MPI_SUM, window);
		MPI_Win_unlock(0, window);
		own_sum += ticket;
	}
	MPI_Allreduce(&own_sum, &sum, 1, MPI_INT, MPI_SUM, comm);
	CHECK(sum == drawn * (drawn - 1) / 2);
}

struct use {
	struct exposed own;
	MPI_Comm comm;
	MPI_Win window;
};

static void use_begin(struct use *use)
{
	use->own = (struct exposed){0};
	MPI_Comm_dup(MPI_COMM_WORLD, &use->comm);
	MPI_Win_create(&use->own, sizeof(use->own), sizeof(int), MPI_INFO_NULL, use->comm,
		       &use->window);
}

static void *use_run(void *argument)
{
	struct use *use = argument;

	put_to_all(use->window, &use->own);
	draw_tickets(use->window, use->comm);
	return NULL;
}

static void use_end(struct use *use)
{
	MPI_Win_free(&use->window);
	MPI_Comm_free(&use->comm);
}

void scenario_windows(void)
{
	struct use use;

	use_begin(&use);
	use_run(&use);
	use_end(&use);
}

void scenario_threads_windows(void)
{
	pthread_t threads[THREADS];
	struct use uses[THREADS];

	for (int i = 0; i < THREADS; i++)
		use_begin(&uses[i]);
	for (int i = 0; i < THREADS; i++)
		CHECK(pthread_create(&threads[i], NULL, use_run, &uses[i]) == 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < THREADS; i++)
		use_end(&uses[i]);
}
