/*
 * Stands in for the OSU and Intel benchmarks, which Debian does not package. It
 * times a real exchange over real MPI, and prints the table of the program that
 * it is named after. It fails unless there are two ranks, each pinned to one CPU.
 */
#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    int rank, ranks;
    cpu_set_t cpus;
    char own[8] = {0}, theirs[8];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0 || ranks != 2 || CPU_COUNT(&cpus) != 1) {
        fprintf(stderr, "rank %d of %d has %d CPUs\n", rank, ranks, CPU_COUNT(&cpus));
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    const double began = MPI_Wtime();
    MPI_Sendrecv(own, 8, MPI_CHAR, !rank, 0, theirs, 8, MPI_CHAR, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    const double us = 1e6 * (MPI_Wtime() - began);
    if (rank == 0 && strstr(argv[0], "IMB-MPI1"))
        printf("# Benchmarking PingPong\n# #processes = 2\n#bytes #repetitions t[usec] Mbytes/sec\n8 1 %f %f\n", us, 8 / us);
    else if (rank == 0 && strstr(argv[0], "osu_bw"))
        printf("# OSU MPI Bandwidth Test v7.4\n# Size      Bandwidth (MB/s)\n8 %f\n", 8 / us);
    else if (rank == 0)
        printf("# OSU MPI Latency Test v7.4\n# Size      Avg Latency(us)\n8 %f\n", us);
    return MPI_Finalize();
}
