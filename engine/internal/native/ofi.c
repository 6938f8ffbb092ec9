/* The ofi driver's table, and the opening of an endpoint. */
#include "ofi.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define SHARED_MEMORY_PERMITTED 11 /* an option of an endpoint, from libfabric 1.19 */
#define SPARE 4                    /* places in each queue that are kept for notes */

/* The file that holds the data path, which is not libfabric's own for a provider that was built as a plug-in. */
static char provider_file[WG_NAME_MAX] = "libfabric.";

int wg_ofi_check(struct wg_ofi_endpoint *e, const char *doing, ssize_t result)
{
    if (result >= 0)
        return WG_OK;
    return wg_fail(&e->core.error, WG_FAILED, "libfabric %s (%s) failed in %s: %s%s", wg_ofi.version, e->own.provider, doing,
                   wg_ofi.fi_strerror((int)-result), result == -FI_ENOMEM ? "; check 'ulimit -l'" : "");
}

static bool is_provider(const struct wg_ofi_endpoint *e, const char *name)
{
    return strcmp(e->own.provider, name) == 0;
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Refuses a write whose arrival the target could not see. */
static int plan_writes(struct wg_ofi_endpoint *e)
{
    const struct wg_params *p = &e->core.params;
    const bool cxi = is_provider(e, "cxi");
    const char *no_data = cxi ? wg_ofi_cxi_lacks_data() : NULL;
    if (wg_ofi_writes_data(p))
        return no_data ? wg_fail(&e->core.error, WG_UNSUPPORTED, "%s; this is libfabric %s", no_data, wg_ofi.version) : WG_OK;
    if (cxi)
        wg_ofi_cxi_leave_out_data(e->info);
    if (p->op != WG_PUT || !p->ping_pong || p->size <= sizeof(uint64_t) || !(cxi || is_provider(e, "efa")))
        return WG_OK;
    return wg_fail(&e->core.error, WG_UNSUPPORTED, "%s places a write's bytes in any order, so the last one does not show that "
                   "the rest are there; use %s%s", e->own.provider, no_data ? "at most 8 bytes, since " : "--cq-data, or at most 8 bytes",
                   no_data ? no_data : "");
}

/* Sizes the queues, and refuses what the provider cannot do. */
static int plan(struct wg_ofi_endpoint *e)
{
    struct wg_endpoint *ep = &e->core;
    const struct wg_params *p = &ep->params;
    const struct fi_info *info = e->info;
    snprintf(e->own.provider, sizeof e->own.provider, "%s", info->fabric_attr->prov_name);
    if (p->size > info->ep_attr->max_msg_size)
        return wg_fail(&ep->error, WG_UNAVAILABLE, "%s takes messages of at most %zu bytes", e->own.provider, info->ep_attr->max_msg_size);

    /* Only a completion shows that a stream's write has left, so those are never injected. */
    const bool could_inject = p->op == WG_AM || p->op == WG_TAG || (p->op == WG_PUT && (p->ping_pong || wg_ofi_writes_data(p)));
    e->injects = could_inject && p->size <= info->tx_attr->inject_size && p->send_layout != WG_ZCOPY;
    if (p->send_layout != WG_ANY_LAYOUT && p->send_layout != WG_CONTIG && p->send_layout != WG_ZCOPY && !e->injects)
        return wg_fail(&ep->error, WG_UNSUPPORTED, "%s injects (-D short) only messages and notified writes, of up to %zu bytes; "
                       "leave out -D", e->own.provider, info->tx_attr->inject_size);
    e->receives = wg_ofi_writes_data(p) ? (info->mode | info->rx_attr->mode) & FI_RX_CQ_DATA : wg_ofi_target_counts(p);
    e->depth = (unsigned)least(p->outstanding, info->tx_attr->size > SPARE ? info->tx_attr->size - SPARE : 1);
    /* With two, one receive is always posted while the other is being replaced. */
    e->window = p->ping_pong ? 2 : (unsigned)least(p->window, info->rx_attr->size > SPARE ? info->rx_attr->size - SPARE : 1);
    ep->passive = !p->ping_pong && !wg_ofi_target_counts(p);
    ep->polls_kernel = strncmp(e->own.provider, "tcp", 3) == 0;
    ep->fixed_files = ep->polls_kernel && wg_ofi_connected(p);
    /* The first use of each page of shm's queue, of 1,024 commands, is a page fault. */
    ep->priming = is_provider(e, "shm") ? least(1024, (4 << 20) / p->size + 2) : 2;
    snprintf(ep->detail, sizeof ep->detail, "%s on %.64s, %s%s%s", e->own.provider, info->domain_attr->name,
             wg_ofi_connected(p) ? "msg" : "rdm", e->injects ? ", inject" : "", wg_ofi_writes_data(p) ? ", with data" : "");
    return WG_OK;
}

static int allocate_requests(struct wg_ofi_endpoint *e)
{
    while (e->mask + 1 < e->depth || e->mask + 1 < e->window)
        e->mask = 2 * e->mask + 1;
    e->request_bytes = (WG_OFI_NOTES + 1 + 2 * (e->mask + 1)) * sizeof *e->notes;
    if (!(e->notes = wg_alloc(e->request_bytes)))
        return wg_fail(&e->core.error, WG_UNAVAILABLE, "no memory for %u outstanding operations", e->depth);
    e->incoming_note = e->notes + WG_OFI_NOTES;
    e->operations = e->incoming_note + 1;
    e->arrivals = e->operations + e->mask + 1;
    for (int i = 0; i < WG_OFI_NOTES; i++)
        e->notes[i].purpose = WG_OFI_NOTE_OUT;
    e->incoming_note->purpose = WG_OFI_NOTE_IN;
    for (uint64_t i = 0; i <= e->mask; i++)
        e->arrivals[i].purpose = WG_OFI_ARRIVAL;
    return WG_OK;
}

static int open_domain(struct wg_ofi_endpoint *e)
{
    struct fi_cq_attr queue = {.size = e->depth + e->core.params.window + 4 * SPARE, .format = FI_CQ_FORMAT_DATA};
    struct fi_av_attr addresses = {.type = e->info->domain_attr->av_type, .count = 1};
    struct fi_eq_attr events = {.wait_obj = FI_WAIT_UNSPEC};
    int result;
    if ((result = wg_ofi.fi_fabric(e->info->fabric_attr, &e->fabric, NULL)) != 0 ||
        (result = e->fabric->ops->domain(e->fabric, e->info, &e->domain, NULL)) != 0 ||
        (result = e->domain->ops->cq_open(e->domain, &queue, &e->cq, NULL)) != 0)
        return result;
    return wg_ofi_connected(&e->core.params) ? e->fabric->ops->eq_open(e->fabric, &events, &e->events, NULL)
                                             : e->domain->ops->av_open(e->domain, &addresses, &e->av, NULL);
}

static int check_atomic(struct wg_ofi_endpoint *e)
{
    const struct wg_params *p = &e->core.params;
    const uint64_t kind = p->op == WG_ADD ? 0 : p->op == WG_CSWAP ? FI_COMPARE_ATOMIC : FI_FETCH_ATOMIC;
    struct fi_atomic_attr attr;
    if (!(WG_BIT(p->op) & WG_ATOMICS) ||
        e->domain->ops->query_atomic(e->domain, wg_ofi_word_type(p), wg_ofi_atomic_code(p->op), &attr, kind) == 0)
        return WG_OK;
    return wg_fail(&e->core.error, WG_UNSUPPORTED, "%s does not have this atomic operation on %zu bytes", e->own.provider, p->size);
}

int wg_ofi_create(struct wg_ofi_endpoint *e, struct fi_info *info)
{
    int result = e->domain->ops->endpoint(e->domain, info, &e->ep, NULL);
    if (result != 0)
        return result;
    struct fid *ep = &e->ep->fid;
    /* Between two processes of one host, efa would leave its adapter idle. Versions without the option refuse it. */
    if (is_provider(e, "efa"))
        e->ep->ops->setopt(ep, FI_OPT_ENDPOINT, SHARED_MEMORY_PERMITTED, &(bool){false}, sizeof(bool));
    Dl_info file;
    if (dladdr(e->ep->msg->send, &file) && file.dli_fname)
        snprintf(provider_file, sizeof provider_file, "%s", basename(file.dli_fname));
    if ((result = ep->ops->bind(ep, e->av ? &e->av->fid : &e->events->fid, 0)) != 0 ||
        (result = ep->ops->bind(ep, &e->cq->fid, FI_SEND | FI_RECV)) != 0)
        return result;
    return ep->ops->control(ep, FI_ENABLE, NULL);
}

/* remote is what the peer may do to the region. If that is anything, this is the region that the address names. */
static int register_region(struct wg_ofi_endpoint *e, struct wg_ofi_region *region, void *memory, size_t bytes, uint64_t remote)
{
    const int mode = e->info->domain_attr->mr_mode;
    if (!remote && !(mode & FI_MR_LOCAL))
        return 0;
    /* Unless the provider chooses the keys, any that differ within the domain will do. */
    const uint64_t key = region == &e->send ? 1 : region == &e->recv ? 2 : 3;
    const uint64_t access = FI_SEND | FI_RECV | FI_READ | FI_WRITE | remote;
    int result = e->domain->mr->reg(&e->domain->fid, memory, bytes, access, 0, key, 0, &region->mr, NULL);
    if (result != 0)
        return result;
    struct fid *mr = &region->mr->fid;
    if (mode & FI_MR_ENDPOINT &&
        ((result = mr->ops->bind(mr, &e->ep->fid, 0)) != 0 || (result = mr->ops->control(mr, FI_ENABLE, NULL)) != 0))
        return result;
    region->descriptor = region->mr->mem_desc;
    if (remote) {
        e->own.base = mode & FI_MR_VIRT_ADDR ? (uintptr_t)memory : 0;
        e->own.key = region->mr->key;
    }
    return 0;
}

/* The peer gets the key to one area only: the send area for a read, and otherwise the other. */
static int register_regions(struct wg_ofi_endpoint *e)
{
    const struct wg_endpoint *ep = &e->core;
    const struct wg_params *p = &ep->params;
    uint64_t remote = WG_BIT(p->op) & WG_ATOMICS ? FI_REMOTE_READ | FI_REMOTE_WRITE : p->op == WG_PUT ? FI_REMOTE_WRITE : 0;
    if (wg_ofi_connected(p) && !p->ping_pong && p->op != WG_GET)
        remote |= FI_REMOTE_READ; /* its stream ends with a read */
    int result;
    if ((result = register_region(e, &e->send, ep->send, p->send.bytes, p->op == WG_GET ? FI_REMOTE_READ : 0)) != 0 ||
        (result = register_region(e, &e->recv, ep->recv, p->recv.bytes, remote)) != 0)
        return result;
    return register_region(e, &e->requests, e->notes, e->request_bytes, 0);
}

/* A connected endpoint is made only when the peer is known, and until then its responder listens. */
static int start(struct wg_ofi_endpoint *e)
{
    const struct wg_params *p = &e->core.params;
    size_t length = sizeof e->own.name - 1;
    e->own.format = e->info->addr_format;
    if (wg_ofi_connected(p) && p->initiator)
        return 0;
    const int result = wg_ofi_connected(p) ? wg_ofi_listen(e) : wg_ofi_create(e, e->info);
    if (result != 0)
        return result;
    return e->listener ? e->listener->cm->getname(&e->listener->fid, e->own.name, &length)
                       : e->ep->cm->getname(&e->ep->fid, e->own.name, &length);
}

static int ofi_open(struct wg_endpoint *ep)
{
    struct wg_ofi_endpoint *e = wg_ofi_of(ep);
    if (ep->params.send_layout == WG_IOV || ep->params.recv_layout == WG_IOV || ep->params.send_layout == WG_SHORT_IOV)
        return wg_fail(&ep->error, WG_UNSUPPORTED, "the ofi driver sends contiguous messages only");
    int status;
    if ((status = wg_need_packed(ep)) != WG_OK || (status = wg_ofi_find(e)) != WG_OK || (status = plan(e)) != WG_OK ||
        (status = plan_writes(e)) != WG_OK || (status = wg_alloc_areas(ep)) != WG_OK || (status = allocate_requests(e)) != WG_OK ||
        (status = wg_ofi_check(e, "opening the domain", open_domain(e))) != WG_OK || (status = check_atomic(e)) != WG_OK ||
        (status = wg_ofi_check(e, "opening the endpoint", start(e))) != WG_OK)
        return status;
    wg_ofi_choose_loop(e);
    ep->address = &e->own;
    ep->address_len = sizeof e->own;
    return wg_ofi_check(e, "registering memory", register_regions(e));
}

/* Every object of libfabric begins with its fid. Gives whether it is gone. */
static bool close_object(void *object)
{
    struct fid *fid = object;
    return !fid || fid->ops->close(fid) == 0;
}

static void close_regions(struct wg_ofi_endpoint *e)
{
    struct wg_ofi_region *const regions[] = {&e->send, &e->recv, &e->requests};
    for (size_t i = 0; i < sizeof regions / sizeof *regions; i++)
        if (close_object(regions[i]->mr))
            regions[i]->mr = NULL;
}

static void ofi_close(struct wg_endpoint *ep)
{
    struct wg_ofi_endpoint *e = wg_ofi_of(ep);
    /* A region that is bound to the endpoint must go before it. Any other goes after, when no receive uses it. */
    if (e->info && e->info->domain_attr->mr_mode & FI_MR_ENDPOINT)
        close_regions(e);
    close_object(e->ep);
    close_regions(e);
    void *const objects[] = {e->listener, e->av, e->cq, e->events, e->domain, e->fabric};
    for (size_t i = 0; i < sizeof objects / sizeof *objects; i++)
        close_object(objects[i]);
    if (e->info)
        wg_ofi.fi_freeinfo(e->info);
    wg_free(e->notes, e->request_bytes);
    wg_free_areas(ep);
}

static const char *ofi_version(void)
{
    return wg_ofi.version;
}

static const struct wg_option options[] = {
    [WG_OFI_CONNECTED] = {"endpoint", .help = "the `TYPE` of endpoint, unconnected (the default) or connected", .choices = {"rdm", "msg"}},
    [WG_OFI_CQ_DATA] = {"cq-data", .help = "put with fi_writedata, whose target waits for a completion; efa and cxi need it for put_lat above 8 bytes"},
    {0},
};

const struct wg_driver wg_ofi_driver = {
    .abi = WG_DRIVER_ABI,
    .name = "ofi",
    .summary = "libfabric's providers, from the build under test",
    .ops = {[WG_UCT] = WG_BIT(WG_PUT) | WG_BIT(WG_GET) | WG_BIT(WG_AM) | WG_ATOMICS, [WG_UCP] = WG_BIT(WG_TAG)},
    .depth = 64, /* that of libfabric's own tests */
    .options = options,
    .endpoint_size = sizeof(struct wg_ofi_endpoint),
    .open = ofi_open,
    .connect = wg_ofi_connect,
    .close = ofi_close,
    .list = wg_ofi_list,
    .libraries = {"libfabric.", provider_file},
    .version = ofi_version,
};
