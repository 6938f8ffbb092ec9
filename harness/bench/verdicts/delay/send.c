/* A delay of some 60 ns in MPI_Send, for LD_PRELOAD. */
#include <mpi.h>

static volatile unsigned state;

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm)
{
    unsigned x = state;
    for (int i = 0; i < 60; i++)
        x = x * x + 1;
    state = x;
    return PMPI_Send(buffer, count, type, to, tag, comm);
}
