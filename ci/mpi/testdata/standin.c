/*
 * Stands in for the OSU and Intel benchmarks, which Debian does not package. It
 * times a real exchange over real MPI, and prints the table of the program that
 * it is named after. It fails unless there are two ranks, each pinned to one CPU.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef MPICH
/*
 * MPICH 4.0 can hang in MPI_Finalize over UCX's TCP transport. A rank that is still
 * in its last call answers its peer's disconnect, and the peer moves on to a barrier
 * in which it answers nothing. So the ranks first meet outside MPI, by opening the
 * two ends of the FIFO that $STANDIN_FIFO names.
 */
static void meet_peer(int rank)
{
    const char *path = getenv("STANDIN_FIFO");
    const int fifo = path ? open(path, rank == 0 ? O_RDONLY : O_WRONLY) : -1;
    if (fifo < 0) {
        fprintf(stderr, "rank %d cannot open $STANDIN_FIFO\n", rank);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    close(fifo);
}
#endif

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
#ifdef MPICH
    meet_peer(rank);
#endif
    return MPI_Finalize();
}
