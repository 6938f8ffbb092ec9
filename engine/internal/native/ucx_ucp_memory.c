/* The areas of a UCP test, which UCP itself allocates: on the host or on a GPU. */
#include "ucx.h"

#include <string.h>

static const ucs_memory_type_t types[] = {
    [WG_HOST] = UCS_MEMORY_TYPE_HOST,
    [WG_CUDA] = UCS_MEMORY_TYPE_CUDA,
    [WG_CUDA_MANAGED] = UCS_MEMORY_TYPE_CUDA_MANAGED,
};

static int map(struct wg_ucx_endpoint *e, size_t bytes, enum wg_memory kind, ucp_mem_h *handle, char **memory)
{
    const ucp_mem_map_params_t params = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH | UCP_MEM_MAP_PARAM_FIELD_FLAGS |
                      (kind == WG_HOST ? 0 : UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE),
        .length = bytes,
        .flags = UCP_MEM_MAP_ALLOCATE | (e->core.params.options[WG_UCX_NONBLOCKING_MAP] ? UCP_MEM_MAP_NONBLOCK : 0),
        .memory_type = types[kind],
    };
    ucp_mem_attr_t attr = {.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS};
    ucs_status_t status = wg_ucx.ucp_mem_map(e->ucp.context, &params, handle);
    if (status == UCS_OK)
        status = wg_ucx.ucp_mem_query(*handle, &attr);
    *memory = attr.address;
    return wg_ucx_check(&e->core.error, "allocating memory", status);
}

static int map_zeroed(struct wg_ucx_endpoint *e, const struct wg_area *area, ucp_mem_h *handle, char **memory)
{
    struct wg_error *error = &e->core.error;
    ucp_context_attr_t attr = {.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};
    int status = wg_ucx_check(error, "querying the context", wg_ucx.ucp_context_query(e->ucp.context, &attr));
    if (status != WG_OK)
        return status;
    if (!(attr.memory_types & WG_BIT(types[area->memory])))
        return wg_fail(error, WG_UNAVAILABLE, "needs cuda memory, and UCX %s has no transport for it; "
                       "configure UCX --with-cuda, and keep cuda_copy in UCX_TLS", wg_ucx.version);
    if ((status = map(e, area->bytes, area->memory, handle, memory)) != WG_OK)
        return status;
    if (area->memory != WG_HOST)
        return wg_gpu_zero(*memory, area->bytes, error);
    memset(*memory, 0, area->bytes);
    return WG_OK;
}

static int copy(struct wg_endpoint *ep, void *to, const void *from, size_t bytes)
{
    wg_gpu_enter(&wg_ucx_of(ep)->ucp.gpu);
    return wg_gpu_copy(to, from, bytes, &ep->error);
}

static int allocate_with_gpu(struct wg_ucx_endpoint *e)
{
    struct wg_endpoint *ep = &e->core;
    const struct wg_params *p = &ep->params;
    int status;
    if ((status = map_zeroed(e, &p->send, &e->ucp.send_memory, &ep->send)) != WG_OK ||
        (status = map_zeroed(e, &p->recv, &e->ucp.recv_memory, &ep->recv)) != WG_OK)
        return status;
    e->own.base = p->op == WG_GET ? (uintptr_t)ep->send : (uintptr_t)ep->recv - p->send.bytes;
    ep->copy = copy;
    snprintf(ep->detail, sizeof ep->detail, "UCP with %.100s", e->ucp.gpu.name);
    return WG_OK;
}

int wg_ucp_allocate(struct wg_ucx_endpoint *e)
{
    if (wg_ucp_uses_gpu(&e->core.params))
        return allocate_with_gpu(e);
    char *both;
    const int status = map(e, wg_ucx_memory_bytes(&e->core.params), WG_HOST, &e->ucp.send_memory, &both);
    e->ucp.recv_memory = e->ucp.send_memory;
    if (status == WG_OK)
        wg_ucx_place_areas(e, both);
    return status;
}

void wg_ucp_free(struct wg_ucx_endpoint *e)
{
    const struct wg_ucp *u = &e->ucp;
    if (u->send_memory)
        wg_ucx.ucp_mem_unmap(u->context, u->send_memory);
    if (u->recv_memory && u->recv_memory != u->send_memory)
        wg_ucx.ucp_mem_unmap(u->context, u->recv_memory);
}
