/* The timed loops over UCP: one for each operation. */
#include "ucx.h"

#include <stdlib.h>
#include <string.h>

#define TAG 0x77676175u

WG_INLINE void progress(const struct wg_ucx_endpoint *e)
{
    wg_ucx.ucp_worker_progress(e->ucp.worker);
}

WG_INLINE bool is_error(ucs_status_ptr_t result)
{
    return (uintptr_t)result >= (uintptr_t)UCS_ERR_LAST;
}

WG_INLINE ucs_status_t status_of(ucs_status_ptr_t result)
{
    return (ucs_status_t)(intptr_t)result;
}

WG_INLINE void *buffer_of(const struct wg_ucp_side *side, const struct wg_area *area, char *slot, uint64_t seq)
{
    return WG_LIKELY(!side->iov) ? (void *)slot : side->iov + (seq & area->mask) * side->count;
}

WG_INLINE void *recv_buffer(struct wg_ucx_endpoint *e, uint64_t seq)
{
    return buffer_of(&e->ucp.recv, &e->core.params.recv, wg_recv_slot(&e->core, seq), seq);
}

static void on_sent(void *request, ucs_status_t status, void *arg)
{
    struct wg_ucx_endpoint *e = arg;
    if (WG_UNLIKELY(status != UCS_OK))
        e->failure = status;
    e->ucp.in_flight--;
    wg_ucx.ucp_request_free(request);
}

/* Accounts for a call that ends in on_sent. */
WG_INLINE int started(struct wg_ucx_endpoint *e, ucs_status_ptr_t result)
{
    if (WG_UNLIKELY(is_error(result)))
        return wg_ucx_check(&e->core.error, "a send", status_of(result));
    e->ucp.in_flight += result != NULL;
    return WG_OK;
}

WG_INLINE ucs_status_ptr_t start_atomic(struct wg_ucx_endpoint *e, uint64_t seq, enum wg_op op)
{
    struct wg_ucp *u = &e->ucp;
    const uint64_t lap = wg_lap(&e->core, seq);
    const bool narrow = e->core.params.size == sizeof(uint32_t);
    void *operand = &u->operands[seq & u->ring_mask], *reply = wg_send_slot(&e->core, seq);
    const uint64_t value = op == WG_CSWAP ? lap : op == WG_SWAP ? lap + 1 : 1;
    if (narrow)
        *(uint32_t *)operand = (uint32_t)value;
    else
        *(uint64_t *)operand = value;
    /* A compare-and-swap takes its new value from where it leaves the old one. */
    if (op == WG_CSWAP && narrow)
        *(uint32_t *)reply = (uint32_t)(lap + 1);
    else if (op == WG_CSWAP)
        *(uint64_t *)reply = lap + 1;
    u->send.param.reply_buffer = reply;
    const ucp_atomic_op_t code = op == WG_CSWAP ? UCP_ATOMIC_OP_CSWAP : op == WG_SWAP ? UCP_ATOMIC_OP_SWAP : UCP_ATOMIC_OP_ADD;
    return wg_ucx.ucp_atomic_op_nbx(u->ep, code, operand, 1, wg_ucx_remote(e, op, seq), u->rkey, &u->send.param);
}

WG_INLINE ucs_status_ptr_t start(struct wg_ucx_endpoint *e, uint64_t seq, enum wg_op op, bool ping_pong)
{
    struct wg_ucp *u = &e->ucp;
    const ucp_request_param_t *param = &u->send.param;
    char *slot = op == WG_GET                ? wg_recv_slot(&e->core, seq)
                 : op == WG_PUT && ping_pong ? wg_marked_slot(&e->core, seq)
                                             : wg_send_slot(&e->core, seq);
    void *buffer = buffer_of(&u->send, op == WG_GET ? &e->core.params.recv : &e->core.params.send, slot, seq);
    switch (op) {
    case WG_TAG:
        return wg_ucx.ucp_tag_send_nbx(u->ep, buffer, u->send.count, TAG, param);
    case WG_TAG_SYNC:
        return wg_ucx.ucp_tag_send_sync_nbx(u->ep, buffer, u->send.count, TAG, param);
    case WG_STREAM:
        return wg_ucx.ucp_stream_send_nbx(u->ep, buffer, u->send.count, param);
    case WG_AM:
        return wg_ucx.ucp_am_send_nbx(u->ep, WG_UCX_MESSAGE, u->header, u->header_length, buffer, u->send.count, param);
    case WG_PUT:
        return wg_ucx.ucp_put_nbx(u->ep, buffer, u->send.count, wg_ucx_remote(e, op, seq), u->rkey, param);
    case WG_GET:
        return wg_ucx.ucp_get_nbx(u->ep, buffer, u->send.count, wg_ucx_remote(e, op, seq), u->rkey, param);
    default:
        return start_atomic(e, seq, op);
    }
}

/* A step never waits just after progress that may have ended the wait: it would sleep through it. */
WG_INLINE int send_step(struct wg_endpoint *ep, uint64_t seq, enum wg_op op, bool ping_pong)
{
    struct wg_ucx_endpoint *e = wg_ucx_of(ep);
    if (e->ucp.in_flight >= ep->params.outstanding) {
        progress(e);
        if (e->ucp.in_flight >= ep->params.outstanding)
            return wg_ucx_again(e);
    }
    return started(e, start(e, seq, op, ping_pong));
}

WG_INLINE void received(struct wg_ucx_endpoint *e, ucs_status_t status, size_t length)
{
    if (WG_LIKELY(status == UCS_OK && length == e->core.params.size))
        e->arrived++;
    else
        e->failure = status == UCS_OK ? UCS_ERR_MESSAGE_TRUNCATED : status;
}

static void on_received(void *request, ucs_status_t status, size_t length, void *arg)
{
    received(arg, status, length);
    wg_ucx.ucp_request_free(request);
}

static void on_tag_received(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info, void *arg)
{
    struct wg_ucp_receive *receive = arg;
    receive->request = NULL;
    on_received(request, status, status == UCS_OK ? info->length : 0, receive->endpoint);
}

/* Accounts for a receive that did not return a request. */
WG_INLINE bool ended_at_once(struct wg_ucx_endpoint *e, ucs_status_ptr_t result)
{
    if (result && !is_error(result))
        return false;
    received(e, status_of(result), e->core.params.size);
    return true;
}

WG_INLINE bool tag_is_waiting(const struct wg_ucx_endpoint *e)
{
    ucp_tag_recv_info_t info;
    return wg_ucx.ucp_tag_probe_nb(e->ucp.worker, TAG, e->ucp.tag_mask, 0, &info);
}

/* Keeps up to params.outstanding receives posted, and makes progress only when they all are. */
WG_INLINE void receive_tag(struct wg_ucx_endpoint *e, uint64_t seq)
{
    struct wg_ucp *u = &e->ucp;
    const bool unexpected = e->core.params.options[WG_UCX_UNEXPECTED];
    struct wg_ucp_receive *receive = &u->receives[u->posted & u->ring_mask];
    if (u->posted - seq >= e->core.params.outstanding || receive->request || (unexpected && !tag_is_waiting(e))) {
        if (e->arrived <= seq)
            progress(e);
        if (!unexpected || u->posted > seq || receive->request || !tag_is_waiting(e))
            return;
    }
    u->recv.param.user_data = receive;
    void *result = wg_ucx.ucp_tag_recv_nbx(u->worker, recv_buffer(e, u->posted), u->recv.count, TAG, u->tag_mask, &u->recv.param);
    u->posted++;
    if (!ended_at_once(e, result))
        receive->request = result;
}

WG_INLINE void receive_stream(struct wg_ucx_endpoint *e, uint64_t seq)
{
    struct wg_ucp *u = &e->ucp;
    size_t length;
    if (u->posted > seq) {
        progress(e);
        return;
    }
    u->posted++;
    ended_at_once(e, wg_ucx.ucp_stream_recv_nbx(u->ep, recv_buffer(e, seq), u->recv.count, &length, &u->recv.param));
}

/* Copies bytes that start at offset in message seq to their places in its slot. */
static void deliver(struct wg_ucx_endpoint *e, uint64_t seq, size_t offset, const char *data, size_t length)
{
    const struct wg_params *p = &e->core.params;
    char *piece = wg_recv_slot(&e->core, seq);
    for (unsigned i = 0; i < p->piece_count && length; i++) {
        const size_t skipped = offset < p->pieces[i] ? offset : p->pieces[i];
        const size_t n = p->pieces[i] - skipped < length ? p->pieces[i] - skipped : length;
        memcpy(piece + skipped, data, n);
        offset -= skipped, data += n, length -= n;
        piece += p->recv.stride ? p->recv.stride : p->pieces[i];
    }
}

/* Takes the stream as it comes, in UCX's own buffers, whose ends are not those of the messages. */
WG_INLINE void receive_stream_data(struct wg_ucx_endpoint *e, uint64_t seq)
{
    struct wg_ucp *u = &e->ucp;
    const size_t size = e->core.params.size;
    size_t length;
    char *data;
    if (e->arrived <= seq)
        progress(e);
    while (e->arrived <= seq && (data = wg_ucx.ucp_stream_recv_data_nb(u->ep, &length))) {
        if (is_error(data)) {
            e->failure = status_of(data);
            return;
        }
        for (size_t at = 0, n; at < length; at += n) {
            n = size - u->streamed < length - at ? size - u->streamed : length - at;
            if (e->core.deliver)
                deliver(e, e->arrived, u->streamed, data + at, n);
            if ((u->streamed += n) == size)
                u->streamed = 0, e->arrived++;
        }
        wg_ucx.ucp_stream_data_release(u->ep, data);
    }
}

static ucs_status_t on_message(void *arg, const void *header, size_t header_length, void *data, size_t length,
                               const ucp_am_recv_param_t *param)
{
    struct wg_ucx_endpoint *e = arg;
    struct wg_ucp *u = &e->ucp;
    const uint64_t seq = u->posted++;
    (void)header, (void)header_length;
    if (WG_LIKELY(length == e->core.params.size)) {
        if (param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) {
            ended_at_once(e, wg_ucx.ucp_am_recv_data_nbx(u->worker, data, recv_buffer(e, seq), u->recv.count, &u->recv.param));
            return UCS_INPROGRESS;
        }
        if (e->core.deliver || e->core.params.options[WG_UCX_AM_COPY])
            deliver(e, seq, 0, data, length);
    }
    received(e, UCS_OK, length);
    return UCS_OK;
}

static void on_count_sent(void *request, ucs_status_t status, void *arg)
{
    (void)status; /* the same fault fails the messages, and is reported there */
    ((struct wg_ucp_count *)arg)->busy = false;
    wg_ucx.ucp_request_free(request);
}

/* Gives whether the count went. */
static bool send_count(struct wg_ucx_endpoint *e, unsigned id, uint64_t value)
{
    struct wg_ucp_count *count = id == WG_UCX_ASK ? &e->ucp.ask : &e->ucp.receipt;
    const ucp_request_param_t param = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
        .cb.send = on_count_sent,
        .user_data = count,
    };
    if (count->busy)
        return false;
    count->value = value;
    /* A header is never sent by rendezvous, whatever UCX_RNDV_THRESH says. */
    void *result = wg_ucx.ucp_am_send_nbx(e->ucp.ep, id, &count->value, sizeof count->value, NULL, 0, &param);
    if (is_error(result))
        e->failure = status_of(result);
    else
        count->busy = result;
    return true;
}

static ucs_status_t on_ask(void *receipts, const void *header, size_t header_length, void *data, size_t length,
                           const ucp_am_recv_param_t *param)
{
    (void)data, (void)length, (void)param;
    wg_ucx_note_count(receipts, WG_UCX_ASK, header, header_length);
    return UCS_OK;
}

static ucs_status_t on_receipt(void *receipts, const void *header, size_t header_length, void *data, size_t length,
                               const ucp_am_recv_param_t *param)
{
    (void)data, (void)length, (void)param;
    wg_ucx_note_count(receipts, WG_UCX_RECEIPT, header, header_length);
    return UCS_OK;
}

WG_INLINE int recv_step(struct wg_endpoint *ep, uint64_t seq, enum wg_op op, bool ping_pong)
{
    struct wg_ucx_endpoint *e = wg_ucx_of(ep);
    if (!wg_ucx_two_sided(op)) {
        if (ping_pong && wg_put_arrived(ep, seq))
            return WG_OK;
        if (!ep->params.options[WG_UCX_ONE_SIDED])
            progress(e);
        return wg_ucx_again(e);
    }
    if (op == WG_TAG || op == WG_TAG_SYNC)
        receive_tag(e, seq);
    else if (op == WG_STREAM && ep->params.options[WG_UCX_RECV_DATA])
        receive_stream_data(e, seq);
    else if (op == WG_STREAM)
        receive_stream(e, seq);
    else if (e->arrived <= seq)
        progress(e);
    if (!ping_pong && WG_UNLIKELY(seq >= e->receipts.due) && send_count(e, WG_UCX_RECEIPT, seq)) {
        e->receipts.given = seq;
        wg_ucx_plan_receipt(&e->receipts);
    }
    return e->arrived > seq ? WG_OK : wg_ucx_again(e);
}

/* A stream of messages ends with the receiver's receipt, and any other with UCP's flush. */
static int flush_step(struct wg_endpoint *ep, uint64_t count)
{
    struct wg_ucx_endpoint *e = wg_ucx_of(ep);
    struct wg_ucx_receipts *r = &e->receipts;
    const bool two_sided = wg_ucx_two_sided(ep->params.op);
    if (r->requested < count && two_sided && send_count(e, WG_UCX_ASK, count))
        r->requested = count;
    if (r->requested < count && !two_sided) {
        const ucp_request_param_t param = {
            .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA, .cb.send = on_sent, .user_data = e};
        int status = started(e, wg_ucx.ucp_ep_flush_nbx(e->ucp.ep, &param));
        if (status != WG_OK)
            return status;
        r->requested = r->confirmed = count;
    }
    progress(e);
    return e->ucp.in_flight == 0 && r->confirmed >= count && e->failure == UCS_OK ? WG_OK : wg_ucx_again(e);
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

BOTH(tag, WG_TAG)
BOTH(tag_sync, WG_TAG_SYNC)
BOTH(bytes, WG_STREAM)
BOTH(am, WG_AM)
BOTH(put, WG_PUT)
STREAM(get, WG_GET)
STREAM(add, WG_ADD)
STREAM(fetch_add, WG_FADD)
STREAM(swap, WG_SWAP)
STREAM(compare_swap, WG_CSWAP)

/* By operation, and whether the test is a ping-pong. */
static const struct wg_loop *const loops[WG_STREAM + 1][2] = {
    [WG_TAG] = {tag_stream, tag_ping_pong},
    [WG_TAG_SYNC] = {tag_sync_stream, tag_sync_ping_pong},
    [WG_STREAM] = {bytes_stream, bytes_ping_pong},
    [WG_AM] = {am_stream, am_ping_pong},
    [WG_PUT] = {put_stream, put_ping_pong},
    [WG_GET] = {get_stream},
    [WG_ADD] = {add_stream},
    [WG_FADD] = {fetch_add_stream},
    [WG_SWAP] = {swap_stream},
    [WG_CSWAP] = {compare_swap_stream},
};

/* UCP reads a list of pieces until the operation is complete, so each slot has its own. */
static bool describe(struct wg_ucx_endpoint *e, struct wg_ucp_side *side, enum wg_layout layout, char *slots,
                     const struct wg_area *area)
{
    const struct wg_params *p = &e->core.params;
    const uint64_t element = WG_BIT(p->op) & WG_ATOMICS ? p->size : 1;
    const bool multi_send = !p->ping_pong || p->options[WG_UCX_MULTI_SEND];
    side->count = p->size;
    side->param = (ucp_request_param_t){
        .op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
                        (multi_send ? UCP_OP_ATTR_FLAG_MULTI_SEND : 0) | (p->options[WG_UCX_PREREGISTERED] ? UCP_OP_ATTR_FIELD_MEMH : 0),
        .datatype = element << UCP_DATATYPE_SHIFT | UCP_DATATYPE_CONTIG,
        .user_data = e,
        .memh = e->ucp.memory,
    };
    const uint64_t generic = e->ucp.generic;
    if (layout != WG_IOV && !generic)
        return true;
    /* The generic datatype takes the whole message as one piece. */
    side->param.datatype = generic ? generic : UCP_DATATYPE_IOV;
    side->count = generic ? 1 : p->piece_count;
    side->iov = calloc((area->mask + 1) * side->count, sizeof *side->iov);
    for (unsigned i = 0; side->iov && i < side->count; i++) {
        char *first = slots + wg_ucx_piece_offset(p, area, i);
        for (uint64_t slot = 0; slot <= area->mask; slot++)
            side->iov[slot * side->count + i] = (ucp_dt_iov_t){first + wg_offset(area, slot), generic ? p->size : p->pieces[i]};
    }
    return side->iov;
}

static ucs_status_t set_handlers(struct wg_ucx_endpoint *e)
{
    const unsigned fields = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                            UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG;
    const ucp_am_handler_param_t handlers[] = {
        {fields, WG_UCX_MESSAGE, UCP_AM_FLAG_WHOLE_MSG, on_message, e},
        {fields, WG_UCX_ASK, UCP_AM_FLAG_WHOLE_MSG, on_ask, &e->receipts},
        {fields, WG_UCX_RECEIPT, UCP_AM_FLAG_WHOLE_MSG, on_receipt, &e->receipts},
    };
    ucs_status_t status = UCS_OK;
    for (size_t i = e->core.params.op == WG_AM ? 0 : 1; i < sizeof handlers / sizeof *handlers && status == UCS_OK; i++)
        status = wg_ucx.ucp_worker_set_am_recv_handler(e->ucp.worker, &handlers[i]);
    return status;
}

int wg_ucp_prepare(struct wg_ucx_endpoint *e)
{
    struct wg_endpoint *ep = &e->core;
    const struct wg_params *p = &ep->params;
    struct wg_ucp *u = &e->ucp;
    const bool gets = p->op == WG_GET;
    while (u->ring_mask + 1 < p->outstanding)
        u->ring_mask = 2 * u->ring_mask + 1;
    u->operands = calloc(u->ring_mask + 1, sizeof *u->operands);
    u->receives = calloc(u->ring_mask + 1, sizeof *u->receives);
    if (!u->operands || !u->receives ||
        !describe(e, &u->send, p->send_layout, gets ? ep->recv : ep->send, gets ? &p->recv : &p->send) ||
        !describe(e, &u->recv, p->recv_layout, ep->recv, &p->recv))
        return wg_fail(&ep->error, WG_FAILED, "no memory for %u outstanding operations", p->outstanding);
    for (uint64_t i = 0; i <= u->ring_mask; i++)
        u->receives[i].endpoint = e;
    ep->loop = loops[p->op][p->ping_pong];
    u->tag_mask = p->options[WG_UCX_WILDCARD] ? 0 : UINT64_MAX;
    u->send.param.cb.send = on_sent;
    if (p->op == WG_FADD || p->op == WG_SWAP || p->op == WG_CSWAP)
        u->send.param.op_attr_mask |= UCP_OP_ATTR_FIELD_REPLY_BUFFER;
    if (p->op == WG_STREAM) {
        u->recv.param.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
        u->recv.param.flags = UCP_STREAM_RECV_FLAG_WAITALL;
        u->recv.param.cb.recv_stream = on_received;
    } else if (p->op == WG_AM) {
        u->recv.param.cb.recv_am = on_received;
    } else {
        u->recv.param.cb.recv = on_tag_received;
    }
    return wg_ucp_uses_messages(p) ? wg_ucx_check(&ep->error, "setting a handler", set_handlers(e)) : WG_OK;
}
