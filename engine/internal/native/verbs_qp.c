/* Memory regions, queues and connections on an open port. */
#include <errno.h>
#include <sys/resource.h>

#include "clock.h"
#include "verbs_port.h"

enum {
    PSN_MASK = 0xffffff,
    HOP_LIMIT = 64,
    ACK_TIMEOUT = 16, /* 4.096 us << 16 is a quarter of a second, */
    RETRIES = 7,      /* so a peer that cannot be reached is an error in about two */
    RNR_TIMER = 1,    /* 10 us, the least: a receiver that spins is soon ready again */
    RNR_FOR_EVER = 7, /* the core times out a receiver that never is */
};

static int least(int a, int b)
{
    return a < b ? a : b;
}

/* Queues and regions are pinned, and the usual limit is too low for large ones. */
static int no_resource(const struct wg_verbs_port *p, const char *what, struct wg_error *error)
{
    struct rlimit locked;
    if (errno == ENOMEM && getrlimit(RLIMIT_MEMLOCK, &locked) == 0 && locked.rlim_cur != RLIM_INFINITY)
        return wg_fail(error, WG_FAILED, "%s on %s: %m; only %llu KiB may be locked, so raise 'ulimit -l'", what, p->name,
                       (unsigned long long)locked.rlim_cur >> 10);
    return wg_fail(error, WG_FAILED, "%s on %s: %m", what, p->name);
}

int wg_verbs_register(struct wg_verbs_port *p, void *memory, size_t bytes, int access, struct wg_ibv_mr **mr,
                      struct wg_error *error)
{
    access |= WG_IBV_ACCESS_LOCAL_WRITE;
    /* The flag is a wish: a kernel or an adapter that lacks relaxed ordering ignores it. */
    *mr = p->relaxed ? p->ibv.reg_mr_iova2(p->pd, memory, bytes, (uintptr_t)memory, (unsigned)access | WG_IBV_ACCESS_RELAXED_ORDERING)
                     : p->ibv.reg_mr(p->pd, memory, bytes, access);
    return *mr ? WG_OK : no_resource(p, "registering memory", error);
}

int wg_verbs_create_cq(struct wg_verbs_port *p, unsigned entries, struct wg_ibv_cq **cq, struct wg_error *error)
{
    *cq = p->ibv.create_cq(p->context, (int)entries, NULL, NULL, 0);
    return *cq ? WG_OK : no_resource(p, "creating a completion queue", error);
}

static int advance(struct wg_verbs_port *p, struct wg_ibv_qp *qp, struct wg_ibv_qp_attr *attr, int mask, struct wg_error *error)
{
    static const char *const steps[] = {
        [WG_IBV_QPS_INIT] = "initialise a queue pair",
        [WG_IBV_QPS_RTR] = "find a path to the peer's adapter",
        [WG_IBV_QPS_RTS] = "make a queue pair ready to send",
    };
    if ((errno = p->ibv.modify_qp(qp, attr, mask | WG_IBV_QP_STATE)) == 0)
        return WG_OK;
    return wg_fail(error, WG_FAILED, "port %d of %s, with GID index %d, cannot %s: %m", p->number, p->name, p->gid_index,
                   steps[attr->qp_state]);
}

int wg_verbs_create_qp(struct wg_verbs_port *p, struct wg_ibv_cq *cq, struct wg_ibv_qp_cap cap, int access,
                       struct wg_ibv_qp **qp, struct wg_verbs_address *address, struct wg_error *error)
{
    struct wg_ibv_qp_init_attr init = {.send_cq = cq, .recv_cq = cq, .cap = cap, .qp_type = WG_IBV_QPT_RC};
    if (!(*qp = p->ibv.create_qp(p->pd, &init)))
        return no_resource(p, "creating a queue pair", error);
    *address = (struct wg_verbs_address){
        .gid = p->gid,
        .qp_num = (*qp)->qp_num,
        .psn = wg_ticks() & PSN_MASK, /* so that a late packet of an earlier launch is dropped */
        .lid = p->attr.lid,
        .mtu = (uint8_t)p->attr.active_mtu,
        .ethernet = p->attr.link_layer == WG_IBV_LINK_LAYER_ETHERNET,
        .global = p->global,
        .reads = (uint8_t)least(p->limits.max_qp_rd_atom, UINT8_MAX),
        .pkey = p->pkey,
    };
    struct wg_ibv_qp_attr attr = {
        .qp_state = WG_IBV_QPS_INIT, .port_num = p->number, .pkey_index = p->pkey_index, .qp_access_flags = (uint32_t)access};
    return advance(p, *qp, &attr, WG_IBV_QP_PKEY_INDEX | WG_IBV_QP_PORT | WG_IBV_QP_ACCESS_FLAGS, error);
}

static int check_peer(const struct wg_verbs_address *own, const struct wg_verbs_address *peer, struct wg_error *error)
{
    if (peer->mtu < WG_IBV_MTU_256 || peer->qp_num > PSN_MASK || peer->psn > PSN_MASK)
        return wg_fail(error, WG_FAILED, "the peer sent a malformed verbs address");
    if (own->ethernet != peer->ethernet)
        return wg_fail(error, WG_FAILED, "one end's port is InfiniBand and the other's is Ethernet; choose with -d NAME:PORT");
    if (own->ethernet && wg_verbs_is_ipv4(&own->gid) != wg_verbs_is_ipv4(&peer->gid))
        return wg_fail(error, WG_FAILED, "one end's GID is IPv4 and the other's is IPv6; choose with --gid-index");
    if ((own->pkey ^ peer->pkey) & WG_PKEY_PARTITION)
        return wg_fail(error, WG_FAILED, "the ends are in different partitions, %#06x and %#06x; choose with --pkey", own->pkey,
                       peer->pkey);
    if (own->pkey && !((own->pkey | peer->pkey) & WG_PKEY_FULL))
        return wg_fail(error, WG_FAILED, "both ends are limited members of partition %#06x, and cannot talk; choose another with --pkey",
                       own->pkey);
    return WG_OK;
}

int wg_verbs_connect(struct wg_verbs_port *p, struct wg_ibv_qp *qp, const struct wg_verbs_address *own,
                     const struct wg_verbs_address *peer, struct wg_error *error)
{
    int status = check_peer(own, peer, error);
    if (status != WG_OK)
        return status;
    struct wg_ibv_qp_attr receive = {
        .qp_state = WG_IBV_QPS_RTR,
        .path_mtu = least(own->mtu, peer->mtu),
        .dest_qp_num = peer->qp_num,
        .rq_psn = peer->psn,
        .max_dest_rd_atomic = own->reads,
        .min_rnr_timer = RNR_TIMER,
        .ah_attr = {
            .dlid = peer->lid,
            .sl = p->service_level,
            .port_num = p->number,
            .is_global = own->global || peer->global,
            .grh = {.dgid = peer->gid, .sgid_index = (uint8_t)p->gid_index, .hop_limit = HOP_LIMIT, .traffic_class = p->traffic_class},
        },
    };
    int mask = WG_IBV_QP_AV | WG_IBV_QP_PATH_MTU | WG_IBV_QP_DEST_QPN | WG_IBV_QP_RQ_PSN | WG_IBV_QP_MAX_DEST_RD_ATOMIC |
               WG_IBV_QP_MIN_RNR_TIMER;
    if ((status = advance(p, qp, &receive, mask, error)) != WG_OK)
        return status;
    struct wg_ibv_qp_attr send = {
        .qp_state = WG_IBV_QPS_RTS,
        .sq_psn = own->psn,
        .timeout = ACK_TIMEOUT,
        .retry_cnt = RETRIES,
        .rnr_retry = RNR_FOR_EVER,
        .max_rd_atomic = (uint8_t)least(p->limits.max_qp_init_rd_atom, peer->reads),
    };
    mask = WG_IBV_QP_SQ_PSN | WG_IBV_QP_TIMEOUT | WG_IBV_QP_RETRY_CNT | WG_IBV_QP_RNR_RETRY | WG_IBV_QP_MAX_QP_RD_ATOMIC;
    return advance(p, qp, &send, mask, error);
}

int wg_verbs_failed(const struct wg_verbs_port *p, const struct wg_ibv_wc *wc, struct wg_error *error)
{
    const char *hint = wc->status == WG_IBV_WC_RETRY_EXC_ERR ? "; the peer is gone, or this port, GID and partition do not reach it" : "";
    return wg_fail(error, WG_FAILED, "completion with error on port %d of %s: %s (vendor code %#x)%s", p->number, p->name,
                   p->ibv.wc_status_str(wc->status), wc->vendor_err, hint);
}
