/* Joins two endpoints of libfabric, so that nothing is left to set up while the clock runs. */
#include "ofi.h"

#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PATIENCE_SECONDS 15

typedef int (*step)(struct wg_ofi_endpoint *);

static int await(struct wg_ofi_endpoint *e, step attempt)
{
    const uint64_t deadline = wg_nanoseconds() + PATIENCE_SECONDS * 1000000000ull;
    int status;
    while ((status = attempt(e)) == WG_AGAIN) {
        if (poll(&(struct pollfd){e->core.control_fd, POLLRDHUP, 0}, 1, 0) > 0)
            return WG_HANGUP;
        if (wg_nanoseconds() > deadline)
            return wg_fail(&e->core.error, WG_FAILED, "%s did not reach the peer in %d s; choose another -x or -d", e->core.detail,
                           PATIENCE_SECONDS);
        sched_yield();
    }
    return status;
}

static int send_hello(struct wg_ofi_endpoint *e)
{
    return wg_ofi_send_note(e, WG_OFI_HELLO, 0);
}

static int hello_came(struct wg_ofi_endpoint *e)
{
    return e->greeted ? WG_OK : wg_ofi_progress(e);
}

static int hello_went(struct wg_ofi_endpoint *e)
{
    return e->notes[WG_OFI_HELLO].busy ? wg_ofi_progress(e) : WG_OK;
}

/* shm keeps each endpoint's queue in a file of some megabytes, which a killed process would leave behind. */
static void unlink_queue(const struct wg_ofi_endpoint *e)
{
    static const char scheme[] = "fi_shm://";
    if (strncmp(e->own.name, scheme, sizeof scheme - 1) == 0)
        shm_unlink(e->own.name + sizeof scheme - 1);
}

/* Providers connect on first use. The ends speak in turn, since two attempts that cross have to be sorted out. */
static int greet(struct wg_ofi_endpoint *e)
{
    const bool first = e->core.params.initiator;
    if (e->av->ops->insert(e->av, e->peer.name, 1, &e->destination, 0, NULL) != 1)
        return wg_fail(&e->core.error, WG_FAILED, "%s cannot use the peer's address; choose another -x or -d", e->core.detail);
    int status;
    if ((status = wg_ofi_expect_note(e)) != WG_OK || (status = await(e, first ? send_hello : hello_came)) != WG_OK ||
        (status = await(e, first ? hello_came : send_hello)) != WG_OK || (status = await(e, hello_went)) != WG_OK)
        return status;
    unlink_queue(e);
    return WG_OK;
}

int wg_ofi_listen(struct wg_ofi_endpoint *e)
{
    int result;
    if ((result = e->fabric->ops->passive_ep(e->fabric, e->info, &e->listener, NULL)) != 0 ||
        (result = e->listener->fid.ops->bind(&e->listener->fid, &e->events->fid, 0)) != 0)
        return result;
    return e->listener->cm->listen(e->listener);
}

static int accept_request(struct wg_ofi_endpoint *e, struct fi_info *request)
{
    int result = wg_ofi_create(e, request);
    wg_ofi.fi_freeinfo(request);
    return result == 0 ? e->ep->cm->accept(e->ep, NULL, 0) : result;
}

static int follow_events(struct wg_ofi_endpoint *e)
{
    struct fi_eq_cm_entry entry;
    uint32_t event;
    ssize_t result = e->events->ops->read(e->events, &event, &entry, sizeof entry, 0);
    if (result == -FI_EAVAIL) {
        struct fi_eq_err_entry failure = {.err = FI_EAVAIL};
        e->events->ops->readerr(e->events, &failure, 0);
        result = -failure.err;
    } else if (result >= 0 && event == FI_CONNECTED) {
        return WG_OK;
    } else if (result >= 0 && event == FI_CONNREQ && !e->ep) {
        result = accept_request(e, entry.info);
    }
    return result >= 0 || result == -FI_EAGAIN ? WG_AGAIN : wg_ofi_check(e, "connecting", result);
}

/* verbs finds its route as it makes the endpoint, so the peer's address must be in the description already. */
static int request_connection(struct wg_ofi_endpoint *e)
{
    struct fi_info *info = e->info;
    if (!(info->dest_addr = malloc(sizeof e->peer.name))) /* fi_freeinfo frees it */
        return -FI_ENOMEM;
    memcpy(info->dest_addr, e->peer.name, sizeof e->peer.name);
    info->dest_addrlen = info->src_addrlen; /* the two ends have the same kind of address */
    const int result = wg_ofi_create(e, info);
    return result == 0 ? e->ep->cm->connect(e->ep, e->peer.name, NULL, 0) : result;
}

static int make_connection(struct wg_ofi_endpoint *e)
{
    const int result = e->core.params.initiator ? request_connection(e) : 0;
    return result == 0 ? await(e, follow_events) : wg_ofi_check(e, "connecting", result);
}

/* A provider reads an address without knowing its length, so it is given a padded copy. */
int wg_ofi_connect(struct wg_endpoint *ep, const void *address, size_t len)
{
    struct wg_ofi_endpoint *e = wg_ofi_of(ep);
    struct wg_ofi_address *peer = &e->peer;
    if (len != sizeof *peer)
        return wg_fail(&ep->error, WG_FAILED, "the peer's address is not one of the ofi driver");
    memcpy(peer, address, len);
    peer->provider[sizeof peer->provider - 1] = peer->name[sizeof peer->name - 1] = '\0';
    if (strcmp(peer->provider, e->own.provider) != 0)
        return wg_fail(&ep->error, WG_FAILED, "libfabric chose %s here and %s at the peer; name one of them with -x", e->own.provider,
                       peer->provider);
    if (peer->format != e->own.format)
        return wg_fail(&ep->error, WG_FAILED, "the two ends have different kinds of address, such as IPv4 and IPv6; choose with -d");
    const int status = wg_ofi_connected(&ep->params) ? make_connection(e) : greet(e);
    return status == WG_OK ? await(e, wg_ofi_post_receives) : status;
}
