/* The shm driver: loads, stores and atomic instructions on shared memory. */
#include "loops.h"
#include "ring.h"
#include "segment.h"

/* A segment holds the send area, the receive area and the ring, in that order. */
struct shm {
    struct wg_endpoint ep;
    char *peer_send, *peer_recv, *peer_ring;
    struct wg_ring ring;
    struct wg_segment own, peer;
};

#define SHM(ep) ((struct shm *)(ep))

WG_INLINE char *peer_slot(struct wg_endpoint *ep, uint64_t seq)
{
    return SHM(ep)->peer_recv + wg_offset(&ep->params.recv, seq);
}

/* Every operation must really happen, though the next overwrites it. */
WG_INLINE int done(void)
{
    __asm__ volatile("" : : : "memory");
    return WG_OK;
}

WG_INLINE int put(struct wg_endpoint *ep, uint64_t seq)
{
    wg_copy(peer_slot(ep, seq), wg_send_slot(ep, seq), ep->params.size);
    return done();
}

/* The mark is stored with the rest of a word, or after the rest of a message. */
WG_INLINE int put_marked(struct wg_endpoint *ep, uint64_t seq)
{
    char *to = peer_slot(ep, wg_shuffle(&ep->params.recv, seq));
    const char *from = wg_send_slot(ep, seq);
    const size_t last = ep->params.size - 1;
    if (WG_LIKELY(last == 7 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)) {
        uint64_t word = (*(const uint64_t *)from & UINT64_MAX >> 8) | (uint64_t)wg_mark(ep, seq) << 56;
        __atomic_store_n((uint64_t *)to, word, __ATOMIC_RELAXED);
    } else {
        memcpy(to, from, last);
        __atomic_store_n((uint8_t *)to + last, wg_mark(ep, seq), __ATOMIC_RELEASE);
    }
    return WG_OK;
}

WG_INLINE int put_arrived(struct wg_endpoint *ep, uint64_t seq)
{
    return wg_put_arrived(ep, wg_shuffle(&ep->params.recv, seq)) ? WG_OK : WG_AGAIN;
}

WG_INLINE int get(struct wg_endpoint *ep, uint64_t seq)
{
    wg_copy(wg_recv_slot(ep, seq), SHM(ep)->peer_send + wg_offset(&ep->params.send, seq), ep->params.size);
    return done();
}

WG_INLINE int fence(struct wg_endpoint *ep, uint64_t n)
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return WG_OK;
}

/* Defines an atomic operation on either width, from a statement about word, old and lap. */
#define ATOMIC_OF(type, statement)                        \
    do {                                                  \
        type *word = (type *)peer_slot(ep, seq);          \
        type *old = (type *)wg_send_slot(ep, seq);        \
        type lap = (type)wg_lap(ep, seq);                 \
        (void)old, (void)lap;                             \
        statement;                                        \
    } while (0)

#define ATOMIC(name, statement)                               \
    WG_INLINE int name(struct wg_endpoint *ep, uint64_t seq)  \
    {                                                         \
        if (ep->params.size == sizeof(uint32_t))              \
            ATOMIC_OF(uint32_t, statement);                   \
        else                                                  \
            ATOMIC_OF(uint64_t, statement);                   \
        return WG_OK;                                         \
    }

ATOMIC(add, __atomic_fetch_add(word, 1, __ATOMIC_ACQ_REL))
ATOMIC(fadd, *old = __atomic_fetch_add(word, 1, __ATOMIC_ACQ_REL))
ATOMIC(swap, *old = __atomic_exchange_n(word, lap + 1, __ATOMIC_ACQ_REL))
ATOMIC(cswap, *old = __sync_val_compare_and_swap(word, lap, lap + 1))

WG_INLINE int add_arrived(struct wg_endpoint *ep, uint64_t seq)
{
    return wg_add_arrived(ep, seq) ? WG_OK : WG_AGAIN;
}

WG_INLINE int am_post(struct wg_endpoint *ep, uint64_t seq)
{
    const struct wg_ring *ring = &SHM(ep)->ring;
    char *cell = SHM(ep)->peer_ring + wg_ring_cell(ring, seq);
    uint64_t *number = (uint64_t *)(cell + ring->number_at);
    wg_ring_copy(ring, cell, wg_send_slot(ep, seq), ep->params.size);
    __atomic_store_n(number, seq + 1, __ATOMIC_RELEASE);
    return WG_OK;
}

WG_INLINE int am_take(struct wg_endpoint *ep, uint64_t seq)
{
    return wg_ring_take(&SHM(ep)->ring, ep, seq) ? WG_OK : WG_AGAIN;
}

WG_INLINE int am_send(struct wg_endpoint *ep, uint64_t seq)
{
    return wg_ring_has_room(&SHM(ep)->ring, seq) ? am_post(ep, seq) : WG_AGAIN;
}

WG_INLINE int am_recv(struct wg_endpoint *ep, uint64_t seq)
{
    bool taken = wg_ring_take(&SHM(ep)->ring, ep, seq);
    if (wg_ring_report_due(&SHM(ep)->ring, seq + taken, !taken))
        __atomic_store_n((uint64_t *)SHM(ep)->peer_ring, seq + taken, __ATOMIC_RELEASE);
    return taken ? WG_OK : WG_AGAIN;
}

WG_INLINE int am_flush(struct wg_endpoint *ep, uint64_t n)
{
    return wg_ring_consumed(&SHM(ep)->ring) == n ? WG_OK : WG_AGAIN;
}

WG_PING_PONG_LOOP(put_ping_pong, put_marked, put_arrived)
WG_PING_PONG_LOOP(add_ping_pong, add, add_arrived)
WG_PING_PONG_LOOP(am_ping_pong, am_post, am_take)
WG_STREAM_LOOP(put_stream, put, wg_never, fence)
WG_STREAM_LOOP(get_stream, get, wg_never, wg_at_once)
WG_STREAM_LOOP(add_stream, add, wg_never, wg_at_once)
WG_STREAM_LOOP(fadd_stream, fadd, wg_never, wg_at_once)
WG_STREAM_LOOP(swap_stream, swap, wg_never, wg_at_once)
WG_STREAM_LOOP(cswap_stream, cswap, wg_never, wg_at_once)
WG_STREAM_LOOP(am_stream, am_send, am_recv, am_flush)

static const struct wg_loop *const loops[][2] = {
    [WG_PUT] = {put_stream, put_ping_pong}, [WG_GET] = {get_stream},   [WG_AM] = {am_stream, am_ping_pong},
    [WG_ADD] = {add_stream, add_ping_pong}, [WG_FADD] = {fadd_stream}, [WG_SWAP] = {swap_stream},
    [WG_CSWAP] = {cswap_stream},
};

static int shm_open_endpoint(struct wg_endpoint *ep)
{
    struct shm *s = SHM(ep);
    const struct wg_params *p = &ep->params;
    int status = wg_need_packed(ep);
    if (status != WG_OK)
        return status;
    if (p->op == WG_AM)
        wg_ring_plan(&s->ring, p, !p->ping_pong && p->size >= WG_RING_BULK);
    status = wg_segment_create(&s->own, p->send.bytes + p->recv.bytes + s->ring.bytes, p->key, &ep->error);
    if (status != WG_OK)
        return status;
    ep->send = s->own.data;
    ep->recv = ep->send + p->send.bytes;
    s->ring.own = ep->recv + p->recv.bytes;
    ep->loop = loops[p->op][p->ping_pong];
    ep->params.recv.shuffled = ep->loop == put_ping_pong;
    ep->revised = ep->params.recv.shuffled || s->ring.bulk;
    ep->polls_memory = true;
    ep->passive = !p->ping_pong && p->op != WG_AM;
    ep->address = &s->own.address;
    ep->address_len = sizeof s->own.address;
    return WG_OK;
}

static int shm_connect(struct wg_endpoint *ep, const void *address, size_t len)
{
    struct shm *s = SHM(ep);
    int status = wg_segment_attach(&s->peer, s->own.bytes, ep->params.key, address, len, &ep->error);
    if (status != WG_OK)
        return status;
    s->peer_send = s->peer.data;
    s->peer_recv = s->peer_send + ep->params.send.bytes;
    s->peer_ring = s->peer_recv + ep->params.recv.bytes;
    return WG_OK;
}

static void shm_close(struct wg_endpoint *ep)
{
    wg_segment_release(&SHM(ep)->own);
    wg_segment_release(&SHM(ep)->peer);
}

const struct wg_driver wg_shm_driver = {
    .abi = WG_DRIVER_ABI,
    .name = "shm",
    .summary = "shared memory, on one host",
    .ops = {[WG_UCT] = WG_BIT(WG_PUT) | WG_BIT(WG_GET) | WG_BIT(WG_AM) | WG_ATOMICS},
    .endpoint_size = sizeof(struct shm),
    .open = shm_open_endpoint,
    .connect = shm_connect,
    .close = shm_close,
};
