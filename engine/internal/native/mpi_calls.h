/*
 * The MPI library, as this process has loaded it. Open MPI and MPICH have the same
 * functions, but a handle is a pointer in one and an int in the other. Either passes
 * as a word on x86-64 and arm64, and an int lands in the low half of a zeroed one.
 */
#ifndef WG_MPI_CALLS_H
#define WG_MPI_CALLS_H

#include "driver.h"

typedef uintptr_t wg_handle;

#define WG_MPI_CALLS(X)                                                                              \
    X(Init, (int *, char ***))                                                                       \
    X(Finalize, (void))                                                                              \
    X(Get_library_version, (char *, int *))                                                          \
    X(Comm_rank, (wg_handle, int *))                                                                 \
    X(Comm_size, (wg_handle, int *))                                                                 \
    X(Comm_dup, (wg_handle, wg_handle *))                                                            \
    X(Comm_split, (wg_handle, int, int, wg_handle *))                                                \
    X(Send, (const void *, int, wg_handle, int, int, wg_handle))                                     \
    X(Ssend, (const void *, int, wg_handle, int, int, wg_handle))                                    \
    X(Recv, (void *, int, wg_handle, int, int, wg_handle, void *))                                   \
    X(Isend, (const void *, int, wg_handle, int, int, wg_handle, void *))                            \
    X(Issend, (const void *, int, wg_handle, int, int, wg_handle, void *))                           \
    X(Irecv, (void *, int, wg_handle, int, int, wg_handle, void *))                                  \
    X(Iprobe, (int, int, wg_handle, int *, void *))                                                  \
    X(Test, (void *, int *, void *))                                                                 \
    X(Waitall, (int, void *, void *))                                                                \
    X(Cancel, (void *))                                                                              \
    X(Barrier, (wg_handle))                                                                          \
    X(Bcast, (void *, int, wg_handle, int, wg_handle))                                               \
    X(Allreduce, (const void *, void *, int, wg_handle, wg_handle, wg_handle))                       \
    X(Alltoall, (const void *, int, wg_handle, void *, int, wg_handle, wg_handle))                   \
    X(Type_vector, (int, int, int, wg_handle, wg_handle *))                                          \
    X(Type_indexed, (int, const int *, const int *, wg_handle, wg_handle *))                         \
    X(Type_create_resized, (wg_handle, intptr_t, intptr_t, wg_handle *))                             \
    X(Type_commit, (wg_handle *))                                                                    \
    X(Type_free, (wg_handle *))                                                                      \
    X(Pack_size, (int, wg_handle, wg_handle, int *))                                                 \
    X(Pack, (const void *, int, wg_handle, void *, int, int *, wg_handle))                           \
    X(Unpack, (const void *, int, int *, void *, int, wg_handle, wg_handle))                         \
    X(Win_allocate, (intptr_t, int, wg_handle, wg_handle, void *, wg_handle *))                      \
    X(Win_free, (wg_handle *))                                                                       \
    X(Win_lock_all, (int, wg_handle))                                                                \
    X(Win_unlock_all, (wg_handle))                                                                   \
    X(Win_flush, (int, wg_handle))                                                                   \
    X(Win_sync, (wg_handle))                                                                         \
    X(Put, (const void *, int, wg_handle, int, intptr_t, int, wg_handle, wg_handle))                 \
    X(Get, (void *, int, wg_handle, int, intptr_t, int, wg_handle, wg_handle))                       \
    X(Accumulate, (const void *, int, wg_handle, int, intptr_t, int, wg_handle, wg_handle, wg_handle)) \
    X(Fetch_and_op, (const void *, void *, wg_handle, int, intptr_t, wg_handle, wg_handle))

/* Each constant: its name here, the object that Open MPI has for it, and MPICH's value. */
#define WG_MPI_CONSTANTS(X)                     \
    X(world, ompi_mpi_comm_world, 0x44000000)   \
    X(no_info, ompi_mpi_info_null, 0x1c000000)  \
    X(sum, ompi_mpi_op_sum, 0x58000003)         \
    X(bytes, ompi_mpi_byte, 0x4c00010d)         \
    X(floats, ompi_mpi_float, 0x4c00040a)       \
    X(doubles, ompi_mpi_double, 0x4c00080b)     \
    X(words32, ompi_mpi_uint32_t, 0x4c00043d)   \
    X(words64, ompi_mpi_uint64_t, 0x4c00083e)

/* No call's result is looked at: by default, MPI ends the job at an error, in its own words. */
struct wg_mpi {
#define MEMBER(name, parameters) int(*name) parameters;
    WG_MPI_CALLS(MEMBER)
#undef MEMBER
#define MEMBER(name, object, value) wg_handle name;
    WG_MPI_CONSTANTS(MEMBER)
#undef MEMBER
    void *no_status;
    size_t request_size;

    int rank, ranks;  /* ranks is 0 until MPI has started */
    wg_handle orders; /* every rank, for what is not measured */
    wg_handle pair;   /* the first rank and the last */
    wg_handle window; /* over the pair, or 0 */
    char version[WG_NAME_MAX];
};

extern struct wg_mpi wg_mpi;

/* Loads the library at a path, and joins the job. Every later call must come from this thread. */
int wg_mpi_start(const char *library, struct wg_error *);
/* Gives every rank the bytes of rank 0. */
void wg_mpi_share(char *bytes, int len);
/* Frees the window, if there is one. Both ranks of the pair must call it. */
void wg_mpi_drop_window(void);
void wg_mpi_exit(int status) __attribute__((noreturn));

#endif
