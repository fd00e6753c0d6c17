/* An MPI program that knows nothing of Sumwire. */
#include <mpi.h>

int main(void)
{
	int one = 1, sum = 0, size;

	MPI_Init(NULL, NULL);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	MPI_Finalize();
	return sum != size;
}
