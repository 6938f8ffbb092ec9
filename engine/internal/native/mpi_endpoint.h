/* What mpi.c sets up, and mpi_loops.c runs. */
#ifndef WG_MPI_ENDPOINT_H
#define WG_MPI_ENDPOINT_H

#include "loops.h"
#include "mpi_calls.h"

/* A send or a receive of a count, which is tested and never waited for. */
struct mpi_polled {
    wg_handle request;
    bool posted;
};

struct mpi_endpoint {
    struct wg_endpoint base;
    int peer; /* the rank of the other end: the last for rank 0, and otherwise 0 */

    /* A message is count of type. */
    int count;
    wg_handle type;
    bool own_type;

    char *requests;   /* room for params.outstanding */
    unsigned pending; /* requests, or one-sided operations, that are not known to be complete */
    struct mpi_polled sending, receiving;
    char *packed;     /* of mpi_pack */
    int packed_size;
    intptr_t peer_send, peer_recv; /* where the peer's areas are in its window */

    uint64_t batch_end; /* the number of the operation after this batch's last */
    double pace;        /* ticks for each operation, in the last batch */
    uint64_t last_batch;
};

static inline bool mpi_one_sided(const struct wg_params *p)
{
    return WG_BIT(p->op) & (WG_BIT(WG_PUT) | WG_BIT(WG_GET) | WG_ATOMICS);
}

/* Gives the loop for a test, or NULL if it is to be counted and cannot be. */
const struct wg_loop *mpi_loop(struct wg_endpoint *);

#endif
