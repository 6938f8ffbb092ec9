/* The cma driver: the kernel copies between the two processes' own memory. */
#include <errno.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "loops.h"
#include "ring.h"

/*
 * The peer sends only where its card is. The addresses that are written to are
 * read from the card, in its memory, which the key proves to be this test's.
 */
struct card {
    uint8_t key[WG_KEY_BYTES];
    char *send, *recv, *ring;
};

struct cma_address {
    int64_t pid;
    struct card *card;
};

struct cma {
    struct wg_endpoint ep;
    pid_t peer_pid;
    struct card own, peer;
    struct cma_address address;
    struct wg_ring ring;
};

#define CMA(ep) ((struct cma *)(ep))

static int copy_failed(struct wg_endpoint *ep, ssize_t copied)
{
    if (copied >= 0)
        return wg_fail(&ep->error, WG_FAILED, "the kernel copied only %zd bytes of a message", copied);
    return errno == ESRCH ? WG_HANGUP : wg_fail(&ep->error, WG_FAILED, "cross-memory copy: %s", strerror(errno));
}

WG_INLINE int write_to(struct wg_endpoint *ep, char *to, void *from, size_t size)
{
    struct iovec local = {from, size}, remote = {to, size};
    ssize_t n = process_vm_writev(CMA(ep)->peer_pid, &local, 1, &remote, 1, 0);
    return WG_LIKELY(n == (ssize_t)size) ? WG_OK : copy_failed(ep, n);
}

WG_INLINE char *peer_slot(struct wg_endpoint *ep, uint64_t seq)
{
    return CMA(ep)->peer.recv + wg_offset(&ep->params.recv, seq);
}

WG_INLINE int put(struct wg_endpoint *ep, uint64_t seq)
{
    return write_to(ep, peer_slot(ep, seq), wg_send_slot(ep, seq), ep->params.size);
}

WG_INLINE int put_marked(struct wg_endpoint *ep, uint64_t seq)
{
    return write_to(ep, peer_slot(ep, seq), wg_marked_slot(ep, seq), ep->params.size);
}

WG_INLINE int put_arrived(struct wg_endpoint *ep, uint64_t seq)
{
    return wg_put_arrived(ep, seq) ? WG_OK : WG_AGAIN;
}

WG_INLINE int get(struct wg_endpoint *ep, uint64_t seq)
{
    const size_t size = ep->params.size;
    struct iovec local = {wg_recv_slot(ep, seq), size};
    struct iovec remote = {CMA(ep)->peer.send + wg_offset(&ep->params.send, seq), size};
    ssize_t n = process_vm_readv(CMA(ep)->peer_pid, &local, 1, &remote, 1, 0);
    return WG_LIKELY(n == (ssize_t)size) ? WG_OK : copy_failed(ep, n);
}

/* One call writes the payload, padded from its slot, and then its number. */
WG_INLINE int am_post(struct wg_endpoint *ep, uint64_t seq)
{
    const struct wg_ring *ring = &CMA(ep)->ring;
    uint64_t number = seq + 1;
    struct iovec local[] = {{wg_send_slot(ep, seq), ring->number_at}, {&number, sizeof number}};
    struct iovec remote = {CMA(ep)->peer.ring + wg_ring_cell(ring, seq), ring->number_at + sizeof number};
    ssize_t n = process_vm_writev(CMA(ep)->peer_pid, local, 2, &remote, 1, 0);
    return WG_LIKELY(n == (ssize_t)remote.iov_len) ? WG_OK : copy_failed(ep, n);
}

WG_INLINE int am_take(struct wg_endpoint *ep, uint64_t seq)
{
    return wg_ring_take(&CMA(ep)->ring, ep, seq) ? WG_OK : WG_AGAIN;
}

WG_INLINE int am_send(struct wg_endpoint *ep, uint64_t seq)
{
    return wg_ring_has_room(&CMA(ep)->ring, seq) ? am_post(ep, seq) : WG_AGAIN;
}

WG_INLINE int am_recv(struct wg_endpoint *ep, uint64_t seq)
{
    bool taken = wg_ring_take(&CMA(ep)->ring, ep, seq);
    uint64_t count = seq + taken;
    if (wg_ring_report_due(&CMA(ep)->ring, count, !taken)) {
        int status = write_to(ep, CMA(ep)->peer.ring, &count, sizeof count);
        if (status != WG_OK)
            return status;
    }
    return taken ? WG_OK : WG_AGAIN;
}

WG_INLINE int am_flush(struct wg_endpoint *ep, uint64_t n)
{
    return wg_ring_consumed(&CMA(ep)->ring) == n ? WG_OK : WG_AGAIN;
}

WG_PING_PONG_LOOP(put_ping_pong, put_marked, put_arrived)
WG_PING_PONG_LOOP(am_ping_pong, am_post, am_take)
WG_STREAM_LOOP(put_stream, put, wg_never, wg_at_once)
WG_STREAM_LOOP(get_stream, get, wg_never, wg_at_once)
WG_STREAM_LOOP(am_stream, am_send, am_recv, am_flush)

static const struct wg_loop *const loops[][2] = {
    [WG_PUT] = {put_stream, put_ping_pong},
    [WG_GET] = {get_stream},
    [WG_AM] = {am_stream, am_ping_pong},
};

static int cma_open(struct wg_endpoint *ep)
{
    struct cma *c = CMA(ep);
    const struct wg_params *p = &ep->params;
    int status;
    if ((status = wg_need_packed(ep)) != WG_OK || (status = wg_alloc_areas(ep)) != WG_OK)
        return status;
    if (p->op == WG_AM) {
        wg_ring_plan(&c->ring, p, false);
        if (!(c->ring.own = wg_alloc(c->ring.bytes)))
            return wg_fail(&ep->error, WG_UNAVAILABLE, "no memory for a queue of %zu bytes", c->ring.bytes);
    }
    /* Yama must let the peer in before we know who it is; connect narrows this. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    c->own = (struct card){.send = ep->send, .recv = ep->recv, .ring = c->ring.own};
    memcpy(c->own.key, p->key, sizeof p->key);
    c->address = (struct cma_address){getpid(), &c->own};
    ep->address = &c->address;
    ep->address_len = sizeof c->address;
    ep->loop = loops[p->op][p->ping_pong];
    ep->polls_memory = true;
    ep->passive = !p->ping_pong && p->op != WG_AM;
    return WG_OK;
}

static int cma_connect(struct wg_endpoint *ep, const void *address, size_t len)
{
    struct cma *c = CMA(ep);
    struct cma_address at;
    if (len != sizeof at)
        return wg_fail(&ep->error, WG_FAILED, "the peer sent a malformed address");
    memcpy(&at, address, sizeof at);
    c->peer_pid = (pid_t)at.pid;
    struct iovec local = {&c->peer, sizeof c->peer}, remote = {at.card, sizeof c->peer};
    ssize_t n = process_vm_readv(c->peer_pid, &local, 1, &remote, 1, 0);
    if (n < 0 && (errno == EPERM || errno == ENOSYS))
        return wg_fail(&ep->error, WG_UNAVAILABLE,
                       "process_vm_readv: %s; cma needs both ends to be one user's, kernel.yama.ptrace_scope "
                       "below 2, and in a container a policy that allows ptrace",
                       strerror(errno));
    if (n != sizeof c->peer || c->peer_pid == getpid() || memcmp(c->peer.key, c->own.key, WG_KEY_BYTES) != 0)
        return wg_fail(&ep->error, WG_UNAVAILABLE, "the peer is not another process on this host; use -x tcp");
    prctl(PR_SET_PTRACER, (unsigned long)c->peer_pid, 0, 0, 0);
    return WG_OK;
}

static void cma_close(struct wg_endpoint *ep)
{
    prctl(PR_SET_PTRACER, 0, 0, 0, 0);
    wg_free(CMA(ep)->ring.own, CMA(ep)->ring.bytes);
    wg_free_areas(ep);
}

const struct wg_driver wg_cma_driver = {
    .abi = WG_DRIVER_ABI,
    .name = "cma",
    .summary = "cross-memory attach, on one host",
    .ops = {[WG_UCT] = WG_BIT(WG_PUT) | WG_BIT(WG_GET) | WG_BIT(WG_AM)},
    .endpoint_size = sizeof(struct cma),
    .open = cma_open,
    .connect = cma_connect,
    .close = cma_close,
};
