/* Loads one build of libfabric, and searches its providers. */
#include "ofi.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define OLDEST_MINOR 9
/* From this version of the interface efa uses its device's RDMA. Later libraries go on serving it. */
#define NEWEST_API WG_OFI_VERSION(1, 18)
#define LIBRARY "libfabric.so.1"

struct wg_ofi_library wg_ofi;

/* Libraries of Intel's adapters, which distributions link in, replace the Go runtime's signal handlers as they load. */
static int open_keeping_signals(const char *prefix, void **handle, struct wg_error *error)
{
    static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGINT, SIGTERM};
    struct sigaction before[sizeof signals / sizeof *signals];
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaction(signals[i], NULL, &before[i]);
    const int status = wg_dlopen(prefix, LIBRARY, "libfabric (libfabric1 on Debian and Ubuntu)", handle, error);
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaction(signals[i], &before[i], NULL);
    return status;
}

static int load_once(const char *prefix, struct wg_error *error)
{
    static char loaded_prefix[WG_PATH_MAX];
    static void *handle;
    if (handle && strcmp(prefix, loaded_prefix) != 0)
        return wg_fail(error, WG_FAILED, "this process has already loaded another libfabric; use one --prefix a run");
    if (wg_ofi.api)
        return WG_OK;
    snprintf(loaded_prefix, sizeof loaded_prefix, "%s", prefix);
    wg_ofi_cxi_enable_data();
    const int status = open_keeping_signals(prefix, &handle, error);
    if (status != WG_OK)
        return status;
    if (dlopen(LIBRARY, RTLD_LAZY | RTLD_NOLOAD) != handle)
        return wg_fail(error, WG_FAILED, "the loader took " LIBRARY " from outside %s; check LD_PRELOAD", prefix);
#define RESOLVE(result, name, parameters)         \
    if (!(wg_ofi.name = dlsym(handle, #name)))    \
        return wg_fail(error, WG_FAILED, "%s", dlerror());
    WG_OFI_CALLS(RESOLVE)
#undef RESOLVE
    const uint32_t version = wg_ofi.fi_version();
    snprintf(wg_ofi.version, sizeof wg_ofi.version, "%u.%u", version >> 16, version & 0xffff);
    if (version < WG_OFI_VERSION(1, OLDEST_MINOR))
        return wg_fail(error, WG_FAILED, "the ofi driver needs libfabric 1.%d or later, and this is %s", OLDEST_MINOR, wg_ofi.version);
    wg_ofi.api = version < NEWEST_API ? version : NEWEST_API;
    return WG_OK;
}

static int load(const char *prefix, struct wg_error *error)
{
    static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&loading);
    const int status = load_once(prefix, error);
    pthread_mutex_unlock(&loading);
    return status;
}

/* What a test asks of a provider. */
struct need {
    const char *provider; /* "" is any */
    bool connected, cq_data;
    uint64_t caps;
};

/* Gives the providers and domains that can meet a need, best first, or NULL. The caller frees them. */
static struct fi_info *offers_for(struct need need)
{
    struct fi_info *hints = wg_ofi.fi_dupinfo(NULL), *offers = NULL;
    if (!hints)
        return NULL;
    hints->fabric_attr->prov_name = *need.provider ? strdup(need.provider) : NULL;
    hints->ep_attr->type = need.connected ? FI_EP_MSG : FI_EP_RDM;
    hints->caps = need.caps;
    /* A message is known by its place in the stream. */
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    /* These are all the modes that the driver can follow. The provider keeps those that it needs. */
    hints->mode = FI_CONTEXT | FI_CONTEXT2 | (need.connected ? FI_RX_CQ_DATA : 0);
    struct fi_domain_attr *domain = hints->domain_attr;
    domain->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | (need.connected ? 0 : FI_MR_ENDPOINT);
    domain->threading = FI_THREAD_DOMAIN;
    domain->data_progress = FI_PROGRESS_MANUAL; /* a provider's own thread would share our CPU */
    domain->resource_mgmt = FI_RM_ENABLED;
    domain->cq_data_size = need.cq_data ? sizeof(uint32_t) : 0;
    if (wg_ofi.fi_getinfo(wg_ofi.api, NULL, NULL, 0, hints, &offers) != 0)
        offers = NULL;
    wg_ofi.fi_freeinfo(hints);
    return offers;
}

static struct need need_of(const struct wg_params *p)
{
    struct need need = {p->transport, wg_ofi_connected(p), wg_ofi_writes_data(p), FI_MSG};
    if (!*p->transport && !*p->device)
        need.provider = strcmp(p->local_host, p->peer_host) == 0 && !need.connected ? "shm" : "tcp";
    if (p->op == WG_TAG || wg_ofi_tags_notes(p))
        need.caps |= FI_TAGGED;
    if (p->op == WG_PUT || p->op == WG_GET || (need.connected && !p->ping_pong))
        need.caps |= FI_RMA;
    if (WG_BIT(p->op) & WG_ATOMICS)
        need.caps |= FI_ATOMIC;
    return need;
}

/* A domain is named after its device, perhaps with an ending, as in rdmap0s6-rdm. */
static bool is_on(const struct fi_info *offer, const char *device)
{
    const size_t n = strlen(device);
    const char *name = offer->domain_attr->name ? offer->domain_attr->name : "";
    return n == 0 || (strncmp(name, device, n) == 0 && (name[n] == '\0' || strcmp(name + n, "-rdm") == 0));
}

/* An interface has an offer for each of its addresses. The best is the one by which the peers met, and then IPv4. */
static int rank_of(const struct fi_info *offer, const char *local_host)
{
    const struct sockaddr *address = offer->src_addr;
    char text[INET6_ADDRSTRLEN] = "";
    if (!address || offer->addr_format < FI_SOCKADDR || offer->addr_format > FI_SOCKADDR_IN6)
        return 1;
    const bool ipv4 = address->sa_family == AF_INET;
    inet_ntop(address->sa_family,
              ipv4 ? (const void *)&((const struct sockaddr_in *)address)->sin_addr : &((const struct sockaddr_in6 *)address)->sin6_addr,
              text, sizeof text);
    return strcmp(text, local_host) == 0 ? 2 : ipv4;
}

static const struct fi_info *best_of(const struct fi_info *offers, const struct wg_params *p)
{
    const struct fi_info *best = NULL;
    for (; offers; offers = offers->next)
        if (is_on(offers, p->device) && (!best || rank_of(offers, p->local_host) > rank_of(best, p->local_host)))
            best = offers;
    return best;
}

/* Fills in each provider and domain once. A layered provider, as in tcp;ofi_rxm, goes by the name of its lower one. */
static int describe(const struct fi_info *offers, struct wg_device *devices, int max)
{
    int count = 0;
    for (; offers && count < max; offers = offers->next) {
        struct wg_device *d = &devices[count];
        const char *provider = offers->fabric_attr->prov_name;
        *d = (struct wg_device){0};
        snprintf(d->transport, sizeof d->transport, "%.*s", (int)strcspn(provider, ";"), provider);
        snprintf(d->device, sizeof d->device, "%s", offers->domain_attr->name ? offers->domain_attr->name : "");
        snprintf(d->note, sizeof d->note, "libfabric %s", wg_ofi.version);
        int same = 0;
        while (strcmp(devices[same].transport, d->transport) != 0 || strcmp(devices[same].device, d->device) != 0)
            same++;
        count += same == count;
    }
    return count;
}

static int list(struct need need, struct wg_device *devices, int max)
{
    struct fi_info *offers = offers_for(need);
    const int count = describe(offers, devices, max);
    wg_ofi.fi_freeinfo(offers);
    return count;
}

static const struct need anything = {.provider = "", .caps = FI_MSG};

int wg_ofi_list(const char *prefix, struct wg_device *devices, int max, struct wg_error *error)
{
    const int status = load(prefix, error);
    return status == WG_OK ? list(anything, devices, max) : status;
}

/* Tells a provider that this machine lacks from one that cannot do the test, and names those that would do. */
static int refuse(struct wg_ofi_endpoint *e, struct need need)
{
    const struct wg_params *p = &e->core.params;
    const char *provider = *need.provider ? need.provider : "provider", *on = *p->device ? " on " : "";
    struct fi_info *offers = offers_for((struct need){.provider = need.provider, .caps = FI_MSG});
    const bool here = best_of(offers, p);
    wg_ofi.fi_freeinfo(offers);

    struct wg_device others[24];
    char names[WG_TEXT_MAX / 2] = "";
    need.provider = "";
    for (int i = 0, count = list(need, others, sizeof others / sizeof *others); i < count; i++) {
        const size_t used = strlen(names);
        if (need.cq_data && strcmp(others[i].transport, "cxi") == 0 && wg_ofi_cxi_lacks_data())
            continue;
        snprintf(names + used, sizeof names - used, "%s-x %.32s -d %.32s", used ? ", " : "", others[i].transport, others[i].device);
    }
    if (!here)
        return wg_fail(&e->core.error, WG_UNAVAILABLE, "libfabric %s has no %s%s%s here; for this test it has %s", wg_ofi.version,
                       provider, on, p->device, *names ? names : "nothing");
    return wg_fail(&e->core.error, WG_UNSUPPORTED, "%s%s%s of libfabric %s cannot do this test%s%s; these can: %s", provider, on,
                   p->device, wg_ofi.version, need.connected ? " with --endpoint msg" : "", need.cq_data ? " with --cq-data" : "",
                   *names ? names : "none here");
}

int wg_ofi_find(struct wg_ofi_endpoint *e)
{
    const struct wg_params *p = &e->core.params;
    const int status = load(p->prefix, &e->core.error);
    if (status != WG_OK)
        return status;
    struct fi_info *offers = offers_for(need_of(p));
    const struct fi_info *best = best_of(offers, p);
    e->info = best ? wg_ofi.fi_dupinfo(best) : NULL;
    wg_ofi.fi_freeinfo(offers);
    return e->info ? WG_OK : refuse(e, need_of(p));
}
