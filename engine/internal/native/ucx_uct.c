/* Opens a UCT interface, and connects two endpoints over it. */
#include "ucx.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

static ucs_status_t note_failure(void *arg, uct_ep_h ep, ucs_status_t status)
{
    (void)ep;
    ((struct wg_ucx_endpoint *)arg)->failure = status;
    return UCS_OK;
}

ucs_status_t wg_uct_open_interface(struct wg_ucx_endpoint *e, uct_md_h md, const uct_tl_resource_desc_t *resource,
                                   uct_iface_h *iface)
{
    const uct_iface_params_t params = {
        .field_mask = UCT_IFACE_PARAM_FIELD_OPEN_MODE | UCT_IFACE_PARAM_FIELD_DEVICE |
                      UCT_IFACE_PARAM_FIELD_ERR_HANDLER | UCT_IFACE_PARAM_FIELD_ERR_HANDLER_ARG,
        .open_mode = UCT_IFACE_OPEN_MODE_DEVICE,
        .mode.device = {.tl_name = resource->tl_name, .dev_name = resource->dev_name},
        .err_handler = note_failure,
        .err_handler_arg = e,
    };
    uct_iface_config_t *config;
    ucs_status_t status = wg_ucx.uct_md_iface_config_read(md, resource->tl_name, NULL, NULL, &config);
    if (status != UCS_OK)
        return status;
    status = wg_ucx.uct_iface_open(md, e->uct.worker, &params, config, iface);
    wg_ucx.uct_config_release(config);
    return status;
}

static ucs_status_t start_worker(struct wg_ucx_endpoint *e, const uct_tl_resource_desc_t *resource)
{
    static const ucs_async_mode_t async_modes[] = {
        [WG_ASYNC_SPINLOCK] = UCS_ASYNC_MODE_THREAD_SPINLOCK,
        [WG_ASYNC_MUTEX] = UCS_ASYNC_MODE_THREAD_MUTEX,
        [WG_ASYNC_SIGNAL] = UCS_ASYNC_MODE_SIGNAL,
    };
    const struct wg_params *p = &e->core.params;
    struct wg_uct *u = &e->uct;
    uct_iface_h iface;
    ucs_status_t status;
    if ((status = wg_ucx.ucs_async_context_create(async_modes[p->options[WG_UCX_ASYNC_MODE]], &u->async)) != UCS_OK ||
        (status = wg_ucx.uct_worker_create(u->async, wg_ucx_thread_mode(p), &u->worker)) != UCS_OK ||
        (status = wg_uct_open_interface(e, u->md, resource, &iface)) != UCS_OK)
        return status;
    u->iface = iface;
    iface->ops.iface_progress_enable(iface, UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
    return wg_ucx.uct_iface_query(iface, &u->attr);
}

/*
 * Under -A signal UCX handles SIGALRM on this thread, which also runs Go code
 * whose stacks are too small for a handler. The signal is held back until the
 * handler has been moved to the thread's signal stack.
 */
static ucs_status_t start_worker_safely(struct wg_ucx_endpoint *e, const uct_tl_resource_desc_t *resource)
{
    if (e->core.params.options[WG_UCX_ASYNC_MODE] != WG_ASYNC_SIGNAL)
        return start_worker(e, resource);
    sigset_t alarm, before;
    struct sigaction action;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &alarm, &before);
    ucs_status_t status = start_worker(e, resource);
    sigaction(SIGALRM, NULL, &action);
    action.sa_flags |= SA_ONSTACK;
    sigaction(SIGALRM, &action, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

static ucs_status_t allocate(struct wg_ucx_endpoint *e)
{
    const struct wg_params *p = &e->core.params;
    unsigned flags = UCT_MD_MEM_ACCESS_LOCAL_READ | UCT_MD_MEM_ACCESS_LOCAL_WRITE;
    if (p->op != WG_AM)
        flags |= p->op == WG_PUT   ? UCT_MD_MEM_ACCESS_REMOTE_PUT
                 : p->op == WG_GET ? UCT_MD_MEM_ACCESS_REMOTE_GET
                                   : UCT_MD_MEM_ACCESS_REMOTE_ATOMIC;
    if (p->options[WG_UCX_NONBLOCKING_MAP])
        flags |= UCT_MD_MEM_FLAG_NONBLOCK;
    ucs_status_t status = wg_ucx.uct_iface_mem_alloc(e->uct.iface, wg_ucx_memory_bytes(p), flags, "wiregauge", &e->uct.memory);
    if (status == UCS_OK)
        wg_ucx_place_areas(e, e->uct.memory.address);
    return status;
}

static bool connects_to_endpoint(const struct wg_uct *u)
{
    return u->attr.cap.flags & UCT_IFACE_FLAG_CONNECT_TO_EP;
}

static ucs_status_t create_endpoint(struct wg_uct *u, const uct_ep_params_t *params)
{
    uct_ep_h ep;
    ucs_status_t status = wg_ucx.uct_ep_create(params, &ep);
    if (status == UCS_OK)
        u->ep = ep;
    return status;
}

static ucs_status_t write_address(struct wg_ucx_endpoint *e)
{
    struct wg_uct *u = &e->uct;
    uct_md_attr_t domain;
    ucs_status_t status = wg_ucx.uct_md_query(u->md, &domain);
    if (status != UCS_OK)
        return status;
    const size_t rkey_length = e->core.params.op == WG_AM ? 0 : domain.rkey_packed_size;
    void *device = wg_ucx_add_part(&e->own, WG_UCX_DEVICE, u->attr.device_addr_len);
    void *iface = wg_ucx_add_part(&e->own, WG_UCX_IFACE, u->attr.iface_addr_len);
    void *ep = wg_ucx_add_part(&e->own, WG_UCX_EP, u->attr.ep_addr_len);
    void *rkey = wg_ucx_add_part(&e->own, WG_UCX_RKEY, rkey_length);
    if (!device || !iface || !ep || !rkey)
        return UCS_ERR_MESSAGE_TRUNCATED;
    if ((status = wg_ucx.uct_iface_get_device_address(u->iface, device)) != UCS_OK ||
        (u->attr.iface_addr_len && (status = wg_ucx.uct_iface_get_address(u->iface, iface)) != UCS_OK) ||
        (rkey_length && (status = wg_ucx.uct_md_mkey_pack(u->md, u->memory.memh, rkey)) != UCS_OK) ||
        !connects_to_endpoint(u))
        return status;
    status = create_endpoint(u, &(uct_ep_params_t){.field_mask = UCT_EP_PARAM_FIELD_IFACE, .iface = u->iface});
    return status == UCS_OK ? wg_ucx.uct_ep_get_address(u->ep, ep) : status;
}

int wg_uct_open(struct wg_ucx_endpoint *e)
{
    const struct wg_params *p = &e->core.params;
    struct wg_error *error = &e->core.error;
    if (p->sleep)
        return wg_fail(error, WG_UNAVAILABLE, "UCT tests poll: they need a CPU for each end, and -E sleep is for UCP tests");
    if (p->options[WG_UCX_ASYNC_MODE] == WG_ASYNC_SIGNAL && p->threads > 1)
        return wg_fail(error, WG_UNSUPPORTED, "-A signal works with one thread");
    uct_tl_resource_desc_t resource;
    enum wg_layout layout;
    int status;
    if ((status = wg_uct_check_abi(error)) != WG_OK || (status = wg_uct_find(e, &resource)) != WG_OK)
        return status;
    snprintf(e->core.detail, sizeof e->core.detail, "%s/%s", resource.tl_name, resource.dev_name);
    e->core.polls_queue = p->ping_pong && (strcmp(resource.tl_name, "posix") == 0 || strcmp(resource.tl_name, "sysv") == 0);
    e->core.revised = e->core.polls_queue;
    if ((status = wg_ucx_check(error, "opening the interface", start_worker_safely(e, &resource))) != WG_OK)
        return status;
    if (!wg_uct_has_operation(&e->uct.attr, p))
        return wg_uct_refuse_operation(e);
    if ((status = wg_uct_choose_layout(e, &layout)) != WG_OK ||
        (status = wg_ucx_check(error, "allocating memory", allocate(e))) != WG_OK ||
        (status = wg_uct_prepare(e, layout)) != WG_OK)
        return status;
    return wg_ucx_check(error, "making its address", write_address(e));
}

int wg_uct_connect(struct wg_ucx_endpoint *e)
{
    struct wg_uct *u = &e->uct;
    struct wg_error *error = &e->core.error;
    const uct_ep_params_t params = {
        .field_mask = UCT_EP_PARAM_FIELD_IFACE | UCT_EP_PARAM_FIELD_DEV_ADDR | UCT_EP_PARAM_FIELD_IFACE_ADDR,
        .iface = u->iface,
        .dev_addr = wg_ucx_part(&e->peer, WG_UCX_DEVICE),
        .iface_addr = wg_ucx_part(&e->peer, WG_UCX_IFACE),
    };
    if (e->peer.minor != wg_ucx.minor)
        return wg_fail(error, WG_FAILED, "UCT tests need one version at both ends: this is UCX %s and the peer has 1.%u",
                       wg_ucx.version, e->peer.minor);
    if (!wg_ucx.uct_iface_is_reachable(u->iface, params.dev_addr, params.iface_addr))
        return wg_fail(error, WG_UNAVAILABLE, "%s does not reach the peer; choose another -x or -d", e->core.detail);
    ucs_status_t status = connects_to_endpoint(u)
                              ? wg_ucx.uct_ep_connect_to_ep(u->ep, params.dev_addr, wg_ucx_part(&e->peer, WG_UCX_EP))
                              : create_endpoint(u, &params);
    if (status == UCS_OK && e->own.lengths[WG_UCX_RKEY]) {
        status = wg_ucx.uct_rkey_unpack(u->component, wg_ucx_part(&e->peer, WG_UCX_RKEY), &u->rkey);
        u->rkey_unpacked = status == UCS_OK;
    }
    return wg_ucx_check(error, "connecting", status);
}

void wg_uct_close(struct wg_ucx_endpoint *e)
{
    struct wg_uct *u = &e->uct;
    if (u->rkey_unpacked)
        wg_ucx.uct_rkey_release(u->component, &u->rkey);
    if (u->ep)
        wg_ucx.uct_ep_destroy(u->ep);
    if (e->core.send)
        wg_ucx.uct_iface_mem_free(&u->memory);
    if (u->iface)
        wg_ucx.uct_iface_close(u->iface);
    if (u->md)
        wg_ucx.uct_md_close(u->md);
    if (u->worker)
        wg_ucx.uct_worker_destroy(u->worker);
    if (u->async)
        wg_ucx.ucs_async_context_destroy(u->async);
}
