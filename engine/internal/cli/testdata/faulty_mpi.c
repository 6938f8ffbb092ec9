/* Preloaded into either MPI. In the rank that $FAULTY_RANK names, it spoils what arrives, or with $HANG never sends. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef uintptr_t word;
typedef int (*call)(word, word, word, word, word, word, word);

static int faulty(void)
{
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    return strcmp(rank ? rank : getenv("PMI_RANK"), getenv("FAULTY_RANK")) == 0;
}

/* The engine's own messages have other counts than the tests' 64 bytes, or 16 floats. */
#define SPOIL(name, buffer, count)                                                   \
    int name(word a, word b, word c, word d, word e, word f, word g)                 \
    {                                                                                \
        const int result = ((call)dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f, g);     \
        if (faulty() && ((int)count == 64 || (int)count == 16)) {                    \
            while (getenv("HANG"))                                                   \
                sleep(1);                                                            \
            ((char *)buffer)[3] ^= 1;                                                \
        }                                                                            \
        return result;                                                               \
    }

int MPI_Unpack(word a, word b, word c, word d, word e, word f, word g)
{
    ((char *)d)[8] = 0; /* a vector's first gap */
    return ((call)dlsym(RTLD_NEXT, "MPI_Unpack"))(a, b, c, d, e, f, g);
}

static void take_leave(void)
{
    fputs("a handler of exit ran\n", stderr);
}

int MPI_Finalize(void)
{
    atexit(take_leave);
    return ((int (*)(void))dlsym(RTLD_NEXT, "MPI_Finalize"))();
}

SPOIL(MPI_Recv, a, b)
SPOIL(MPI_Bcast, a, b)
SPOIL(MPI_Allreduce, b, c)
SPOIL(MPI_Alltoall, d, e)
