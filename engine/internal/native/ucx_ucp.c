/* Sets up a UCP context and worker, and connects two endpoints. */
#include "ucx.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SLEEP_MILLISECONDS 2
#define SETTLING_TRIES 1000 /* calls of progress, for the last send of a test to complete */
#define FIRST_MINOR_WITH_IOV_RMA 16 /* before it, put and get would send the list in place of its pieces */

static int check_test(struct wg_ucx_endpoint *e)
{
    const struct wg_params *p = &e->core.params;
    struct wg_error *error = &e->core.error;
    const bool iov = p->send_layout == WG_IOV || p->recv_layout == WG_IOV;
    if (iov && (WG_BIT(p->op) & WG_ATOMICS))
        return wg_fail(error, WG_UNSUPPORTED, "atomics have only -D contig");
    if (p->options[WG_UCX_GENERIC] && (iov || !wg_ucx_two_sided(p->op)))
        return wg_fail(error, WG_UNSUPPORTED, "--generic is for tagged, stream and active messages, with -D contig");
    if (iov && !wg_ucx_two_sided(p->op) && wg_ucx.minor < FIRST_MINOR_WITH_IOV_RMA)
        return wg_fail(error, WG_UNAVAILABLE, "put and get have -D iov from UCX 1.%d, and this is %s",
                       FIRST_MINOR_WITH_IOV_RMA, wg_ucx.version);
    if (p->sleep && p->ping_pong && p->op == WG_PUT)
        return wg_fail(error, WG_UNAVAILABLE, "a put wakes nobody: this test polls, and needs a CPU for each end");
    /* UCT's layouts mean contig here, as they do to ucx_perftest. */
    return p->send_layout == WG_ZCOPY || p->send_layout == WG_SHORT_IOV ? wg_need_packed(&e->core) : WG_OK;
}

static uint64_t features_for(const struct wg_params *p)
{
    uint64_t features = p->options[WG_UCX_WAKEUP] || p->sleep ? UCP_FEATURE_WAKEUP : 0;
    if (WG_BIT(p->op) & WG_ATOMICS)
        return features | (p->size == sizeof(uint32_t) ? UCP_FEATURE_AMO32 : UCP_FEATURE_AMO64);
    if (!wg_ucx_two_sided(p->op))
        return features | UCP_FEATURE_RMA;
    if (wg_ucp_uses_messages(p))
        features |= UCP_FEATURE_AM;
    return features | (p->op == WG_AM ? 0 : p->op == WG_STREAM ? UCP_FEATURE_STREAM : UCP_FEATURE_TAG);
}

/* -x and -d narrow UCP's choice, as UCX_TLS and UCX_NET_DEVICES do. */
static ucs_status_t configure(ucp_config_t *config, const struct wg_params *p)
{
    ucs_status_t status = UCS_OK;
    if (*p->transport) {
        /* These two cannot carry UCP's own messages. */
        bool copies_only = strcmp(p->transport, "cma") == 0 || strcmp(p->transport, "knem") == 0;
        char transports[2 * WG_NAME_MAX];
        snprintf(transports, sizeof transports, "%s%s", p->transport, copies_only ? ",posix" : "");
        status = wg_ucx.ucp_config_modify(config, "TLS", transports);
    }
    char devices[WG_TEXT_MAX];
    wg_ucp_name_devices(p, devices);
    if (status != UCS_OK || !*devices || (status = wg_ucx.ucp_config_modify(config, "NET_DEVICES", devices)) != UCS_OK)
        return status;
    /* Between two processes of one host, UCP would prefer shared memory to the device. */
    return wg_ucx.ucp_config_modify(config, "SHM_DEVICES", "");
}

static ucs_status_t start_worker(struct wg_ucx_endpoint *e)
{
    const struct wg_params *p = &e->core.params;
    const ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = features_for(p)};
    const ucp_worker_params_t worker = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE, .thread_mode = wg_ucx_thread_mode(p)};
    ucp_config_t *config;
    ucs_status_t status = wg_ucx.ucp_config_read(NULL, NULL, &config);
    if (status != UCS_OK)
        return status;
    if ((status = configure(config, p)) == UCS_OK)
        status = wg_ucx.ucp_init_version(1, wg_ucx.minor, &params, config, &e->ucp.context);
    wg_ucx.ucp_config_release(config);
    if (status == UCS_OK)
        status = wg_ucx.ucp_worker_create(e->ucp.context, &worker, &e->ucp.worker);
    if (status == UCS_OK && p->sleep)
        status = wg_ucx.ucp_worker_get_efd(e->ucp.worker, &e->ucp.event_fd);
    return status;
}

/*
 * The steps of a look-up in UCX's cache of regions depend on how a region is aligned, and
 * on how near the others lie. So that a count does not, this is far from all that Linux places.
 */
#define COUNTED_ADDRESS ((void *)(UINTPTR_MAX & 0x200000000000u))

static ucs_status_t allocate(struct wg_ucx_endpoint *e)
{
    const ucp_mem_map_params_t params = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH | UCP_MEM_MAP_PARAM_FIELD_FLAGS,
        .address = e->core.params.counted ? COUNTED_ADDRESS : NULL,
        .length = wg_ucx_memory_bytes(&e->core.params),
        .flags = UCP_MEM_MAP_ALLOCATE | (e->core.params.counted ? UCP_MEM_MAP_FIXED : 0) |
                 (e->core.params.options[WG_UCX_NONBLOCKING_MAP] ? UCP_MEM_MAP_NONBLOCK : 0),
    };
    ucp_mem_attr_t attr = {.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS};
    ucs_status_t status;
    if ((status = wg_ucx.ucp_mem_map(e->ucp.context, &params, &e->ucp.memory)) == UCS_OK &&
        (status = wg_ucx.ucp_mem_query(e->ucp.memory, &attr)) == UCS_OK)
        wg_ucx_place_areas(e, attr.address);
    return status;
}

static int allocate_header(struct wg_ucx_endpoint *e)
{
    const struct wg_params *p = &e->core.params;
    if (p->op != WG_AM || p->header <= 0)
        return WG_OK;
    ucp_worker_attr_t attr = {.field_mask = UCP_WORKER_ATTR_FIELD_MAX_AM_HEADER};
    int status = wg_ucx_check(&e->core.error, "querying the worker", wg_ucx.ucp_worker_query(e->ucp.worker, &attr));
    if (status != WG_OK)
        return status;
    if ((size_t)p->header > attr.max_am_header)
        return wg_fail(&e->core.error, WG_UNSUPPORTED, "-H may be at most %zu here", attr.max_am_header);
    e->ucp.header_length = (size_t)p->header;
    e->ucp.header = calloc(1, e->ucp.header_length);
    return e->ucp.header ? WG_OK : wg_fail(&e->core.error, WG_FAILED, "no memory for the header");
}

static ucs_status_t copy_part(struct wg_ucx_endpoint *e, unsigned part, const void *data, size_t length)
{
    void *room = wg_ucx_add_part(&e->own, part, length);
    if (!room)
        return UCS_ERR_MESSAGE_TRUNCATED;
    memcpy(room, data, length);
    return UCS_OK;
}

static ucs_status_t write_address(struct wg_ucx_endpoint *e)
{
    ucp_address_t *address;
    void *rkey;
    size_t length;
    ucs_status_t status = wg_ucx.ucp_worker_get_address(e->ucp.worker, &address, &length);
    if (status != UCS_OK)
        return status;
    status = copy_part(e, WG_UCX_WORKER, address, length);
    wg_ucx.ucp_worker_release_address(e->ucp.worker, address);
    if (status != UCS_OK || wg_ucx_two_sided(e->core.params.op) ||
        (status = wg_ucx.ucp_rkey_pack(e->ucp.context, e->ucp.memory, &rkey, &length)) != UCS_OK)
        return status;
    status = copy_part(e, WG_UCX_RKEY, rkey, length);
    wg_ucx.ucp_rkey_buffer_release(rkey);
    return status;
}

/* A worker may be armed only after progress that found nothing to do. */
static int sleep_until_event(struct wg_endpoint *ep)
{
    const struct wg_ucp *u = &wg_ucx_of(ep)->ucp;
    if (wg_ucx.ucp_worker_progress(u->worker))
        return WG_OK;
    ucs_status_t status = wg_ucx.ucp_worker_arm(u->worker);
    if (status == UCS_OK)
        poll((struct pollfd[]){{u->event_fd, POLLIN, 0}, {ep->control_fd, POLLIN, 0}}, 2, SLEEP_MILLISECONDS);
    return status == UCS_ERR_BUSY ? WG_OK : wg_ucx_check(&ep->error, "going to sleep", status);
}

int wg_ucp_open(struct wg_ucx_endpoint *e)
{
    struct wg_error *error = &e->core.error;
    int status;
    if (e->core.params.sleep)
        e->core.sleep = sleep_until_event;
    snprintf(e->core.detail, sizeof e->core.detail, "UCP");
    if ((status = check_test(e)) != WG_OK || (status = wg_ucx_check(error, "starting UCP", start_worker(e))) != WG_OK ||
        (status = wg_ucx_check(error, "allocating memory", allocate(e))) != WG_OK ||
        (status = allocate_header(e)) != WG_OK || (status = wg_ucp_create_generic(e)) != WG_OK ||
        (status = wg_ucp_prepare(e)) != WG_OK)
        return status;
    return wg_ucx_check(error, "making its address", write_address(e));
}

static void note_failure(void *arg, ucp_ep_h ep, ucs_status_t status)
{
    (void)ep;
    ((struct wg_ucx_endpoint *)arg)->failure = status;
}

int wg_ucp_connect(struct wg_ucx_endpoint *e)
{
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS, .address = wg_ucx_part(&e->peer, WG_UCX_WORKER)};
    if (e->core.params.options[WG_UCX_ERROR_HANDLING]) {
        params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
        params.err_mode = UCP_ERR_HANDLING_MODE_PEER;
        params.err_handler.cb = note_failure;
        params.err_handler.arg = e;
    }
    ucs_status_t status = wg_ucx.ucp_ep_create(e->ucp.worker, &params, &e->ucp.ep);
    if (status == UCS_OK && !wg_ucx_two_sided(e->core.params.op))
        status = wg_ucx.ucp_ep_rkey_unpack(e->ucp.ep, wg_ucx_part(&e->peer, WG_UCX_RKEY), &e->ucp.rkey);
    return status == UCS_OK ? wg_ucp_check_devices(e) : wg_ucx_check(&e->core.error, "connecting", status);
}

/* Gives whether none is left: an adapter that matches tags cancels later. */
static bool cancel_receives(const struct wg_ucp *u)
{
    bool none = true;
    for (uint64_t i = 0; u->receives && i <= u->ring_mask; i++) {
        if (u->receives[i].request)
            wg_ucx.ucp_request_cancel(u->worker, u->receives[i].request);
        none &= !u->receives[i].request;
    }
    return none;
}

static void free_lists(struct wg_ucp *u)
{
    free(u->operands);
    free(u->receives);
    free(u->send.iov);
    free(u->recv.iov);
    u->operands = NULL, u->receives = NULL, u->send.iov = u->recv.iov = NULL;
}

/* A one-sided peer holds a key to the old memory, and a stream's receive cannot be cancelled. */
int wg_ucp_resize(struct wg_ucx_endpoint *e)
{
    struct wg_ucp *u = &e->ucp;
    const enum wg_op op = e->core.params.op;
    if (!wg_ucx_two_sided(op) || op == WG_STREAM)
        return wg_fail(&e->core.error, WG_UNSUPPORTED, "this test starts anew");
    for (unsigned tries = 0; u->in_flight && tries < SETTLING_TRIES; tries++)
        wg_ucx.ucp_worker_progress(u->worker);
    if (u->in_flight || e->failure != UCS_OK || !cancel_receives(u))
        return wg_fail(&e->core.error, WG_FAILED, "the old buffers are still in use");
    e->failure = UCS_OK; /* a cancelled receive reports one */
    u->posted = e->arrived;
    free_lists(u);
    wg_ucx.ucp_mem_unmap(u->context, u->memory);
    u->memory = NULL;
    int status = check_test(e);
    if (status == WG_OK)
        status = wg_ucx_check(&e->core.error, "allocating memory", allocate(e));
    return status == WG_OK ? wg_ucp_prepare(e) : status;
}

/* Destroying the worker closes its endpoint without a word to a peer that may be gone. */
void wg_ucp_close(struct wg_ucx_endpoint *e)
{
    struct wg_ucp *u = &e->ucp;
    cancel_receives(u);
    if (u->rkey)
        wg_ucx.ucp_rkey_destroy(u->rkey);
    if (u->worker)
        wg_ucx.ucp_worker_destroy(u->worker);
    if (u->generic)
        wg_ucx.ucp_dt_destroy(u->generic);
    if (u->memory)
        wg_ucx.ucp_mem_unmap(u->context, u->memory);
    if (u->context)
        wg_ucx.ucp_cleanup(u->context);
    free(u->header);
    free_lists(u);
}
