/* The null driver moves nothing: what it measures is the loop's own cost. */
#include "loops.h"

/* Keeps the compiler from folding a batch of nothing into one addition. */
WG_INLINE int nothing(struct wg_endpoint *ep, uint64_t seq)
{
    __asm__ volatile("" : : "r"(ep), "r"(seq) : "memory");
    return WG_OK;
}

WG_PING_PONG_LOOP(null_ping_pong, nothing, nothing)
WG_STREAM_LOOP(null_stream, nothing, wg_never, wg_at_once)

static int null_open(struct wg_endpoint *ep)
{
    ep->passive = true;
    ep->loop = ep->params.ping_pong && ep->params.initiator ? null_ping_pong : null_stream;
    return WG_OK;
}

static int null_connect(struct wg_endpoint *ep, const void *address, size_t len)
{
    (void)ep, (void)address, (void)len;
    return WG_OK;
}

static void null_close(struct wg_endpoint *ep)
{
    (void)ep;
}

const struct wg_driver wg_null_driver = {
    .abi = WG_DRIVER_ABI,
    .name = "null",
    .summary = "moves nothing: the cost of the timed loop itself",
    .ops = {[WG_UCT] = ~0u, [WG_UCP] = ~0u},
    .no_data = true,
    .endpoint_size = sizeof(struct wg_endpoint),
    .open = null_open,
    .connect = null_connect,
    .close = null_close,
};
