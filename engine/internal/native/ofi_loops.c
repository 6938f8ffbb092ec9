/*
 * The timed loops over libfabric: one for each operation. An active message is
 * fi_send and fi_recv, and a tagged one fi_tsend and fi_trecv. A put is fi_write, a
 * get fi_read, and an add fi_atomic. The atomics that fetch are fi_fetch_atomic and
 * fi_compare_atomic.
 */
#include "ofi.h"

#define TAG 0x7767u
#define POLL_BATCH 16

/* The operations of driver.h, and a put that the target hears of. */
enum { PUT_WITH_DATA = WG_STREAM + 1, OPERATIONS };

int wg_ofi_expect_note(struct wg_ofi_endpoint *e)
{
    struct wg_ofi_request *note = e->incoming_note;
    void *descriptor = e->requests.descriptor;
    return wg_ofi_check(e, "posting a receive",
                        wg_ofi_tags_notes(&e->core.params)
                            ? e->ep->tagged->recv(e->ep, note->words, sizeof note->words, descriptor, FI_ADDR_UNSPEC, TAG, 0, note)
                            : e->ep->msg->recv(e->ep, note->words, sizeof note->words, descriptor, FI_ADDR_UNSPEC, note));
}

/* A ping-pong has no note but the greeting. */
static int read_note(struct wg_ofi_endpoint *e)
{
    const uint64_t kind = e->incoming_note->words[0].wide, count = e->incoming_note->words[1].wide;
    uint64_t *known = kind == WG_OFI_ASK ? &e->asked : &e->confirmed;
    e->greeted = true;
    if (count > *known)
        *known = count;
    return e->core.params.ping_pong ? WG_OK : wg_ofi_expect_note(e);
}

static int explain_failure(struct wg_ofi_endpoint *e, ssize_t result)
{
    struct fi_cq_err_entry failure = {0};
    char text[WG_NAME_MAX] = "";
    if (result != -FI_EAVAIL || e->cq->ops->readerr(e->cq, &failure, 0) != 1)
        return wg_ofi_check(e, "reading the completion queue", result);
    const char *detail = e->cq->ops->strerror(e->cq, failure.prov_errno, failure.err_data, text, sizeof text);
    return wg_fail(&e->core.error, WG_FAILED, "completion with error on %s: %s (%s); is the peer still there?", e->core.detail,
                   wg_ofi.fi_strerror(failure.err), detail ? detail : "no detail");
}

/* Receives are matched in order, but may complete in any. */
WG_INLINE int arrive(struct wg_ofi_endpoint *e, const struct fi_cq_data_entry *done)
{
    const struct wg_params *p = &e->core.params;
    if (WG_UNLIKELY(done->len != p->size && p->op != WG_PUT))
        return wg_fail(&e->core.error, WG_FAILED, "a message of %zu bytes arrived with %zu", p->size, done->len);
    while (e->arrived < e->posted && !e->arrivals[e->arrived & e->mask].busy)
        e->arrived++;
    return WG_OK;
}

WG_INLINE int complete(struct wg_ofi_endpoint *e, const struct fi_cq_data_entry *done)
{
    if (done->flags & FI_REMOTE_WRITE && !e->receives) {
        e->arrived++;
        return WG_OK;
    }
    struct wg_ofi_request *request = done->op_context;
    if (WG_UNLIKELY(!request))
        return WG_OK; /* some providers report an injected send all the same */
    request->busy = false;
    if (request->purpose == WG_OFI_ARRIVAL)
        return arrive(e, done);
    e->in_flight -= request->purpose == WG_OFI_OPERATION;
    return request->purpose == WG_OFI_NOTE_IN ? read_note(e) : WG_OK;
}

WG_INLINE int progress(struct wg_ofi_endpoint *e, size_t most)
{
    struct fi_cq_data_entry done[POLL_BATCH];
    const ssize_t count = e->cq->ops->read(e->cq, done, most);
    if (count == -FI_EAGAIN)
        return WG_AGAIN;
    if (WG_UNLIKELY(count < 0))
        return explain_failure(e, count);
    for (ssize_t i = 0; i < count; i++) {
        const int status = complete(e, &done[i]);
        if (WG_UNLIKELY(status != WG_OK))
            return status;
    }
    e->core.activity += (uint64_t)count;
    return WG_AGAIN;
}

int wg_ofi_progress(struct wg_ofi_endpoint *e)
{
    return progress(e, POLL_BATCH);
}

/* What a step gives for a call that did not succeed. */
static int refused(struct wg_ofi_endpoint *e, const char *doing, ssize_t result)
{
    return result == -FI_EAGAIN ? wg_ofi_progress(e) : wg_ofi_check(e, doing, result);
}

int wg_ofi_send_note(struct wg_ofi_endpoint *e, enum wg_ofi_note kind, uint64_t count)
{
    struct wg_ofi_request *note = &e->notes[kind];
    void *descriptor = e->requests.descriptor;
    if (note->busy)
        return wg_ofi_progress(e);
    note->words[0].wide = kind;
    note->words[1].wide = count;
    const ssize_t result = wg_ofi_tags_notes(&e->core.params)
                               ? e->ep->tagged->send(e->ep, note->words, sizeof note->words, descriptor, e->destination, TAG, note)
                               : e->ep->msg->send(e->ep, note->words, sizeof note->words, descriptor, e->destination, note);
    note->busy = result == 0;
    return result == 0 ? WG_OK : refused(e, "sending a receipt", result);
}

/* Keeps a window of receives posted. */
WG_INLINE int post_receives(struct wg_ofi_endpoint *e, bool tagged)
{
    for (; e->posted - e->arrived < e->window; e->posted++) {
        struct wg_ofi_request *request = &e->arrivals[e->posted & e->mask];
        char *slot = wg_recv_slot(&e->core, e->posted);
        const size_t size = e->core.params.size;
        const ssize_t result = tagged ? e->ep->tagged->recv(e->ep, slot, size, e->recv.descriptor, FI_ADDR_UNSPEC, TAG, 0, request)
                                      : e->ep->msg->recv(e->ep, slot, size, e->recv.descriptor, FI_ADDR_UNSPEC, request);
        if (WG_UNLIKELY(result != 0))
            return refused(e, "posting a receive", result);
        request->busy = true;
    }
    return WG_OK;
}

int wg_ofi_post_receives(struct wg_ofi_endpoint *e)
{
    return e->receives ? post_receives(e, e->core.params.op == WG_TAG) : WG_OK;
}

WG_INLINE uint64_t remote_slot(const struct wg_ofi_endpoint *e, int op, uint64_t seq)
{
    return e->peer.base + wg_offset(op == WG_GET ? &e->core.params.send : &e->core.params.recv, seq);
}

WG_INLINE ssize_t inject(struct wg_ofi_endpoint *e, int op, uint64_t seq, const char *slot)
{
    const size_t size = e->core.params.size;
    switch (op) {
    case WG_AM:
        return e->ep->msg->inject(e->ep, slot, size, e->destination);
    case WG_TAG:
        return e->ep->tagged->inject(e->ep, slot, size, e->destination, TAG);
    case WG_PUT:
        return e->ep->rma->inject(e->ep, slot, size, e->destination, remote_slot(e, op, seq), e->peer.key);
    default:
        return e->ep->rma->injectdata(e->ep, slot, size, (uint32_t)seq, e->destination, remote_slot(e, op, seq), e->peer.key);
    }
}

WG_INLINE ssize_t start_atomic(struct wg_ofi_endpoint *e, enum wg_op op, uint64_t seq, char *result, struct wg_ofi_request *request)
{
    const struct fi_ops_atomic *calls = e->ep->atomic;
    const enum fi_datatype type = wg_ofi_word_type(&e->core.params);
    const uint64_t lap = wg_lap(&e->core, seq), operand = op == WG_SWAP || op == WG_CSWAP ? lap + 1 : 1;
    const uint64_t remote = remote_slot(e, op, seq), key = e->peer.key;
    void *own = e->requests.descriptor;
    if (type == FI_UINT32)
        request->words[0].narrow = (uint32_t)operand, request->words[1].narrow = (uint32_t)lap;
    else
        request->words[0].wide = operand, request->words[1].wide = lap;
    if (op == WG_ADD)
        return calls->write(e->ep, &request->words[0], 1, own, e->destination, remote, key, type, FI_SUM, request);
    if (op == WG_CSWAP)
        return calls->compwrite(e->ep, &request->words[0], 1, own, &request->words[1], own, result, e->send.descriptor,
                                e->destination, remote, key, type, FI_CSWAP, request);
    return calls->readwrite(e->ep, &request->words[0], 1, own, result, e->send.descriptor, e->destination, remote, key, type,
                            wg_ofi_atomic_code(op), request);
}

WG_INLINE ssize_t start(struct wg_ofi_endpoint *e, int op, uint64_t seq, char *slot, struct wg_ofi_request *request)
{
    const size_t size = e->core.params.size;
    const uint64_t remote = remote_slot(e, op, seq), key = e->peer.key;
    switch (op) {
    case WG_AM:
        return e->ep->msg->send(e->ep, slot, size, e->send.descriptor, e->destination, request);
    case WG_TAG:
        return e->ep->tagged->send(e->ep, slot, size, e->send.descriptor, e->destination, TAG, request);
    case WG_PUT:
        return e->ep->rma->write(e->ep, slot, size, e->send.descriptor, e->destination, remote, key, request);
    case PUT_WITH_DATA:
        return e->ep->rma->writedata(e->ep, slot, size, e->send.descriptor, (uint32_t)seq, e->destination, remote, key, request);
    case WG_GET:
        return e->ep->rma->read(e->ep, wg_recv_slot(&e->core, seq), size, e->recv.descriptor, e->destination, remote, key, request);
    default:
        return start_atomic(e, (enum wg_op)op, seq, slot, request);
    }
}

WG_INLINE bool is_counted(int op)
{
    return op == WG_AM || op == WG_TAG || op == PUT_WITH_DATA;
}

/* A connection holds its sender back by itself. Without one, messages would pile up at the receiver. */
WG_INLINE bool needs_receipts(const struct wg_ofi_endpoint *e, int op, bool ping_pong)
{
    return is_counted(op) && !ping_pong && !wg_ofi_connected(&e->core.params);
}

WG_INLINE int send_step(struct wg_endpoint *ep, uint64_t seq, int op, bool ping_pong)
{
    struct wg_ofi_endpoint *e = wg_ofi_of(ep);
    if (needs_receipts(e, op, ping_pong) && seq - e->confirmed >= ep->params.window)
        return progress(e, POLL_BATCH);
    struct wg_ofi_request *request = &e->operations[seq & e->mask];
    const bool injects = (is_counted(op) || op == WG_PUT) && e->injects;
    if (!injects && (e->in_flight >= e->depth || request->busy))
        return progress(e, POLL_BATCH);
    char *slot = op == WG_PUT && ping_pong ? wg_marked_slot(ep, seq) : wg_send_slot(ep, seq);
    const ssize_t result = injects ? inject(e, op, seq, slot) : start(e, op, seq, slot, request);
    if (WG_UNLIKELY(result != 0))
        return refused(e, "a send", result);
    if (!injects) {
        request->busy = true;
        e->in_flight++;
    }
    return WG_OK;
}

/* A passive target cannot count. But all that it is asked about left before the question, and has been dealt with. */
WG_INLINE int give_receipt(struct wg_ofi_endpoint *e, int op)
{
    const uint64_t count = is_counted(op) ? e->arrived : e->asked;
    const bool due = (e->asked > e->given && count >= e->asked) ||
                     (needs_receipts(e, op, false) && count - e->given > e->core.params.window / 2);
    const int status = WG_UNLIKELY(due) ? wg_ofi_send_note(e, WG_OFI_RECEIPT, count) : WG_AGAIN;
    if (status == WG_OK)
        e->given = count;
    return status;
}

/* In a ping-pong, the receive that the last message used is replaced here, after its reply has left. */
WG_INLINE int recv_step(struct wg_endpoint *ep, uint64_t seq, int op, bool ping_pong)
{
    struct wg_ofi_endpoint *e = wg_ofi_of(ep);
    int status;
    if (is_counted(op) && e->receives && WG_UNLIKELY((status = post_receives(e, op == WG_TAG)) < 0))
        return status;
    if (!ping_pong && WG_UNLIKELY((status = give_receipt(e, op)) < 0))
        return status;
    if (is_counted(op) && e->arrived > seq)
        return WG_OK;
    if (WG_UNLIKELY((status = progress(e, ping_pong ? 1 : POLL_BATCH)) < 0))
        return status;
    const bool here = is_counted(op) ? e->arrived > seq : ping_pong && (op == WG_PUT ? wg_put_arrived(ep, seq) : wg_add_arrived(ep, seq));
    return here ? WG_OK : WG_AGAIN;
}

/* On a connection nothing overtakes, so a read that comes back shows that all before it has arrived. */
static int confirm_by_reading(struct wg_ofi_endpoint *e, uint64_t count)
{
    struct wg_ofi_request *request = &e->notes[WG_OFI_ASK];
    const ssize_t result = e->ep->rma->read(e->ep, request->words, 1, e->requests.descriptor, e->destination, e->peer.base, e->peer.key, request);
    if (result != 0)
        return refused(e, "a read", result);
    request->busy = true;
    e->confirmed = count;
    return WG_OK;
}

/* The completion of what fetches shows that it has happened. That of anything else shows only that it has left. */
static int flush_step(struct wg_endpoint *ep, uint64_t count)
{
    struct wg_ofi_endpoint *e = wg_ofi_of(ep);
    const enum wg_op op = ep->params.op;
    if (e->in_flight)
        return wg_ofi_progress(e);
    if (op == WG_GET || op == WG_FADD || op == WG_SWAP || op == WG_CSWAP)
        return WG_OK;
    if (e->requested < count) {
        const int status = wg_ofi_connected(&ep->params) ? confirm_by_reading(e, count) : wg_ofi_send_note(e, WG_OFI_ASK, count);
        if (status != WG_OK)
            return status;
        e->requested = count;
    }
    return e->confirmed >= count && !e->notes[WG_OFI_ASK].busy ? WG_OK : wg_ofi_progress(e);
}

#define STEPS(name, op, ping_pong)                                  \
    WG_INLINE int name##_send(struct wg_endpoint *ep, uint64_t seq) \
    {                                                               \
        return send_step(ep, seq, op, ping_pong);                   \
    }                                                               \
    WG_INLINE int name##_recv(struct wg_endpoint *ep, uint64_t seq) \
    {                                                               \
        return recv_step(ep, seq, op, ping_pong);                   \
    }

#define STREAM(name, op)            \
    STEPS(name##_stream, op, false) \
    WG_STREAM_LOOP(name##_stream, name##_stream_send, name##_stream_recv, flush_step)

#define BOTH(name, op)                \
    STREAM(name, op)                  \
    STEPS(name##_ping_pong, op, true) \
    WG_PING_PONG_LOOP(name##_ping_pong, name##_ping_pong_send, name##_ping_pong_recv)

BOTH(message, WG_AM)
BOTH(tag, WG_TAG)
BOTH(put, WG_PUT)
BOTH(put_with_data, PUT_WITH_DATA)
BOTH(add, WG_ADD)
STREAM(get, WG_GET)
STREAM(fetch_add, WG_FADD)
STREAM(swap, WG_SWAP)
STREAM(compare_swap, WG_CSWAP)

void wg_ofi_choose_loop(struct wg_ofi_endpoint *e)
{
    static const struct wg_loop *const loops[OPERATIONS][2] = {
        [WG_AM] = {message_stream, message_ping_pong},
        [WG_TAG] = {tag_stream, tag_ping_pong},
        [WG_PUT] = {put_stream, put_ping_pong},
        [PUT_WITH_DATA] = {put_with_data_stream, put_with_data_ping_pong},
        [WG_ADD] = {add_stream, add_ping_pong},
        [WG_GET] = {get_stream},
        [WG_FADD] = {fetch_add_stream},
        [WG_SWAP] = {swap_stream},
        [WG_CSWAP] = {compare_swap_stream},
    };
    const struct wg_params *p = &e->core.params;
    e->core.loop = loops[wg_ofi_writes_data(p) ? PUT_WITH_DATA : (int)p->op][p->ping_pong];
}
