/* Rails that are RDMA devices: a queue pair on each, and RDMA writes. */
#include <errno.h>
#include <poll.h>

#include "loops.h"
#include "rails.h"
#include "verbs_port.h"

enum { NAP_NS = 50 * 1000, REST_NS = 5 * 1000 * 1000 };

/* What the peer needs in order to write over one rail. */
struct lane_card {
    struct wg_verbs_address qp;
    uint64_t area;
    uint32_t rkey, pad;
};

struct verbs_lane {
    struct wg_verbs_port port;
    struct wg_ibv_cq *cq;
    struct wg_ibv_qp *qp;
    struct wg_ibv_mr *send_mr, *recv_mr;
    unsigned posted; /* and not complete */
};

struct verbs_rails {
    struct wg_rails rails;
    struct verbs_lane lanes[WG_RAILS_MAX];
    struct lane_card own[WG_RAILS_MAX], peer[WG_RAILS_MAX];
    uint64_t completed;
};

/* Takes one rail's completions. Gives WG_AGAIN or an error. */
WG_INLINE int reap(struct verbs_rails *v, unsigned rail)
{
    struct wg_endpoint *ep = &v->rails.ep;
    struct verbs_lane *lane = &v->lanes[rail];
    struct wg_ibv_wc wc[WG_RAIL_DEPTH];
    int count = lane->cq->context->ops.poll_cq(lane->cq, WG_RAIL_DEPTH, wc);
    if (count < 0)
        return wg_fail(&ep->error, WG_FAILED, "polling the completion queue of %s failed", lane->port.name);
    for (int i = 0; i < count; i++)
        if (wc[i].status != WG_IBV_WC_SUCCESS)
            return wg_verbs_failed(&lane->port, &wc[i], &ep->error);
    lane->posted -= count;
    v->rails.issued[rail] += count;
    v->completed += count;
    ep->activity += count;
    return WG_AGAIN;
}

WG_INLINE int write_on_a_rail(struct wg_endpoint *ep, uint64_t seq)
{
    struct verbs_rails *v = (struct verbs_rails *)ep;
    const unsigned rail = wg_select_rail(&v->rails, seq);
    struct verbs_lane *lane = &v->lanes[rail];
    if (lane->posted == WG_RAIL_DEPTH) {
        int status = reap(v, rail);
        if (status != WG_AGAIN || lane->posted == WG_RAIL_DEPTH)
            return status;
    }
    struct wg_ibv_sge whole = {(uintptr_t)wg_send_slot(ep, seq), (uint32_t)ep->params.size, lane->send_mr->lkey};
    struct wg_ibv_send_wr *bad, wr = {
        .sg_list = &whole,
        .num_sge = ep->params.size > 0,
        .opcode = WG_IBV_WR_RDMA_WRITE,
        .send_flags = WG_IBV_SEND_SIGNALED,
        .wr.rdma = {.remote_addr = v->peer[rail].area + wg_offset(&ep->params.recv, seq), .rkey = v->peer[rail].rkey},
    };
    if ((errno = lane->qp->context->ops.post_send(lane->qp, &wr, &bad)))
        return wg_fail(&ep->error, WG_FAILED, "posting a write to %s: %m", lane->port.name);
    lane->posted++;
    return WG_OK;
}

WG_INLINE int flush_every_rail(struct wg_endpoint *ep, uint64_t n)
{
    struct verbs_rails *v = (struct verbs_rails *)ep;
    for (unsigned rail = 0; rail < ep->params.rails.count; rail++)
        if (v->lanes[rail].posted && reap(v, rail) != WG_AGAIN)
            return WG_FAILED;
    return v->completed == n ? WG_OK : WG_AGAIN;
}

WG_STREAM_LOOP(verbs_rails_loop, write_on_a_rail, wg_never, flush_every_rail)

/* The adapters need no help, so this only decides how soon to look again. */
static int verbs_rails_sleep(struct wg_endpoint *ep)
{
    const struct verbs_rails *v = (struct verbs_rails *)ep;
    const struct timespec limit = {.tv_nsec = v->completed == v->rails.next ? REST_NS : NAP_NS};
    ppoll(&(struct pollfd){.fd = ep->control_fd, .events = POLLIN}, 1, &limit, NULL);
    return WG_OK;
}

static int open_lane(struct wg_endpoint *ep, const char *device, struct verbs_lane *lane, struct lane_card *card)
{
    const struct wg_params *p = &ep->params;
    const struct wg_verbs_choice choice = {p->prefix, device, WG_UNSET, p->options, ""};
    const struct wg_ibv_qp_cap cap = {.max_send_wr = WG_RAIL_DEPTH, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1};
    const int access = WG_IBV_ACCESS_REMOTE_WRITE;
    struct wg_verbs_port *port = &lane->port;
    int status = wg_verbs_open(port, &choice, &ep->error);
    if (status != WG_OK)
        return status;
    if (p->size > port->attr.max_msg_sz)
        return wg_fail(&ep->error, WG_UNAVAILABLE, "%s takes messages of at most %u bytes", port->name, port->attr.max_msg_sz);
    if ((status = wg_verbs_register(port, ep->send, p->send.bytes, 0, &lane->send_mr, &ep->error)) != WG_OK ||
        (status = wg_verbs_register(port, ep->recv, p->recv.bytes, access, &lane->recv_mr, &ep->error)) != WG_OK ||
        (status = wg_verbs_create_cq(port, WG_RAIL_DEPTH + 1, &lane->cq, &ep->error)) != WG_OK)
        return status;
    card->area = (uintptr_t)ep->recv;
    card->rkey = lane->recv_mr->rkey;
    return wg_verbs_create_qp(port, lane->cq, cap, access, &lane->qp, &card->qp, &ep->error);
}

static int verbs_rails_open(struct wg_endpoint *ep)
{
    struct verbs_rails *v = (struct verbs_rails *)ep;
    const struct wg_rails_params *rails = &ep->params.rails;
    int status = wg_rails_open(&v->rails);
    for (unsigned i = 0; status == WG_OK && i < rails->count; i++)
        status = open_lane(ep, rails->names[i], &v->lanes[i], &v->own[i]);
    ep->loop = verbs_rails_loop;
    ep->sleep = verbs_rails_sleep;
    ep->passive = true;
    ep->address = v->own;
    ep->address_len = rails->count * sizeof *v->own;
    return status;
}

static int verbs_rails_connect(struct wg_endpoint *ep, const void *address, size_t len)
{
    struct verbs_rails *v = (struct verbs_rails *)ep;
    if (len != ep->address_len)
        return wg_fail(&ep->error, WG_FAILED, "the peer's rails differ in number or in kind");
    memcpy(v->peer, address, len);
    int status = WG_OK;
    for (unsigned i = 0; status == WG_OK && i < ep->params.rails.count; i++)
        status = wg_verbs_connect(&v->lanes[i].port, v->lanes[i].qp, &v->own[i].qp, &v->peer[i].qp, &ep->error);
    return status;
}

static void verbs_rails_close(struct wg_endpoint *ep)
{
    struct verbs_rails *v = (struct verbs_rails *)ep;
    for (struct verbs_lane *lane = v->lanes; lane < v->lanes + ep->params.rails.count; lane++) {
        const struct wg_ibv *ibv = &lane->port.ibv;
        if (lane->qp)
            ibv->destroy_qp(lane->qp);
        if (lane->cq)
            ibv->destroy_cq(lane->cq);
        if (lane->send_mr)
            ibv->dereg_mr(lane->send_mr);
        if (lane->recv_mr)
            ibv->dereg_mr(lane->recv_mr);
        wg_verbs_close(&lane->port);
    }
    wg_free_areas(ep);
}

const struct wg_driver wg_verbs_rails_driver = {
    .abi = WG_DRIVER_ABI,
    .name = "verbs-rails",
    .summary = "RDMA writes, spread over several devices",
    .ops = {[WG_UCT] = WG_BIT(WG_PUT)},
    .can_sleep = true,
    .options = wg_verbs_options,
    .endpoint_size = sizeof(struct verbs_rails),
    .open = verbs_rails_open,
    .connect = verbs_rails_connect,
    .close = verbs_rails_close,
    .libraries = {"libibverbs"},
};
