/*
 * The mpi driver's loops. Programs use MPI's blocking calls, so these do, unlike other
 * drivers' steps. A rank that is blocked cannot hear that a round is over. So the leader
 * runs a round as batches, and tells the others the length of each with the clock stopped.
 */
#include "mpi_endpoint.h"

enum { DATA_TAG = 1, ACK_TAG, ORDER_TAG };

/* The first batches grow by this factor, since a first operation says little of the pace. */
#define MOST_GROWTH 16
/* The longest message that no library holds back until its receiver runs. */
#define SURELY_EAGER 256

#define M ((struct mpi_endpoint *)ep)

/* Messages, one at a time. */

WG_INLINE int send_one(struct wg_endpoint *ep, uint64_t seq)
{
    (ep->params.op == WG_TAG_SYNC ? wg_mpi.Ssend : wg_mpi.Send)(wg_send_slot(ep, seq), M->count, M->type, M->peer, DATA_TAG, wg_mpi.world);
    return WG_OK;
}

WG_INLINE int recv_one(struct wg_endpoint *ep, uint64_t seq)
{
    wg_mpi.Recv(wg_recv_slot(ep, seq), M->count, M->type, M->peer, DATA_TAG, wg_mpi.world, wg_mpi.no_status);
    return WG_OK;
}

/* A stream goes in windows, each of which is acknowledged, as in osu_bw. */

WG_INLINE void *next_request(struct wg_endpoint *ep)
{
    return M->requests + M->pending++ * wg_mpi.request_size;
}

WG_INLINE int end_window(struct wg_endpoint *ep, uint64_t seq)
{
    if (M->pending < ep->params.outstanding && seq + 1 != M->batch_end)
        return WG_OK;
    wg_mpi.Waitall((int)M->pending, M->requests, wg_mpi.no_status);
    M->pending = 0;
    if (ep->params.initiator)
        wg_mpi.Recv(NULL, 0, wg_mpi.bytes, M->peer, ACK_TAG, wg_mpi.world, wg_mpi.no_status);
    else
        wg_mpi.Send(NULL, 0, wg_mpi.bytes, M->peer, ACK_TAG, wg_mpi.world);
    return WG_OK;
}

WG_INLINE int send_many(struct wg_endpoint *ep, uint64_t seq)
{
    (ep->params.op == WG_TAG_SYNC ? wg_mpi.Issend : wg_mpi.Isend)(wg_send_slot(ep, seq), M->count, M->type, M->peer, DATA_TAG,
                                                                 wg_mpi.world, next_request(ep));
    return end_window(ep, seq);
}

WG_INLINE int recv_many(struct wg_endpoint *ep, uint64_t seq)
{
    wg_mpi.Irecv(wg_recv_slot(ep, seq), M->count, M->type, M->peer, DATA_TAG, wg_mpi.world, next_request(ep));
    return end_window(ep, seq);
}

/* One-sided operations, under a lock that lasts as long as the window. */

WG_INLINE int access_window(struct wg_endpoint *ep, uint64_t seq)
{
    static const uint64_t one = 1;
    const struct wg_params *p = &ep->params;
    const int target = p->initiator;
    const intptr_t there = M->peer_recv + (intptr_t)wg_offset(&p->recv, seq);
    if (p->op == WG_PUT)
        wg_mpi.Put(p->ping_pong ? wg_marked_slot(ep, seq) : wg_send_slot(ep, seq), M->count, M->type, target, there, M->count,
                   M->type, wg_mpi.window);
    else if (p->op == WG_GET)
        wg_mpi.Get(wg_recv_slot(ep, seq), M->count, M->type, target, M->peer_send + (intptr_t)wg_offset(&p->send, seq), M->count,
                   M->type, wg_mpi.window);
    else if (p->op == WG_ADD)
        wg_mpi.Accumulate(&one, 1, M->type, target, there, 1, M->type, wg_mpi.sum, wg_mpi.window);
    else
        wg_mpi.Fetch_and_op(&one, wg_send_slot(ep, seq), M->type, target, there, wg_mpi.sum, wg_mpi.window);
    if (p->ping_pong || ++M->pending == p->outstanding || seq + 1 == M->batch_end) {
        wg_mpi.Win_flush(target, wg_mpi.window);
        M->pending = 0;
    }
    return WG_OK;
}

/* Gives WG_OK once the leader has sent an order. Looking for one also lets the library work. */
WG_INLINE int order_came(struct wg_endpoint *ep, uint64_t seq)
{
    int came;
    (void)ep, (void)seq;
    wg_mpi.Iprobe(0, ORDER_TAG, wg_mpi.orders, &came, wg_mpi.no_status);
    return came ? WG_OK : WG_AGAIN;
}

WG_INLINE int await_access(struct wg_endpoint *ep, uint64_t seq)
{
    while (!(ep->params.op == WG_PUT ? wg_put_arrived(ep, seq) : wg_add_arrived(ep, seq))) {
        order_came(ep, seq);
        wg_mpi.Win_sync(wg_mpi.window);
    }
    return WG_OK;
}

/* A root leaves a broadcast before its data has arrived, so the first rank and the last take turns as root. */

WG_INLINE int bcast_out(struct wg_endpoint *ep, uint64_t seq)
{
    wg_mpi.Bcast(wg_send_slot(ep, seq), M->count, M->type, ep->params.initiator ? 0 : wg_mpi.ranks - 1, wg_mpi.world);
    return WG_OK;
}

WG_INLINE int bcast_in(struct wg_endpoint *ep, uint64_t seq)
{
    wg_mpi.Bcast(wg_recv_slot(ep, seq), M->count, M->type, M->peer, wg_mpi.world);
    return WG_OK;
}

/* No rank leaves one of these before all have entered it. */
WG_INLINE int all_together(struct wg_endpoint *ep, uint64_t seq)
{
    if (ep->params.op == WG_BARRIER)
        wg_mpi.Barrier(wg_mpi.world);
    else if (ep->params.op == WG_ALLREDUCE)
        wg_mpi.Allreduce(wg_send_slot(ep, seq), wg_recv_slot(ep, seq), M->count, M->type, wg_mpi.sum, wg_mpi.world);
    else
        wg_mpi.Alltoall(wg_send_slot(ep, seq), M->count, M->type, wg_recv_slot(ep, seq), M->count, M->type, wg_mpi.world);
    return WG_OK;
}

WG_INLINE int pack_and_unpack(struct wg_endpoint *ep, uint64_t seq)
{
    int written = 0, read = 0;
    wg_mpi.Pack(wg_send_slot(ep, seq), M->count, M->type, M->packed, M->packed_size, &written, wg_mpi.world);
    wg_mpi.Unpack(M->packed, written, &read, wg_recv_slot(ep, seq), M->count, M->type, wg_mpi.world);
    return WG_OK;
}

/*
 * The steps of a count, whose peer is stopped, where a call might wait for it. So only a
 * ping-pong of up to SURELY_EAGER bytes is counted in the very calls that are timed.
 */

WG_INLINE int poll_request(struct mpi_polled *polled)
{
    int done;
    wg_mpi.Test(&polled->request, &done, wg_mpi.no_status);
    polled->posted = !done;
    return done ? WG_OK : WG_AGAIN;
}

WG_INLINE int try_send(struct wg_endpoint *ep, uint64_t seq)
{
    if (!M->sending.posted)
        wg_mpi.Isend(wg_send_slot(ep, seq), M->count, M->type, M->peer, DATA_TAG, wg_mpi.world, &M->sending.request);
    return poll_request(&M->sending);
}

WG_INLINE int try_recv(struct wg_endpoint *ep, uint64_t seq)
{
    if (!M->receiving.posted)
        wg_mpi.Irecv(wg_recv_slot(ep, seq), M->count, M->type, M->peer, DATA_TAG, wg_mpi.world, &M->receiving.request);
    return poll_request(&M->receiving);
}

/* Batches. */

typedef int (*batch_loop)(struct wg_endpoint *, struct wg_round *);

/* The ranks from this one to the last take part in the leader's batches. */
static int first_follower(const struct wg_endpoint *ep)
{
    if (ep->passive)
        return wg_mpi.ranks;
    return WG_BIT(ep->params.op) & WG_COLLECTIVES ? 1 : wg_mpi.ranks - 1;
}

static void await_followers(const struct wg_endpoint *ep)
{
    for (int rank = first_follower(ep); rank < wg_mpi.ranks; rank++)
        wg_mpi.Recv(NULL, 0, wg_mpi.bytes, rank, ACK_TAG, wg_mpi.orders, wg_mpi.no_status);
}

static void answer_leader(void)
{
    wg_mpi.Send(NULL, 0, wg_mpi.bytes, 0, ACK_TAG, wg_mpi.orders);
}

/* Gives the operations that should fit in so many ticks. They are whole windows, so that a slow build does the same work. */
static uint64_t batch_length(struct wg_endpoint *ep, uint64_t ticks, uint64_t most)
{
    const uint64_t window = ep->params.outstanding;
    const double fit = M->last_batch ? (double)ticks / M->pace : 0, limit = (double)(M->last_batch * MOST_GROWTH);
    const uint64_t windows = (uint64_t)(fit < limit ? fit : limit) / window, n = (windows ? windows : 1) * window;
    return n < most ? n : most;
}

/* The round's time is that of its batches alone. It ends early, and not with a batch too short to be typical. */
static int lead_batches(struct wg_endpoint *ep, struct wg_round *r, batch_loop run)
{
    const uint64_t start = wg_ticks();
    uint64_t done = 0, spent = 0;
    do {
        struct wg_round batch = *r;
        batch.count = batch_length(ep, r->duration - spent, r->count - done);
        batch.duration = UINT64_MAX;
        M->batch_end = ep->sent + batch.count;
        for (int rank = first_follower(ep); rank < wg_mpi.ranks; rank++)
            wg_mpi.Send(&batch.count, 1, wg_mpi.words64, rank, ORDER_TAG, wg_mpi.orders);
        await_followers(ep);
        const int status = run(ep, &batch);
        if (status != WG_OK)
            return status;
        await_followers(ep); /* whose last call may need this rank's library to work */
        done += M->last_batch = batch.count;
        spent += batch.end - batch.start;
        M->pace = (double)(batch.end - batch.start + 1) / (double)batch.count;
    } while (done < r->count && spent < r->duration - r->duration / 4);
    r->start = start;
    r->end = start + spent;
    return WG_OK;
}

static int follow_batches(struct wg_endpoint *ep, struct wg_round *r, batch_loop run)
{
    int status;
    while ((status = wg_await(ep, r, order_came, 0)) == WG_OK) {
        struct wg_round batch = *r;
        wg_mpi.Recv(&batch.count, 1, wg_mpi.words64, 0, ORDER_TAG, wg_mpi.orders, wg_mpi.no_status);
        M->batch_end = batch.count += ep->received;
        answer_leader();
        if ((status = run(ep, &batch)) != WG_OK)
            break;
        answer_leader();
    }
    return status;
}

/* Defines name, which runs the loop name_batch of loops.h in batches. */
#define BATCHED(name, send, recv)                                                                              \
    static int name##_run(struct wg_endpoint *ep, struct wg_round *r)                                          \
    {                                                                                                          \
        return (r->role == WG_DRIVE ? lead_batches : follow_batches)(ep, r, name##_batch->run);                \
    }                                                                                                          \
    static const struct wg_loop name[1] = {{name##_run, send, recv, wg_at_once}};
#define PING_PONG(name, send, recv) WG_PING_PONG_LOOP(name##_batch, send, recv) BATCHED(name, send, recv)
#define STREAM(name, send, recv) WG_STREAM_LOOP(name##_batch, send, recv, wg_at_once) BATCHED(name, send, recv)

PING_PONG(messages, send_one, recv_one)
PING_PONG(accesses, access_window, await_access)
PING_PONG(broadcasts, bcast_out, bcast_in)
STREAM(message_stream, send_many, recv_many)
STREAM(access_stream, access_window, wg_never)
STREAM(collectives, all_together, all_together)
STREAM(packing, pack_and_unpack, wg_never)

static const struct wg_loop polled[1] = {{NULL, try_send, try_recv, wg_at_once}};

const struct wg_loop *mpi_loop(struct wg_endpoint *ep)
{
    const struct wg_params *p = &ep->params;
    ep->passive = p->op == WG_PACK || (mpi_one_sided(p) && !p->ping_pong);
    if (p->op == WG_PACK)
        return packing;
    if (p->counted && (p->op == WG_TAG || p->op == WG_AM)) {
        ep->blocks = p->ping_pong && p->size <= SURELY_EAGER;
        return ep->blocks ? messages : polled;
    }
    if (p->counted)
        return NULL;
    if (mpi_one_sided(p))
        return p->ping_pong ? accesses : access_stream;
    if (WG_BIT(p->op) & WG_COLLECTIVES)
        return p->op == WG_BCAST ? broadcasts : collectives;
    return p->ping_pong ? messages : message_stream;
}
