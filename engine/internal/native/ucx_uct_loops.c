/* The timed loops over UCT: one for each operation and layout. */
#include "ucx.h"

#include <string.h>

/* As in ucx_perftest, a sender that meets no obstacle makes progress this often. */
#define SENDS_PER_PROGRESS 16

static size_t pack_message(void *to, void *arg)
{
    const struct wg_ucx_endpoint *e = arg;
    memcpy(to, e->uct.packing, e->core.params.size);
    return e->core.params.size;
}

static size_t pack_count(void *to, void *count)
{
    memcpy(to, count, sizeof(uint64_t));
    return sizeof(uint64_t);
}

static void unpack_message(void *slot, const void *from, size_t length)
{
    memcpy(slot, from, length);
}

WG_INLINE ucs_status_t packed(ssize_t length)
{
    return length < 0 ? (ucs_status_t)length : UCS_OK;
}

/* UCT is done with the array when the call returns, so one serves every slot. */
WG_INLINE const uct_iov_t *pieces_of(struct wg_ucx_endpoint *e, char *slot)
{
    for (unsigned i = 0; i < e->core.params.piece_count; i++)
        e->uct.iov[i].buffer = slot + e->uct.iov_offsets[i];
    return e->uct.iov;
}

WG_INLINE ucs_status_t start_message(struct wg_ucx_endpoint *e, char *slot, enum wg_layout layout, uct_completion_t *done)
{
    const struct wg_params *p = &e->core.params;
    uct_ep_h ep = e->uct.ep;
    uint64_t header;
    switch (layout) {
    case WG_SHORT:
        memcpy(&header, slot, sizeof header);
        return ep->iface->ops.ep_am_short(ep, WG_UCX_MESSAGE, header, slot + sizeof header, p->size - sizeof header);
    case WG_SHORT_IOV:
        return ep->iface->ops.ep_am_short_iov(ep, WG_UCX_MESSAGE, pieces_of(e, slot), p->piece_count);
    case WG_BCOPY:
        e->uct.packing = slot;
        return packed(ep->iface->ops.ep_am_bcopy(ep, WG_UCX_MESSAGE, pack_message, e, 0));
    default:
        return ep->iface->ops.ep_am_zcopy(ep, WG_UCX_MESSAGE, slot, e->uct.header, pieces_of(e, slot), p->piece_count, 0, done);
    }
}

WG_INLINE ucs_status_t start_put(struct wg_ucx_endpoint *e, char *slot, uint64_t remote, enum wg_layout layout,
                                 uct_completion_t *done)
{
    const struct wg_params *p = &e->core.params;
    uct_ep_h ep = e->uct.ep;
    if (layout == WG_SHORT)
        return ep->iface->ops.ep_put_short(ep, slot, p->size, remote, e->uct.rkey.rkey);
    if (layout == WG_ZCOPY)
        return ep->iface->ops.ep_put_zcopy(ep, pieces_of(e, slot), p->piece_count, remote, e->uct.rkey.rkey, done);
    e->uct.packing = slot;
    return packed(ep->iface->ops.ep_put_bcopy(ep, pack_message, e, remote, e->uct.rkey.rkey));
}

WG_INLINE ucs_status_t start_get(struct wg_ucx_endpoint *e, char *slot, uint64_t remote, enum wg_layout layout,
                                 uct_completion_t *done)
{
    const struct wg_params *p = &e->core.params;
    uct_ep_h ep = e->uct.ep;
    if (layout == WG_SHORT)
        return ep->iface->ops.ep_get_short(ep, slot, p->size, remote, e->uct.rkey.rkey);
    if (layout == WG_ZCOPY)
        return ep->iface->ops.ep_get_zcopy(ep, pieces_of(e, slot), p->piece_count, remote, e->uct.rkey.rkey, done);
    return ep->iface->ops.ep_get_bcopy(ep, unpack_message, slot, p->size, remote, e->uct.rkey.rkey, done);
}

WG_INLINE ucs_status_t start_atomic(struct wg_ucx_endpoint *e, uint64_t seq, enum wg_op op, uct_completion_t *done)
{
    uct_ep_h ep = e->uct.ep;
    const uct_iface_ops_t *ops = &ep->iface->ops;
    const bool narrow = e->core.params.size == sizeof(uint32_t);
    const uint64_t remote = wg_ucx_remote(e, op, seq), lap = wg_lap(&e->core, seq);
    const uct_rkey_t rkey = e->uct.rkey.rkey;
    void *result = wg_send_slot(&e->core, seq);
    if (op == WG_ADD)
        return narrow ? ops->ep_atomic32_post(ep, UCT_ATOMIC_OP_ADD, 1, remote, rkey)
                      : ops->ep_atomic64_post(ep, UCT_ATOMIC_OP_ADD, 1, remote, rkey);
    if (op == WG_CSWAP)
        return narrow ? ops->ep_atomic_cswap32(ep, lap, lap + 1, remote, rkey, result, done)
                      : ops->ep_atomic_cswap64(ep, lap, lap + 1, remote, rkey, result, done);
    const unsigned code = op == WG_SWAP ? UCT_ATOMIC_OP_SWAP : UCT_ATOMIC_OP_ADD;
    const uint64_t operand = op == WG_SWAP ? lap + 1 : 1;
    return narrow ? ops->ep_atomic32_fetch(ep, code, operand, result, remote, rkey, done)
                  : ops->ep_atomic64_fetch(ep, code, operand, result, remote, rkey, done);
}

WG_INLINE int wait_a_little(struct wg_ucx_endpoint *e)
{
    wg_uct_progress(&e->uct);
    if (WG_UNLIKELY(e->uct.completion.status != UCS_OK))
        e->failure = e->uct.completion.status;
    return wg_ucx_again(e);
}

WG_INLINE int send_step(struct wg_endpoint *ep, uint64_t seq, enum wg_op op, enum wg_layout layout, bool ping_pong)
{
    struct wg_ucx_endpoint *e = wg_ucx_of(ep);
    /* In a ping-pong the answer shows that the send is complete. */
    const bool completes_later = !ping_pong && (layout == WG_ZCOPY || (op != WG_AM && op != WG_PUT && op != WG_ADD));
    uct_completion_t *done = completes_later ? &e->uct.completion : NULL;
    if (completes_later && (unsigned)done->count > ep->params.outstanding)
        return wait_a_little(e);
    if (op == WG_AM && !ping_pong && seq - e->receipts.confirmed >= ep->params.window)
        return wait_a_little(e);

    ucs_status_t status;
    if (op == WG_AM)
        status = start_message(e, wg_send_slot(ep, seq), layout, done);
    else if (op == WG_PUT)
        status = start_put(e, ping_pong ? wg_marked_slot(ep, seq) : wg_send_slot(ep, seq), wg_ucx_remote(e, op, seq), layout, done);
    else if (op == WG_GET)
        status = start_get(e, wg_recv_slot(ep, seq), wg_ucx_remote(e, op, seq), layout, done);
    else
        status = start_atomic(e, seq, op, done);

    if (WG_LIKELY(status == UCS_OK)) {
        if (seq % SENDS_PER_PROGRESS == 0)
            wg_uct_progress(&e->uct);
        return WG_OK;
    }
    if (status == UCS_INPROGRESS) {
        if (completes_later)
            done->count++;
        wg_uct_progress(&e->uct);
        return WG_OK;
    }
    return status == UCS_ERR_NO_RESOURCE ? wait_a_little(e) : wg_ucx_check(&ep->error, "a send", status);
}

/* Gives whether the count went. */
static bool send_count(struct wg_ucx_endpoint *e, uint8_t id, uint64_t count)
{
    uct_ep_h ep = e->uct.ep;
    ucs_status_t status = e->uct.short_counts ? ep->iface->ops.ep_am_short(ep, id, count, "", 0)
                                              : packed(ep->iface->ops.ep_am_bcopy(ep, id, pack_count, &count, 0));
    if (status != UCS_OK && status != UCS_ERR_NO_RESOURCE)
        e->failure = status;
    return status == UCS_OK;
}

WG_INLINE int recv_step(struct wg_endpoint *ep, uint64_t seq, enum wg_op op, bool ping_pong)
{
    struct wg_ucx_endpoint *e = wg_ucx_of(ep);
    if (op != WG_AM) {
        if (!ep->params.options[WG_UCX_ONE_SIDED])
            wg_uct_progress(&e->uct);
        bool here = ping_pong && (op == WG_PUT ? wg_put_arrived(ep, seq) : wg_add_arrived(ep, seq));
        return here ? WG_OK : wg_ucx_again(e);
    }
    if (!ping_pong && WG_UNLIKELY(seq >= e->receipts.due) && send_count(e, WG_UCX_RECEIPT, seq)) {
        e->receipts.given = seq;
        wg_ucx_plan_receipt(&e->receipts);
    }
    if (e->arrived <= seq)
        wg_uct_progress(&e->uct);
    return e->arrived > seq ? WG_OK : wg_ucx_again(e);
}

static int flush_step(struct wg_endpoint *ep, uint64_t count)
{
    struct wg_ucx_endpoint *e = wg_ucx_of(ep);
    struct wg_ucx_receipts *r = &e->receipts;
    if (ep->params.op == WG_AM && r->confirmed < count) {
        if (r->requested < count && send_count(e, WG_UCX_ASK, count))
            r->requested = count;
        return wait_a_little(e);
    }
    ucs_status_t status = e->uct.ep->iface->ops.ep_flush(e->uct.ep, 0, NULL);
    if (status == UCS_OK && e->uct.completion.count == 1)
        return wg_ucx_check(&ep->error, "a transfer", e->uct.completion.status);
    if (status == UCS_OK || status == UCS_INPROGRESS || status == UCS_ERR_NO_RESOURCE)
        return wait_a_little(e);
    return wg_ucx_check(&ep->error, "a flush", status);
}

#define STEPS(name, op, layout, ping_pong)                              \
    WG_INLINE int name##_send(struct wg_endpoint *ep, uint64_t seq)     \
    {                                                                   \
        return send_step(ep, seq, op, layout, ping_pong);               \
    }                                                                   \
    WG_INLINE int name##_recv(struct wg_endpoint *ep, uint64_t seq)     \
    {                                                                   \
        return recv_step(ep, seq, op, ping_pong);                       \
    }

#define STREAM(name, op, layout)              \
    STEPS(name##_stream, op, layout, false)   \
    WG_STREAM_LOOP(name##_stream, name##_stream_send, name##_stream_recv, flush_step)

#define BOTH(name, op, layout)                \
    STREAM(name, op, layout)                  \
    STEPS(name##_ping_pong, op, layout, true) \
    WG_PING_PONG_LOOP(name##_ping_pong, name##_ping_pong_send, name##_ping_pong_recv)

BOTH(am_short, WG_AM, WG_SHORT)
BOTH(am_short_iov, WG_AM, WG_SHORT_IOV)
BOTH(am_bcopy, WG_AM, WG_BCOPY)
BOTH(am_zcopy, WG_AM, WG_ZCOPY)
BOTH(put_short, WG_PUT, WG_SHORT)
BOTH(put_bcopy, WG_PUT, WG_BCOPY)
BOTH(put_zcopy, WG_PUT, WG_ZCOPY)
BOTH(add, WG_ADD, WG_SHORT)
STREAM(get_short, WG_GET, WG_SHORT)
STREAM(get_bcopy, WG_GET, WG_BCOPY)
STREAM(get_zcopy, WG_GET, WG_ZCOPY)
STREAM(fetch_add, WG_FADD, WG_SHORT)
STREAM(swap, WG_SWAP, WG_SHORT)
STREAM(compare_swap, WG_CSWAP, WG_SHORT)

/* By operation, layout, and whether the test is a ping-pong. */
static const struct wg_loop *const loops[WG_CSWAP + 1][WG_ZCOPY + 1][2] = {
    [WG_AM][WG_SHORT] = {am_short_stream, am_short_ping_pong},
    [WG_AM][WG_SHORT_IOV] = {am_short_iov_stream, am_short_iov_ping_pong},
    [WG_AM][WG_BCOPY] = {am_bcopy_stream, am_bcopy_ping_pong},
    [WG_AM][WG_ZCOPY] = {am_zcopy_stream, am_zcopy_ping_pong},
    [WG_PUT][WG_SHORT] = {put_short_stream, put_short_ping_pong},
    [WG_PUT][WG_BCOPY] = {put_bcopy_stream, put_bcopy_ping_pong},
    [WG_PUT][WG_ZCOPY] = {put_zcopy_stream, put_zcopy_ping_pong},
    [WG_ADD][WG_SHORT] = {add_stream, add_ping_pong},
    [WG_GET][WG_SHORT] = {get_short_stream},
    [WG_GET][WG_BCOPY] = {get_bcopy_stream},
    [WG_GET][WG_ZCOPY] = {get_zcopy_stream},
    [WG_FADD][WG_SHORT] = {fetch_add_stream},
    [WG_SWAP][WG_SHORT] = {swap_stream},
    [WG_CSWAP][WG_SHORT] = {compare_swap_stream},
};

static ucs_status_t on_message(void *arg, void *data, size_t length, unsigned flags)
{
    struct wg_ucx_endpoint *e = arg;
    (void)flags;
    if (WG_UNLIKELY(length != e->core.params.size)) {
        e->failure = UCS_ERR_MESSAGE_TRUNCATED;
        return UCS_OK;
    }
    if (WG_UNLIKELY(e->core.deliver))
        memcpy(wg_recv_slot(&e->core, e->arrived), data, length);
    else
        (void)*(const volatile char *)data; /* ucx_perftest reads its sequence number here */
    e->arrived++;
    return UCS_OK;
}

static ucs_status_t on_ask(void *receipts, void *data, size_t length, unsigned flags)
{
    (void)flags;
    wg_ucx_note_count(receipts, WG_UCX_ASK, data, length);
    return UCS_OK;
}

static ucs_status_t on_receipt(void *receipts, void *data, size_t length, unsigned flags)
{
    (void)flags;
    wg_ucx_note_count(receipts, WG_UCX_RECEIPT, data, length);
    return UCS_OK;
}

/* The count starts at one and so never reaches zero, but UCX wants a function. */
static void never_called(uct_completion_t *completion)
{
    (void)completion;
}

int wg_uct_prepare(struct wg_ucx_endpoint *e, enum wg_layout layout)
{
    const struct wg_params *p = &e->core.params;
    struct wg_uct *u = &e->uct;
    e->core.loop = loops[p->op][layout][p->ping_pong];
    u->completion = (uct_completion_t){.func = never_called, .count = 1};
    for (unsigned i = 0; i < p->piece_count; i++) {
        const size_t header = i == 0 ? u->header : 0;
        u->iov[i] = (uct_iov_t){.length = p->pieces[i] - header, .memh = u->memory.memh, .count = 1};
        u->iov_offsets[i] = wg_ucx_piece_offset(p, p->op == WG_GET ? &p->recv : &p->send, i) + header;
    }
    if (p->op != WG_AM)
        return WG_OK;
    u->short_counts = u->attr.cap.flags & UCT_IFACE_FLAG_AM_SHORT;
    e->receipts.every = p->window / 2 + 1;
    ucs_status_t status;
    if ((status = wg_ucx.uct_iface_set_am_handler(u->iface, WG_UCX_MESSAGE, on_message, e, 0)) == UCS_OK &&
        (status = wg_ucx.uct_iface_set_am_handler(u->iface, WG_UCX_ASK, on_ask, &e->receipts, 0)) == UCS_OK)
        status = wg_ucx.uct_iface_set_am_handler(u->iface, WG_UCX_RECEIPT, on_receipt, &e->receipts, 0);
    return wg_ucx_check(&e->core.error, "setting a handler", status);
}
