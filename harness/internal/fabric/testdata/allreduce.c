/* Times an allreduce of 256 KiB, and prints it as a record. */
#include <mpi.h>
#include <stdio.h>

enum { COUNT = 64 * 1024, REPEATS = 1 };

static int numbers[COUNT];

int main(int argc, char **argv)
{
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	/* The first one makes the connections. */
	MPI_Allreduce(MPI_IN_PLACE, numbers, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	MPI_Barrier(MPI_COMM_WORLD);
	double start = MPI_Wtime();
	for (int i = 0; i < REPEATS; i++)
		MPI_Allreduce(MPI_IN_PLACE, numbers, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank == 0)
		printf("{\"test\": \"allreduce\", \"size\": %zu, \"metric\": \"latency\", \"unit\": \"s\", \"value\": %g}\n",
		       sizeof numbers, (MPI_Wtime() - start) / REPEATS);
	return MPI_Finalize();
}
