/*
 * A generic datatype, which UCP packs and unpacks through callbacks. An MPI
 * library sends its datatypes with gaps so, and UCP has other protocols for them.
 *
 * The buffer that UCP is given is a ucp_dt_iov_t that describes the message. It
 * serves as the callbacks' state, so that they allocate nothing.
 */
#include "ucx.h"

#include <string.h>

static void *start_unpack(void *context, void *message, size_t count)
{
    (void)context, (void)count;
    return message;
}

static void *start_pack(void *context, const void *message, size_t count)
{
    return start_unpack(context, (void *)(uintptr_t)message, count);
}

static size_t packed_size(void *state)
{
    return ((const ucp_dt_iov_t *)state)->length;
}

static size_t pack(void *state, size_t offset, void *to, size_t room)
{
    const ucp_dt_iov_t *message = state;
    const size_t left = message->length - offset, length = left < room ? left : room;
    memcpy(to, (const char *)message->buffer + offset, length);
    return length;
}

static ucs_status_t unpack(void *state, size_t offset, const void *from, size_t length)
{
    const ucp_dt_iov_t *message = state;
    if (offset > message->length || length > message->length - offset)
        return UCS_ERR_MESSAGE_TRUNCATED;
    memcpy((char *)message->buffer + offset, from, length);
    return UCS_OK;
}

static void finish(void *state)
{
    (void)state;
}

int wg_ucp_create_generic(struct wg_ucx_endpoint *e)
{
    static const ucp_generic_dt_ops_t ops = {start_pack, start_unpack, packed_size, pack, unpack, finish};
    if (!e->core.params.options[WG_UCX_GENERIC])
        return WG_OK;
    return wg_ucx_check(&e->core.error, "making a datatype", wg_ucx.ucp_dt_create_generic(&ops, NULL, &e->ucp.generic));
}
