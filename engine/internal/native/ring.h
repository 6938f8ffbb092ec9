/*
 * The queue of active messages that shm and cma share. It lies in the
 * receiver's memory. A cell is a payload and then its number, so a small message
 * and the news of it travel in one cache line. The receiver tells the sender how
 * many messages it has consumed, a few times a window.
 */
#ifndef WG_RING_H
#define WG_RING_H

#include <string.h>

#include "driver.h"

/* The peer's count comes first, with a pair of cache lines to itself. */
#define WG_RING_CELLS_AT 128

/* The least size of a message that is worth a ring in bulk. */
#define WG_RING_BULK (16 << 10)

struct wg_ring {
    char *own;
    size_t bytes, pitch, number_at;
    uint64_t mask, window;
    uint64_t limit;    /* messages before this one may be sent */
    uint64_t reported; /* the count that the sender was last told */
    bool bulk;
};

/* Copies a message; the commonest size needs no call. */
WG_INLINE void wg_copy(void *to, const void *from, size_t size)
{
    if (WG_LIKELY(size == sizeof(uint64_t)))
        memcpy(to, from, sizeof(uint64_t));
    else
        memcpy(to, from, size);
}

/* For larger blocks glibc uses the CPU's string instruction, which on Zen moves another core's lines at half the speed. */
static __attribute__((noinline, unused)) void wg_copy_in_blocks(char *to, const char *from, size_t size)
{
    for (size_t at = 0, n; at < size; at += n) {
        n = size - at < 1024 ? size - at : 1024;
        __asm__("" : "+r"(n)); /* or the compiler, knowing the bound, would use that instruction itself */
        memcpy(to + at, from + at, n);
    }
}

WG_INLINE void wg_ring_copy(const struct wg_ring *ring, void *to, const void *from, size_t size)
{
    if (WG_LIKELY(size == sizeof(uint64_t)) || !ring->bulk)
        wg_copy(to, from, size);
    else
        wg_copy_in_blocks(to, from, size);
}

/*
 * A ring in bulk is larger than a core's own cache. Its lines then pass through
 * the cache that the cores share, several times faster than from core to core.
 */
static inline void wg_ring_plan(struct wg_ring *ring, const struct wg_params *p, bool bulk)
{
    const size_t page = 4096, line = 64, budget = bulk ? 4 << 20 : 512 << 10, largest_pair = 32 << 20;
    ring->bulk = bulk;
    ring->number_at = (p->size + 7) & ~(size_t)7;
    const size_t cell = ring->number_at + sizeof(uint64_t);
    uint64_t cells = 1, wanted;
    if (p->ping_pong) {
        ring->pitch = ((cell + page - 1) & ~(page - 1)) + line;
        wanted = 128; /* as many places as a put visits */
    } else {
        ring->pitch = cell <= 16 ? 16 : cell <= 32 ? 32 : (cell + line - 1) & ~(line - 1);
        wanted = 2 * (uint64_t)p->window;
    }
    while (cells < wanted && 2 * cells * cell <= budget)
        cells *= 2;
    /* With two cells, a large message is copied in while another is copied out. */
    if (cells == 1 && !p->ping_pong && cell <= largest_pair)
        cells = 2;
    ring->mask = cells - 1;
    ring->limit = ring->window = p->window < cells ? p->window : cells;
    ring->bytes = (WG_RING_CELLS_AT + cells * ring->pitch + page - 1) & ~(page - 1);
}

WG_INLINE size_t wg_ring_cell(const struct wg_ring *ring, uint64_t seq)
{
    return WG_RING_CELLS_AT + (seq & ring->mask) * ring->pitch;
}

/* How many of the messages sent from here the peer has consumed. */
WG_INLINE uint64_t wg_ring_consumed(const struct wg_ring *ring)
{
    return __atomic_load_n((const uint64_t *)ring->own, __ATOMIC_ACQUIRE);
}

WG_INLINE bool wg_ring_has_room(struct wg_ring *ring, uint64_t seq)
{
    return WG_LIKELY(seq < ring->limit) || seq < (ring->limit = wg_ring_consumed(ring) + ring->window);
}

/* Copies message seq to its receive slot, if it is here. */
WG_INLINE bool wg_ring_take(const struct wg_ring *ring, const struct wg_endpoint *ep, uint64_t seq)
{
    const char *cell = ring->own + wg_ring_cell(ring, seq);
    if (__atomic_load_n((const uint64_t *)(cell + ring->number_at), __ATOMIC_ACQUIRE) != seq + 1)
        return false;
    wg_ring_copy(ring, wg_recv_slot(ep, seq), cell, ep->params.size);
    return true;
}

/* Whether the sender should now be told that count messages are consumed. */
WG_INLINE bool wg_ring_report_due(struct wg_ring *ring, uint64_t count, bool idle)
{
    if (count - ring->reported <= (idle ? 0 : ring->window / 4))
        return false;
    ring->reported = count;
    return true;
}

#endif
