/* The ucx driver's table, and what its two layers share. */
#include "ucx.h"

#include <string.h>

int wg_ucx_check(struct wg_error *error, const char *doing, ucs_status_t status)
{
    if (status == UCS_OK)
        return WG_OK;
    bool lacking = status == UCS_ERR_NO_DEVICE || status == UCS_ERR_UNREACHABLE || status == UCS_ERR_UNSUPPORTED;
    return wg_fail(error, lacking ? WG_UNAVAILABLE : WG_FAILED, "UCX %s failed in %s: %s", wg_ucx.version, doing,
                   wg_ucx.ucs_status_string(status));
}

void wg_ucx_note_count(struct wg_ucx_receipts *r, unsigned id, const void *data, size_t length)
{
    uint64_t count, *known = id == WG_UCX_ASK ? &r->asked : &r->confirmed;
    if (length != sizeof count)
        return;
    memcpy(&count, data, sizeof count);
    if (count > *known)
        *known = count;
    wg_ucx_plan_receipt(r);
}

static size_t part_offset(const struct wg_ucx_address *a, unsigned part)
{
    size_t offset = 0;
    for (unsigned i = 0; i < part; i++)
        offset += ((size_t)a->lengths[i] + 7) & ~(size_t)7;
    return offset;
}

void *wg_ucx_part(struct wg_ucx_address *a, unsigned part)
{
    return a->bytes + part_offset(a, part);
}

void *wg_ucx_add_part(struct wg_ucx_address *a, unsigned part, size_t length)
{
    if (length > sizeof a->bytes - part_offset(a, part))
        return NULL;
    a->lengths[part] = (uint32_t)length;
    return wg_ucx_part(a, part);
}

static size_t address_length(const struct wg_ucx_address *a)
{
    return offsetof(struct wg_ucx_address, bytes) + part_offset(a, WG_UCX_PARTS);
}

size_t wg_ucx_memory_bytes(const struct wg_params *p)
{
    return p->send.bytes + p->recv.bytes;
}

void wg_ucx_place_areas(struct wg_ucx_endpoint *e, void *memory)
{
    memset(memory, 0, wg_ucx_memory_bytes(&e->core.params));
    e->core.send = memory;
    e->core.recv = e->core.send + e->core.params.send.bytes;
    e->own.base = (uintptr_t)memory;
}

size_t wg_ucx_piece_offset(const struct wg_params *p, const struct wg_area *area, unsigned piece)
{
    size_t offset = 0;
    for (unsigned i = 0; i < piece; i++)
        offset += area->stride ? area->stride : p->pieces[i];
    return offset;
}

ucs_thread_mode_t wg_ucx_thread_mode(const struct wg_params *p)
{
    if (p->options[WG_UCX_THREAD_MODE] == WG_THREAD_MULTI)
        return UCS_THREAD_MODE_MULTI;
    /* An endpoint other than the first is opened on one thread and run on others. */
    const bool serialized = p->options[WG_UCX_THREAD_MODE] == WG_THREAD_SERIALIZED || p->thread > 0;
    return serialized ? UCS_THREAD_MODE_SERIALIZED : UCS_THREAD_MODE_SINGLE;
}

/*
 * Over shared memory UCX sends through a ring of some 500 buffers of 8 KiB, and
 * the first use of each is a page fault that costs many times the message.
 */
static uint64_t priming_for(const struct wg_params *p)
{
    const uint64_t most = 1024, ring_bytes = 4 << 20, count = ring_bytes / p->size + 2;
    return strcmp(p->transport, "tcp") == 0 ? 2 : count < most ? count : most;
}

static int ucx_open(struct wg_endpoint *ep)
{
    struct wg_ucx_endpoint *e = wg_ucx_of(ep);
    int status = wg_ucx_load(ep->params.prefix, &ep->error);
    if (status != WG_OK)
        return status;
    ep->passive = !ep->params.ping_pong && !wg_ucx_two_sided(ep->params.op);
    ep->priming = priming_for(&ep->params);
    ep->polls_kernel = strcmp(ep->params.transport, "tcp") == 0;
    ep->polls_queue = ep->params.api == WG_UCP && ep->params.ping_pong && !ep->polls_kernel;
    status = ep->params.api == WG_UCT ? wg_uct_open(e) : wg_ucp_open(e);
    wg_ucx_plan_receipt(&e->receipts);
    e->own.minor = wg_ucx.minor;
    ep->address = &e->own;
    ep->address_len = address_length(&e->own);
    return status;
}

/* UCX reads an address without knowing its length, so it is given a padded copy. */
static int ucx_connect(struct wg_endpoint *ep, const void *address, size_t len)
{
    struct wg_ucx_endpoint *e = wg_ucx_of(ep);
    if (len <= sizeof e->peer)
        memcpy(&e->peer, address, len);
    if (len != address_length(&e->peer))
        return wg_fail(&ep->error, WG_FAILED, "the peer's address is not one of the ucx driver");
    e->remote_send = e->peer.base;
    e->remote_recv = e->peer.base + ep->params.send.bytes;
    return ep->params.api == WG_UCT ? wg_uct_connect(e) : wg_ucp_connect(e);
}

static int ucx_resize(struct wg_endpoint *ep)
{
    ep->priming = priming_for(&ep->params);
    return ep->params.api == WG_UCP ? wg_ucp_resize(wg_ucx_of(ep)) : wg_fail(&ep->error, WG_UNSUPPORTED, "UCT starts anew");
}

static void ucx_close(struct wg_endpoint *ep)
{
    if (ep->params.api == WG_UCT)
        wg_uct_close(wg_ucx_of(ep));
    else
        wg_ucp_close(wg_ucx_of(ep));
}

static int ucx_list(const char *prefix, struct wg_device *devices, int max, struct wg_error *error)
{
    int status = wg_ucx_load(prefix, error);
    return status == WG_OK ? wg_uct_list(devices, max, error) : status;
}

static const char *ucx_version(void)
{
    return wg_ucx.version;
}

/*
 * The letters are ucx_perftest's, which lacks the options that have none. Those two
 * are here because MPI libraries use them, and UCX chooses other protocols under each.
 */
static const struct wg_option options[] = {
    [WG_UCX_THREAD_MODE] = {"thread-mode", "M", "the worker's thread `MODE`", .choices = {"single", "serialized", "multi"}},
    [WG_UCX_ASYNC_MODE] = {"async-mode", "A", "the `MODE` of asynchronous progress",
                           .choices = {"thread_spinlock", "thread_mutex", "signal"}},
    [WG_UCX_RECV_DATA] = {"stream-recv", "r", "how a stream receives, the `MODE`", .choices = {"recv", "recv_data"}},
    [WG_UCX_WILDCARD] = {"wildcard", "C", .help = "match tags with a wild card"},
    [WG_UCX_UNEXPECTED] = {"unexpected", "U", .help = "probe for each tag, so that it arrives unexpected"},
    [WG_UCX_WAKEUP] = {"wakeup", "I", .help = "create the context with the wake-up feature"},
    [WG_UCX_ERROR_HANDLING] = {"error-handling", "e", .help = "create endpoints that handle a peer's failure"},
    [WG_UCX_PREREGISTERED] = {"preregistered", "z", .help = "pass a memory handle with each operation"},
    [WG_UCX_NONBLOCKING_MAP] = {"nonblocking-map", "B", .help = "register memory with the non-blocking flag"},
    [WG_UCX_ONE_SIDED] = {"one-sided", "o", .help = "make no progress at the target of a one-sided test"},
    [WG_UCX_AM_COPY] = {"am-copy", "y", .help = "copy each active message out in its handler"},
    [WG_UCX_GENERIC] = {"generic", .help = "send and receive through a generic datatype"},
    [WG_UCX_MULTI_SEND] = {"multi-send", .help = "pass the multi-send flag in a ping-pong, as a stream does"},
    {0},
};

#define UCT_OPS (WG_BIT(WG_PUT) | WG_BIT(WG_GET) | WG_BIT(WG_AM) | WG_ATOMICS)

const struct wg_driver wg_ucx_driver = {
    .abi = WG_DRIVER_ABI,
    .name = "ucx",
    .summary = "UCX's transports (UCT) and protocols (UCP), from the build under test",
    .ops = {[WG_UCT] = UCT_OPS, [WG_UCP] = UCT_OPS | WG_BIT(WG_TAG) | WG_BIT(WG_TAG_SYNC) | WG_BIT(WG_STREAM)},
    .can_sleep = true,
    .options = options,
    .endpoint_size = sizeof(struct wg_ucx_endpoint),
    .open = ucx_open,
    .connect = ucx_connect,
    .close = ucx_close,
    .resize = ucx_resize,
    .list = ucx_list,
    .libraries = {"libucp.", "libuct", "libucs", "libucm"},
    .version = ucx_version,
};
