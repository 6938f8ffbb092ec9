/*
 * The verbs driver's data path.
 *
 * A work request's id is the number of operations posted up to and including
 * it. A queue pair completes in order, so one signalled completion accounts for
 * every request before it.
 */
#ifndef WG_VERBS_LOOPS_H
#define WG_VERBS_LOOPS_H

#include <errno.h>

#include "loops.h"
#include "verbs_port.h"

#define RECEIVE_ID UINT64_MAX
#define POLL_BATCH 16
/* How often a wait on memory looks for a completion that can only be an error. */
#define SPINS_PER_POLL 1024

/* An endpoint's address. */
struct verbs_card {
    struct wg_verbs_address qp;
    uint64_t area; /* the one that the peer works on */
    uint32_t rkey, pad;
};

struct verbs {
    struct wg_endpoint ep;
    struct wg_ibv_qp *qp;
    struct wg_ibv_cq *cq;
    uint64_t signalled, completed; /* the ids of the last request of each kind */
    uint64_t receives, arrived;    /* posted and filled */
    unsigned depth, signal_every, window, send_flags, spins;
    struct wg_ibv_send_wr wr;
    struct verbs_card own, peer;
    struct wg_ibv_mr *send_mr, *recv_mr;
    struct wg_verbs_port port;
    struct wg_ibv_sge sges[WG_PIECES_MAX];
};

WG_INLINE struct verbs *verbs_of(struct wg_endpoint *ep)
{
    return (struct verbs *)ep;
}

/* Takes what completions there are. Gives WG_AGAIN or an error. */
WG_INLINE int progress(struct verbs *v)
{
    struct wg_ibv_wc wc[POLL_BATCH];
    int count = v->cq->context->ops.poll_cq(v->cq, POLL_BATCH, wc);
    if (WG_UNLIKELY(count < 0))
        return wg_fail(&v->ep.error, WG_FAILED, "polling the completion queue of %s failed", v->port.name);
    for (int i = 0; i < count; i++) {
        if (WG_UNLIKELY(wc[i].status != WG_IBV_WC_SUCCESS))
            return wg_verbs_failed(&v->port, &wc[i], &v->ep.error);
        if (wc[i].wr_id != RECEIVE_ID)
            v->completed = wc[i].wr_id;
        else if (WG_LIKELY(wc[i].byte_len == v->ep.params.size))
            v->arrived++;
        else
            return wg_fail(&v->ep.error, WG_FAILED, "a message of %zu bytes arrived with %u", v->ep.params.size, wc[i].byte_len);
    }
    v->ep.activity += (unsigned)count;
    return WG_AGAIN;
}

/* Points the scatter list at the pieces of a slot, and gives its length. */
WG_INLINE int scatter(struct verbs *v, const char *slot, const struct wg_area *area, const struct wg_ibv_mr *mr)
{
    const struct wg_params *p = &v->ep.params;
    int count = 0;
    for (unsigned i = 0; i < p->piece_count; i++) {
        /* Some adapters take a length of 0 for 2 GiB. */
        if (WG_LIKELY(p->pieces[i]))
            v->sges[count++] = (struct wg_ibv_sge){(uintptr_t)slot, (uint32_t)p->pieces[i], mr->lkey};
        slot += area->stride ? area->stride : p->pieces[i];
    }
    return count;
}

WG_INLINE int post(struct verbs *v, struct wg_ibv_send_wr *wr)
{
    struct wg_ibv_send_wr *bad;
    int cause = v->qp->context->ops.post_send(v->qp, wr, &bad);
    if (WG_LIKELY(cause == 0))
        return WG_OK;
    errno = cause;
    return wg_fail(&v->ep.error, WG_FAILED, "posting a work request to %s: %m", v->port.name);
}

/* Starts operation seq, if the send queue has room. The opcode is a constant. */
WG_INLINE int start(struct wg_endpoint *ep, uint64_t seq, int opcode)
{
    struct verbs *v = verbs_of(ep);
    const struct wg_params *p = &ep->params;
    if (seq - v->completed >= v->depth)
        return progress(v);

    struct wg_ibv_send_wr *wr = &v->wr;
    wr->wr_id = seq + 1;
    wr->opcode = opcode;
    wr->send_flags = v->send_flags;
    if (seq + 1 - v->signalled >= v->signal_every) {
        wr->send_flags |= WG_IBV_SEND_SIGNALED;
        v->signalled = seq + 1;
    }
    bool read = opcode == WG_IBV_WR_RDMA_READ;
    wr->num_sge = read ? scatter(v, wg_recv_slot(ep, seq), &p->recv, v->recv_mr)
                       : scatter(v, wg_send_slot(ep, seq), &p->send, v->send_mr);
    uint64_t remote = v->peer.area + wg_offset(read ? &p->send : &p->recv, seq);
    if (read || opcode == WG_IBV_WR_RDMA_WRITE) {
        wr->wr.rdma.remote_addr = remote;
        wr->wr.rdma.rkey = v->peer.rkey;
    } else if (opcode != WG_IBV_WR_SEND) {
        wr->wr.atomic.remote_addr = remote;
        wr->wr.atomic.rkey = v->peer.rkey;
        wr->wr.atomic.compare_add = opcode == WG_IBV_WR_ATOMIC_CMP_AND_SWP ? wg_lap(ep, seq) : 1;
        wr->wr.atomic.swap = wg_lap(ep, seq) + 1;
    }
    return post(v, wr);
}

WG_INLINE int start_write(struct wg_endpoint *ep, uint64_t seq)
{
    return start(ep, seq, WG_IBV_WR_RDMA_WRITE);
}

WG_INLINE int start_marked_write(struct wg_endpoint *ep, uint64_t seq)
{
    wg_marked_slot(ep, seq);
    return start_write(ep, seq);
}

WG_INLINE int start_read(struct wg_endpoint *ep, uint64_t seq)
{
    return start(ep, seq, WG_IBV_WR_RDMA_READ);
}

WG_INLINE int start_send(struct wg_endpoint *ep, uint64_t seq)
{
    return start(ep, seq, WG_IBV_WR_SEND);
}

WG_INLINE int start_add(struct wg_endpoint *ep, uint64_t seq)
{
    return start(ep, seq, WG_IBV_WR_ATOMIC_FETCH_AND_ADD);
}

WG_INLINE int start_cswap(struct wg_endpoint *ep, uint64_t seq)
{
    return start(ep, seq, WG_IBV_WR_ATOMIC_CMP_AND_SWP);
}

/* Where the last operation was not signalled, an empty write behind it is. */
WG_INLINE int flush(struct wg_endpoint *ep, uint64_t n)
{
    struct verbs *v = verbs_of(ep);
    if (v->completed == n)
        return WG_OK;
    if (v->signalled == n)
        return progress(v);
    struct wg_ibv_send_wr empty = {.wr_id = n, .opcode = WG_IBV_WR_RDMA_WRITE, .send_flags = WG_IBV_SEND_SIGNALED};
    v->signalled = n;
    int status = post(v, &empty);
    return status == WG_OK ? WG_AGAIN : status;
}

/* Keeps a window of receives posted, from message seq on. */
WG_INLINE int replenish(struct verbs *v, uint64_t seq)
{
    for (; v->receives < seq + v->window; v->receives++) {
        int pieces = scatter(v, wg_recv_slot(&v->ep, v->receives), &v->ep.params.recv, v->recv_mr);
        struct wg_ibv_recv_wr wr = {.wr_id = RECEIVE_ID, .sg_list = v->sges, .num_sge = pieces}, *bad;
        int cause = v->qp->context->ops.post_recv(v->qp, &wr, &bad);
        if (WG_UNLIKELY(cause)) {
            errno = cause;
            return wg_fail(&v->ep.error, WG_FAILED, "posting a receive to %s: %m", v->port.name);
        }
    }
    return WG_OK;
}

/* The receive that the last message used is replaced here, after its reply has left. */
WG_INLINE int await_send(struct wg_endpoint *ep, uint64_t seq)
{
    struct verbs *v = verbs_of(ep);
    int status = replenish(v, seq);
    if (WG_UNLIKELY(status != WG_OK))
        return status;
    return v->arrived > seq ? WG_OK : progress(v);
}

/* While the reply is on its way there is time to empty the completion queue. */
WG_INLINE int meanwhile(struct wg_endpoint *ep)
{
    struct verbs *v = verbs_of(ep);
    return v->completed != v->signalled || ++v->spins % SPINS_PER_POLL == 0 ? progress(v) : WG_AGAIN;
}

WG_INLINE int await_write(struct wg_endpoint *ep, uint64_t seq)
{
    return wg_put_arrived(ep, seq) ? WG_OK : meanwhile(ep);
}

WG_INLINE int await_add(struct wg_endpoint *ep, uint64_t seq)
{
    return wg_add_arrived(ep, seq) ? WG_OK : meanwhile(ep);
}

WG_PING_PONG_LOOP(write_ping_pong, start_marked_write, await_write)
WG_PING_PONG_LOOP(send_ping_pong, start_send, await_send)
WG_PING_PONG_LOOP(add_ping_pong, start_add, await_add)
WG_STREAM_LOOP(write_stream, start_write, wg_never, flush)
WG_STREAM_LOOP(read_stream, start_read, wg_never, flush)
WG_STREAM_LOOP(send_stream, start_send, await_send, flush)
WG_STREAM_LOOP(add_stream, start_add, wg_never, flush)
WG_STREAM_LOOP(cswap_stream, start_cswap, wg_never, flush)

#endif
