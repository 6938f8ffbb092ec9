/*
 * The verbs driver: one reliably connected queue pair, through libibverbs. EFA has
 * no such queue pairs, and is left to the ofi driver.
 *
 *   test              work request                nearest in perftest
 *   put_lat, put_bw   RDMA write                  ib_write_lat, ib_write_bw
 *   get, get_bw       RDMA read                   ib_read_lat, ib_read_bw
 *   am_lat, am_bw     send and receive            ib_send_lat, ib_send_bw
 *   fadd, cswap       fetch-add, compare-swap     ib_atomic_lat
 *   add_lat, add_mr   fetch-add                   ib_atomic_bw, for add_mr
 *
 * Verbs has no plain swap. Memory is registered with relaxed ordering by default,
 * since strict ordering can cost a quarter of the bandwidth on EPYC.
 */
#include <dlfcn.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "verbs_loops.h"

enum {
    DEFAULT_INLINE = 220, /* with its headers, a request of 256 bytes */
    DEFAULT_SIGNAL_EVERY = 16,
    PING_PONG_DEPTH = 64, /* never reached: it only keeps completions off the timed path */
    REST_MS = 5,
};

static const struct operation {
    const char *name;
    int access; /* that the peer needs */
    const struct wg_loop *ping_pong, *stream;
} operations[] = {
    [WG_PUT] = {"write", WG_IBV_ACCESS_REMOTE_WRITE, write_ping_pong, write_stream},
    [WG_GET] = {"read", WG_IBV_ACCESS_REMOTE_READ, NULL, read_stream},
    [WG_AM] = {"send", 0, send_ping_pong, send_stream},
    [WG_ADD] = {"fetch-add", WG_IBV_ACCESS_REMOTE_ATOMIC, add_ping_pong, add_stream},
    [WG_FADD] = {"fetch-add", WG_IBV_ACCESS_REMOTE_ATOMIC, NULL, add_stream},
    [WG_CSWAP] = {"compare-swap", WG_IBV_ACCESS_REMOTE_ATOMIC, NULL, cswap_stream},
};

/* The file name of the provider that holds the data path, once a port has been opened. */
static char provider[WG_NAME_MAX] = "libibverbs";

static void note_provider(const struct wg_verbs_port *port)
{
    Dl_info info;
    if (dladdr(port->context->ops.post_send, &info) && info.dli_fname)
        snprintf(provider, sizeof provider, "%s", basename(info.dli_fname));
}

static bool is_atomic(const struct wg_params *p)
{
    return WG_ATOMICS & WG_BIT(p->op);
}

static bool is_short(const struct wg_params *p)
{
    return p->send_layout == WG_SHORT || p->send_layout == WG_SHORT_IOV;
}

/* Sizes the queues, and refuses what no adapter could do. */
static int plan(struct verbs *v)
{
    const struct wg_params *p = &v->ep.params;
    if (is_atomic(p) && (p->size != sizeof(uint64_t) || p->piece_count != 1))
        return wg_fail(&v->ep.error, WG_UNSUPPORTED, "verbs atomics work on 8 bytes; use -s 8");
    if (p->send_layout == WG_BCOPY || (p->op == WG_GET && is_short(p)))
        return wg_fail(&v->ep.error, WG_UNSUPPORTED, "verbs has the layouts zcopy and, except for a read, short (inline)");

    int every = p->options[WG_VERBS_SIGNAL_EVERY];
    v->depth = !p->ping_pong ? p->outstanding : every > PING_PONG_DEPTH / 2 ? 2 * (unsigned)every : PING_PONG_DEPTH;
    v->window = p->op != WG_AM ? 0 : p->ping_pong ? PING_PONG_DEPTH : p->window;
    v->signal_every = every > 0 ? (unsigned)every : (v->depth + 3) / 4;
    if (every <= 0 && v->signal_every > DEFAULT_SIGNAL_EVERY)
        v->signal_every = DEFAULT_SIGNAL_EVERY;
    if (v->signal_every > v->depth)
        return wg_fail(&v->ep.error, WG_UNSUPPORTED, "--signal-every %d would never free a send queue of %u; raise -O", every,
                       v->depth);
    return WG_OK;
}

static int check_adapter(struct verbs *v)
{
    const struct wg_params *p = &v->ep.params;
    const struct wg_verbs_port *port = &v->port;
    struct wg_error *error = &v->ep.error;
    if (is_atomic(p) && port->limits.atomic_cap == WG_IBV_ATOMIC_NONE)
        return wg_fail(error, WG_UNAVAILABLE, "%s has no atomics", port->name);
    if (p->size > port->attr.max_msg_sz)
        return wg_fail(error, WG_UNAVAILABLE, "%s takes messages of at most %u bytes", port->name, port->attr.max_msg_sz);
    if (p->piece_count > (unsigned)port->limits.max_sge)
        return wg_fail(error, WG_UNAVAILABLE, "%s takes messages of at most %d pieces", port->name, port->limits.max_sge);
    if (v->depth >= (unsigned)port->limits.max_qp_wr || v->window >= (unsigned)port->limits.max_qp_wr)
        return wg_fail(error, WG_UNAVAILABLE, "the queues of %s hold under %d requests; lower -O, -W or --signal-every",
                       port->name, port->limits.max_qp_wr);
    return WG_OK;
}

/* The peer gets the key to one area only: the send area for a read, and otherwise the other. */
static int register_areas(struct verbs *v)
{
    struct wg_endpoint *ep = &v->ep;
    const bool read = ep->params.op == WG_GET;
    const int access = operations[ep->params.op].access;
    int status;
    /* The target of these watches the last byte of a message, which must therefore land last. */
    if (ep->params.ping_pong && ep->params.op != WG_AM)
        v->port.relaxed = false;
    if ((status = wg_alloc_areas(ep)) != WG_OK ||
        (status = wg_verbs_register(&v->port, ep->send, ep->params.send.bytes, read ? access : 0, &v->send_mr, &ep->error)) != WG_OK ||
        (status = wg_verbs_register(&v->port, ep->recv, ep->params.recv.bytes, read ? 0 : access, &v->recv_mr, &ep->error)) != WG_OK)
        return status;
    v->own.area = (uintptr_t)(read ? ep->send : ep->recv);
    v->own.rkey = (read ? v->send_mr : v->recv_mr)->rkey;
    return WG_OK;
}

static bool wants_inline(const struct wg_params *p)
{
    if (p->op != WG_PUT && p->op != WG_AM)
        return false;
    if (is_short(p) || p->send_layout == WG_ZCOPY)
        return is_short(p);
    const int most = p->options[WG_VERBS_INLINE];
    return p->size > 0 && p->size <= (size_t)(most == WG_UNSET ? DEFAULT_INLINE : most);
}

/* The only way to learn how much an adapter can inline is to ask for it. */
static int create_qp(struct verbs *v)
{
    const struct wg_params *p = &v->ep.params;
    struct wg_error *error = &v->ep.error;
    const int access = operations[p->op].access | WG_IBV_ACCESS_REMOTE_WRITE; /* for flush */
    struct wg_ibv_qp_cap cap = {
        .max_send_wr = v->depth + 1,
        .max_recv_wr = v->window + 1,
        .max_send_sge = p->piece_count,
        .max_recv_sge = p->piece_count,
    };
    int status = wg_verbs_create_cq(&v->port, cap.max_send_wr + cap.max_recv_wr, &v->cq, error);
    if (status != WG_OK)
        return status;
    if (!wants_inline(p))
        return wg_verbs_create_qp(&v->port, v->cq, cap, access, &v->qp, &v->own.qp, error);

    struct wg_ibv_qp_cap inlined = cap;
    inlined.max_inline_data = (uint32_t)p->size;
    status = wg_verbs_create_qp(&v->port, v->cq, inlined, access, &v->qp, &v->own.qp, error);
    if (v->qp) {
        v->send_flags = WG_IBV_SEND_INLINE;
        return status;
    }
    status = wg_verbs_create_qp(&v->port, v->cq, cap, access, &v->qp, &v->own.qp, error);
    if (status == WG_OK && (is_short(p) || p->options[WG_VERBS_INLINE] != WG_UNSET))
        return wg_fail(error, WG_UNAVAILABLE, "%s cannot send %zu bytes inline; lower --inline, or use -D zcopy", v->port.name,
                       p->size);
    return status;
}

/* The target of one-sided operations has nothing to do: the adapter serves them. */
static int rest(struct wg_endpoint *ep)
{
    poll(&(struct pollfd){.fd = ep->control_fd, .events = POLLIN}, 1, REST_MS);
    return WG_OK;
}

static int verbs_open(struct wg_endpoint *ep)
{
    struct verbs *v = verbs_of(ep);
    const struct wg_params *p = &ep->params;
    const struct operation *op = &operations[p->op];
    const struct wg_verbs_choice choice = {p->prefix, p->device, p->options[WG_VERBS_PORT], p->options, p->local_host};
    int status;
    if ((status = plan(v)) != WG_OK || (status = wg_verbs_open(&v->port, &choice, &ep->error)) != WG_OK ||
        (status = check_adapter(v)) != WG_OK || (status = register_areas(v)) != WG_OK || (status = create_qp(v)) != WG_OK)
        return status;
    note_provider(&v->port);
    v->wr.sg_list = v->sges;
    ep->loop = p->ping_pong ? op->ping_pong : op->stream;
    ep->passive = !p->ping_pong && p->op != WG_AM;
    if (ep->passive && !p->initiator && !p->bidirectional)
        ep->sleep = rest;
    ep->address = &v->own;
    ep->address_len = sizeof v->own;
    const struct wg_verbs_port *port = &v->port;
    snprintf(ep->detail, sizeof ep->detail, "%s:%d, GID %d, pkey %#06x, SL %d, class %d, RC %s, %s, %s order, 1 in %u signalled",
             port->name, port->number, port->gid_index, port->pkey, port->service_level, port->traffic_class, op->name,
             v->send_flags ? "inline" : "zcopy", port->relaxed ? "relaxed" : "strict", v->signal_every);
    return replenish(v, 0);
}

static int verbs_connect(struct wg_endpoint *ep, const void *address, size_t len)
{
    struct verbs *v = verbs_of(ep);
    if (len != sizeof v->peer)
        return wg_fail(&ep->error, WG_FAILED, "the peer sent a verbs address of %zu bytes, not %zu", len, sizeof v->peer);
    memcpy(&v->peer, address, len);
    return wg_verbs_connect(&v->port, v->qp, &v->own.qp, &v->peer.qp, &ep->error);
}

static void verbs_close(struct wg_endpoint *ep)
{
    struct verbs *v = verbs_of(ep);
    const struct wg_ibv *ibv = &v->port.ibv;
    if (v->qp)
        ibv->destroy_qp(v->qp);
    if (v->cq)
        ibv->destroy_cq(v->cq);
    if (v->send_mr)
        ibv->dereg_mr(v->send_mr);
    if (v->recv_mr)
        ibv->dereg_mr(v->recv_mr);
    wg_verbs_close(&v->port);
    wg_free_areas(ep);
}

const struct wg_driver wg_verbs_driver = {
    .abi = WG_DRIVER_ABI,
    .name = "verbs",
    .summary = "RC write, read, send and atomics on InfiniBand or RoCE, through libibverbs",
    .ops = {[WG_UCT] = WG_BIT(WG_PUT) | WG_BIT(WG_GET) | WG_BIT(WG_AM) | WG_BIT(WG_ADD) | WG_BIT(WG_FADD) | WG_BIT(WG_CSWAP)},
    .depth = 128, /* perftest's: a send is complete only after a round trip */
    .options = wg_verbs_options,
    .endpoint_size = sizeof(struct verbs),
    .open = verbs_open,
    .connect = verbs_connect,
    .close = verbs_close,
    .list = wg_verbs_list,
    .libraries = {"libibverbs", provider},
};
