/*
 * The mpi driver. The process is a rank of a job that has already started (mpi_calls.h).
 * Rank 0 leads. A test of two ends runs between it and the last rank, which are on
 * different hosts if any are, and a collective runs on all.
 */
#include <stdio.h>
#include <stdlib.h>

#include "mpi_endpoint.h"

#define PAGE 4096
/* Open MPI gives a peer a faster queue after its first 16 messages. */
#define GREETINGS 32

static int check_test(struct wg_endpoint *ep)
{
    if (!wg_mpi.ranks)
        return wg_fail(&ep->error, WG_UNSUPPORTED, "the mpi driver runs only as an MPI job: give -l, or start the engine with mpirun");
    if (!(ep->loop = mpi_loop(ep)))
        return wg_fail(&ep->error, WG_UNSUPPORTED, "over MPI, --count is for tag_lat, tag_bw and mpi_pack; time this case instead");
    return wg_need_packed(ep);
}

/* gaps.go says which doubles of each 64 bytes a layout takes. */
static void choose_type(struct mpi_endpoint *m)
{
    const struct wg_params *p = &m->base.params;
    const int size = (int)p->size;
    m->type = wg_mpi.bytes;
    m->count = size;
    if (p->op == WG_ALLREDUCE) {
        m->type = wg_mpi.floats;
        m->count = size / (int)sizeof(float);
    } else if (WG_BIT(p->op) & WG_ATOMICS) {
        m->type = size == 4 ? wg_mpi.words32 : wg_mpi.words64;
        m->count = 1;
    } else if (p->send_layout == WG_VECTOR) {
        m->type = 0;
        wg_mpi.Type_vector(size / 8, 1, 2, wg_mpi.doubles, &m->type);
        m->count = 1;
        m->own_type = true;
    } else if (p->send_layout == WG_INDEXED) {
        wg_handle blocks = m->type = 0;
        wg_mpi.Type_indexed(3, (const int[]){2, 1, 1}, (const int[]){0, 3, 6}, wg_mpi.doubles, &blocks);
        wg_mpi.Type_create_resized(blocks, 0, 64, &m->type);
        wg_mpi.Type_free(&blocks);
        m->count = size / 32;
        m->own_type = true;
    }
    if (m->own_type)
        wg_mpi.Type_commit(&m->type);
}

/* Nothing here waits for another rank, which may have given the test up. */
static int mpi_open(struct wg_endpoint *ep)
{
    struct mpi_endpoint *m = (struct mpi_endpoint *)ep;
    const struct wg_params *p = &ep->params;
    const int status = check_test(ep);
    if (status != WG_OK)
        return status;
    m->peer = wg_mpi.rank ? 0 : wg_mpi.ranks - 1;
    choose_type(m);
    snprintf(ep->detail, sizeof ep->detail, "%s, %d ranks", wg_mpi.version, wg_mpi.ranks);
    if (p->op == WG_PACK)
        wg_mpi.Pack_size(m->count, m->type, wg_mpi.world, &m->packed_size);
    m->requests = calloc(p->outstanding, wg_mpi.request_size);
    if (!m->requests || (m->packed_size && !(m->packed = wg_alloc((size_t)m->packed_size))))
        return wg_fail(&ep->error, WG_UNAVAILABLE, "no memory for messages of %zu bytes", p->size);
    return mpi_one_sided(p) ? WG_OK : wg_alloc_areas(ep);
}

/* Sends a word to the peer, and gives the peer's. */
static intptr_t trade(const struct mpi_endpoint *m, intptr_t own)
{
    intptr_t theirs;
    if (m->base.params.initiator)
        wg_mpi.Send(&own, sizeof own, wg_mpi.bytes, m->peer, 0, wg_mpi.world);
    wg_mpi.Recv(&theirs, sizeof theirs, wg_mpi.bytes, m->peer, 0, wg_mpi.world, wg_mpi.no_status);
    if (!m->base.params.initiator)
        wg_mpi.Send(&own, sizeof own, wg_mpi.bytes, m->peer, 0, wg_mpi.world);
    return theirs;
}

/*
 * The library allocates the window, which lets it use shared memory. Freeing one waits
 * for the peer, so the last test's is freed here, where the peer is known to be.
 */
static int make_window(struct mpi_endpoint *m)
{
    struct wg_endpoint *ep = &m->base;
    const size_t send = ep->params.send.bytes, recv = ep->params.recv.bytes;
    char *start;
    wg_mpi_drop_window();
    wg_mpi.Win_allocate((intptr_t)(PAGE + send + recv), 1, wg_mpi.no_info, wg_mpi.pair, &start, &wg_mpi.window);
    const intptr_t lead = (intptr_t)(-(uintptr_t)start % PAGE);
    ep->send = memset(start + lead, 0, send + recv);
    ep->recv = ep->send + send;
    wg_mpi.Win_lock_all(0, wg_mpi.window);
    m->peer_send = trade(m, lead);
    m->peer_recv = m->peer_send + (intptr_t)send;
    if (m->peer_send < 0 || m->peer_send >= PAGE)
        return wg_fail(&ep->error, WG_FAILED, "the peer's window is not laid out as this one is");
    return WG_OK;
}

static int mpi_connect(struct wg_endpoint *ep, const void *address, size_t len)
{
    struct mpi_endpoint *m = (struct mpi_endpoint *)ep;
    (void)address, (void)len;
    if (WG_BIT(ep->params.op) & WG_COLLECTIVES)
        return WG_OK;
    /* A library connects at the first message. The ends of a count run in turn, and could not. */
    for (int i = 0; i < GREETINGS; i++)
        trade(m, 0);
    return mpi_one_sided(&ep->params) ? make_window(m) : WG_OK;
}

static void mpi_close(struct wg_endpoint *ep)
{
    struct mpi_endpoint *m = (struct mpi_endpoint *)ep;
    if (m->receiving.posted) {
        wg_mpi.Cancel(&m->receiving.request);
        wg_mpi.Waitall(1, &m->receiving.request, wg_mpi.no_status);
    }
    if (m->own_type)
        wg_mpi.Type_free(&m->type);
    free(m->requests);
    wg_free(m->packed, (size_t)m->packed_size);
    if (!mpi_one_sided(&ep->params))
        wg_free_areas(ep);
}

static const char *mpi_version(void)
{
    return wg_mpi.version;
}

const struct wg_driver wg_mpi_driver = {
    .abi = WG_DRIVER_ABI,
    .name = "mpi",
    .summary = "the Open MPI or MPICH of the prefix, under its own mpirun",
    .ops = {
        [WG_UCT] = WG_BIT(WG_AM) | WG_BIT(WG_PUT) | WG_BIT(WG_GET) | WG_BIT(WG_ADD) | WG_BIT(WG_FADD),
        [WG_UCP] = WG_BIT(WG_TAG) | WG_BIT(WG_TAG_SYNC),
        [WG_MPI] = WG_COLLECTIVES | WG_BIT(WG_PACK),
    },
    .depth = 64, /* osu_bw's */
    .endpoint_size = sizeof(struct mpi_endpoint),
    .open = mpi_open,
    .connect = mpi_connect,
    .close = mpi_close,
    .libraries = {"libmpi", "libopen-pal", "mca_pml_", "mca_btl_", "mca_coll_", "mca_osc_"},
    .version = mpi_version,
};
