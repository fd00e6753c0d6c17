/* Times MPI_Allreduce of FP32 as sumwire-perf does: the mean of the slowest rank's microseconds. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static double time_once(float *input, float *output, int count, int turn)
{
	int rank, size;

	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	for (int i = 0; i < count; i++)
		input[i] = (i + turn) % 1000 + rank;
	MPI_Barrier(MPI_COMM_WORLD);
	double start = MPI_Wtime();
	MPI_Allreduce(input, output, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
	double seconds = MPI_Wtime() - start;
	MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
	for (int i = 0; i < count; i++) {
		int expected = (i + turn) % 1000 * size + size * (size - 1) / 2;

		if (output[i] != (float)expected) {
			fprintf(stderr, "rank %d: element %d is wrong\n", rank, i);
			MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
		}
	}
	return seconds;
}

int main(int argc, char **argv)
{
	double seconds = 0;
	int rank;

	if (argc != 4) {
		fprintf(stderr, "usage: %s BYTES WARMUPS ITERATIONS\n", argv[0]);
		return 2;
	}
	int count = strtol(argv[1], NULL, 10) / sizeof(float);
	int warmups = strtol(argv[2], NULL, 10), iterations = strtol(argv[3], NULL, 10);
	float *buffers = calloc(count, 2 * sizeof(float));

	if (!buffers)
		return EXIT_FAILURE;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (int turn = 0; turn < warmups + iterations; turn++)
		seconds += time_once(buffers, buffers + count, count, turn) * (turn >= warmups);
	if (rank == 0)
		printf("%f\n", seconds / iterations * 1e6);
	free(buffers);
	return MPI_Finalize();
}
