/*
 * Times a ping-pong between two ranks, and prints the mean of half a round trip in microseconds. It
 * is built twice, on MPI and on libsumwire, so that both are timed by the same code.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

#ifdef ON_MPI
#include <mpi.h>

static int join(void)
{
	int rank;

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	return rank;
}

static void give(const void *data, int bytes, int to)
{
	MPI_Send(data, bytes, MPI_BYTE, to, 0, MPI_COMM_WORLD);
}

static void take(void *data, int bytes, int from)
{
	MPI_Recv(data, bytes, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void leave(void)
{
	MPI_Finalize();
}
#else
#include <sumwire.h>

static struct sumwire_comm *comm;

static void check(enum sumwire_result result)
{
	if (result == SUMWIRE_OK)
		return;
	fprintf(stderr, "%s\n", sumwire_last_error());
	exit(EXIT_FAILURE);
}

static int join(void)
{
	int rank = (int)strtol(getenv("RANK") ?: "0", NULL, 10);

	check(sumwire_open(&comm, "pingpong", rank, 2, NULL));
	return rank;
}

static void give(const void *data, int bytes, int to)
{
	check(sumwire_send(comm, data, bytes, to, 0));
}

static void take(void *data, int bytes, int from)
{
	check(sumwire_receive(comm, data, bytes, from, 0, NULL));
}

static void leave(void)
{
	sumwire_close(comm);
}
#endif

/* Rank 1 sends back what it got, so the check at rank 0 covers both ways. */
static void play(int rank, const char *out, char *in, int bytes, long turns)
{
	for (long turn = 0; turn < turns; turn++) {
		if (rank == 0)
			give(out, bytes, 1);
		take(in, bytes, !rank);
		if (rank == 1)
			give(in, bytes, 0);
	}
}

int main(int argc, char **argv)
{
	if (argc != 4) {
		fprintf(stderr, "usage: %s BYTES WARMUPS ITERATIONS\n", argv[0]);
		return 2;
	}
	int bytes = (int)strtol(argv[1], NULL, 10);
	long warmups = strtol(argv[2], NULL, 10), iterations = strtol(argv[3], NULL, 10);
	char *out = calloc(2, bytes), *in = out + bytes;

	if (!out)
		return EXIT_FAILURE;
	int rank = join();

	play(rank, out, in, bytes, warmups);
	for (int i = 0; i < bytes; i++)
		out[i] = (char)(i % 251 + 1);

	uint64_t start_ns = clock_now_ns();

	play(rank, out, in, bytes, iterations);
	if (rank == 0)
		printf("%f\n", (double)(clock_now_ns() - start_ns) / (double)iterations / 2e3);

	int status = memcmp(out, in, bytes) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;

	free(out);
	leave();
	return status;
}
