/* Finding an adapter, a port, a GID and a partition. */
#include "verbs_port.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ADAPTERS "/sys/class/infiniband"
#define MAX_GIDS 256 /* an address holds the index in one byte */
/* DSCP 26 with congestion notification: the usual lossless class of a RoCE fabric, and UCX's default. */
#define ROCE_TRAFFIC_CLASS 106

const struct wg_option wg_verbs_options[] = {
    [WG_VERBS_PORT] = {"ib-port", .help = "the adapter's `PORT` (default the first that is active)", .most = 255, .local = true},
    [WG_VERBS_GID_INDEX] = {"gid-index", .help = "the `INDEX` of the port's GID (default on RoCE: version 2 and IPv4, if it has one)", .most = 255, .local = true},
    [WG_VERBS_PKEY] = {"pkey", .help = "the partition's `KEY`, such as 0x8012 (default the first with full membership)", .most = 0xffff},
    [WG_VERBS_PKEY_INDEX] = {"pkey-index", .help = "or the `INDEX` of that key in the port's table", .most = 0xffff, .local = true},
    [WG_VERBS_SERVICE_LEVEL] = {"sl", .help = "the service `LEVEL` (default 0)", .most = 15},
    [WG_VERBS_TRAFFIC_CLASS] = {"tclass", .help = "the traffic `CLASS` (default 106 on RoCE v2, else 0)", .most = 255},
    [WG_VERBS_STRICT] = {"ordering", .help = "the `ORDER` of the adapter's writes to memory (default relaxed, but put_lat and add_lat are always strict)",
                         .choices = {"relaxed", "strict"}},
    [WG_VERBS_INLINE] = {"inline", .help = "send messages of up to so many `BYTES` inline (default 220)", .most = 1 << 16},
    [WG_VERBS_SIGNAL_EVERY] = {"signal-every", .help = "ask for a completion once in `COUNT` sends (default a quarter of -O, up to 16)", .most = 1 << 16},
    {0},
};

static int load(struct wg_ibv *ibv, const char *prefix, struct wg_error *error)
{
    void *library;
    int status = wg_dlopen(prefix, "libibverbs.so.1", "libibverbs1 and ibverbs-providers", &library, error);
    if (status != WG_OK)
        return status;
#define RESOLVE(result, name, parameters)            \
    if (!(ibv->name = dlsym(library, "ibv_" #name))) \
        return wg_fail(error, WG_FAILED, "%s", dlerror());
    WG_IBV_FUNCTIONS(RESOLVE)
#undef RESOLVE
    ibv->reg_mr_iova2 = dlsym(library, "ibv_reg_mr_iova2");
    return WG_OK;
}

static int is_adapter(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/*
 * Gives the number of adapters that the kernel has, and the name of the one with
 * an index. The order is that of `wiregauge topo`; libibverbs' own is not stable.
 */
static int kernel_adapters(long index, char name[WG_NAME_MAX])
{
    struct dirent **entries;
    int count = scandir(ADAPTERS, &entries, is_adapter, versionsort);
    if (count < 0)
        return 0;
    for (int i = 0; i < count; i++) {
        if (i == index)
            snprintf(name, WG_NAME_MAX, "%.*s", WG_NAME_MAX - 1, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return count;
}

static int by_name(const void *a, const void *b)
{
    return strverscmp((*(struct wg_ibv_device *const *)a)->name, (*(struct wg_ibv_device *const *)b)->name);
}

/* On success there is at least one device, and the caller frees the list. */
static int find_devices(struct wg_ibv *ibv, const char *prefix, struct wg_ibv_device ***devices, struct wg_error *error)
{
    int count = 0, status = load(ibv, prefix, error);
    if (status != WG_OK)
        return status;
    if ((*devices = ibv->get_device_list(&count)) && count > 0) {
        qsort(*devices, count, sizeof **devices, by_name);
        return WG_OK;
    }
    if (*devices)
        ibv->free_device_list(*devices);
    if (kernel_adapters(-1, NULL) == 0)
        return wg_fail(error, WG_UNAVAILABLE, "this machine has no RDMA adapter");
    return wg_fail(error, WG_UNAVAILABLE,
                   "libibverbs can use none of the adapters in " ADAPTERS
                   "; install ibverbs-providers, load ib_uverbs, and check that /dev/infiniband is there");
}

static int open_device(struct wg_verbs_port *p, struct wg_ibv_device *device, struct wg_error *error)
{
    snprintf(p->name, sizeof p->name, "%s", device->name);
    if (device->transport_type != WG_IBV_TRANSPORT_IB)
        return wg_fail(error, WG_UNAVAILABLE, "%s is neither InfiniBand nor RoCE; for EFA, use --driver ofi -x efa", p->name);
    if (!(p->context = p->ibv.open_device(device)))
        return wg_fail(error, WG_UNAVAILABLE, "cannot open %s: %m; check the permissions in /dev/infiniband", p->name);
    if ((errno = p->ibv.query_device(p->context, &p->limits)))
        return wg_fail(error, WG_FAILED, "querying %s: %m", p->name);
    return WG_OK;
}

static bool select_if_active(struct wg_verbs_port *p, int number)
{
    p->number = (uint8_t)number;
    memset(&p->attr, 0, sizeof p->attr);
    return p->ibv.query_port(p->context, p->number, &p->attr) == 0 && p->attr.state == WG_IBV_PORT_ACTIVE;
}

static int choose_port(struct wg_verbs_port *p, long wanted, struct wg_error *error)
{
    if (wanted > p->limits.phys_port_cnt)
        return wg_fail(error, WG_UNAVAILABLE, "%s has no port %ld; its last is %d", p->name, wanted, p->limits.phys_port_cnt);
    for (int number = 1; number <= p->limits.phys_port_cnt; number++)
        if ((wanted <= 0 || wanted == number) && select_if_active(p, number))
            return WG_OK;
    const char *hint = "check its link, and on InfiniBand that a subnet manager runs";
    if (wanted > 0)
        return wg_fail(error, WG_UNAVAILABLE, "port %ld of %s is not active; %s", wanted, p->name, hint);
    return wg_fail(error, WG_UNAVAILABLE, "%s has no active port; %s", p->name, hint);
}

/* Gives -1 for anything but a number. */
static long whole_number(const char *text)
{
    return *text && text[strspn(text, "0123456789")] == '\0' ? strtol(text, NULL, 10) : -1;
}

static int no_such_device(const char *name, struct wg_ibv_device **devices, struct wg_error *error)
{
    wg_fail(error, WG_UNAVAILABLE, "no RDMA adapter %s; this machine has", name);
    for (; *devices; devices++) {
        size_t used = strlen(error->text);
        snprintf(error->text + used, sizeof error->text - used, " %s", (*devices)->name);
    }
    return WG_UNAVAILABLE;
}

static int choose_device(struct wg_verbs_port *p, struct wg_ibv_device **devices, const struct wg_verbs_choice *choice,
                         struct wg_error *error)
{
    char name[WG_NAME_MAX];
    snprintf(name, sizeof name, "%s", choice->device);
    long port = choice->port;
    char *colon = strrchr(name, ':');
    if (colon) {
        if ((port = whole_number(colon + 1)) < 1)
            return wg_fail(error, WG_UNSUPPORTED, "device %s: write NAME or NAME:PORT, with ports counted from 1", name);
        if (choice->port > 0 && choice->port != port)
            return wg_fail(error, WG_UNSUPPORTED, "device %s and --ib-port %d name different ports", name, choice->port);
        *colon = '\0';
    }
    if (whole_number(name) >= 0)
        kernel_adapters(whole_number(name), name);

    int status = no_such_device(name, devices, error);
    for (; *devices && status != WG_OK; devices++) {
        if (*name && strcmp(name, (*devices)->name) != 0)
            continue;
        wg_verbs_close(p);
        if ((status = open_device(p, *devices, error)) == WG_OK)
            status = choose_port(p, port, error);
    }
    return status;
}

bool wg_verbs_is_ipv4(const struct wg_ibv_gid *gid)
{
    static const uint8_t mapped[12] = {[10] = 0xff, [11] = 0xff};
    return memcmp(gid->raw, mapped, sizeof mapped) == 0;
}

/* Reads an entry of the port's table, and says whether it holds a GID. */
static bool read_gid(const struct wg_verbs_port *p, int index, struct wg_ibv_gid *gid)
{
    static const uint8_t none[8];
    return index < p->attr.gid_tbl_len && index < MAX_GIDS && p->ibv.query_gid(p->context, p->number, index, gid) == 0 &&
           memcmp(gid->raw + 8, none, sizeof none) != 0;
}

static bool is_roce_v2(const struct wg_verbs_port *p, int index)
{
    char path[2 * WG_NAME_MAX], type[16] = "";
    snprintf(path, sizeof path, ADAPTERS "/%s/ports/%d/gid_attrs/types/%d", p->name, p->number, index);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool v2 = fgets(type, sizeof type, file) && strncmp(type, "RoCE v2", 7) == 0;
    fclose(file);
    return v2;
}

static bool is_address(const struct wg_ibv_gid *gid, const char *host)
{
    char text[INET6_ADDRSTRLEN];
    bool ipv4 = wg_verbs_is_ipv4(gid);
    return inet_ntop(ipv4 ? AF_INET : AF_INET6, gid->raw + (ipv4 ? 12 : 0), text, sizeof text) && strcmp(text, host) == 0;
}

/* Both ends must choose the same kind, so the kind outranks the address. */
static int gid_rank(const struct wg_verbs_port *p, int index, const struct wg_ibv_gid *gid, const char *local_host)
{
    bool link_local = gid->raw[0] == 0xfe && gid->raw[1] == 0x80;
    return is_roce_v2(p, index) << 3 | wg_verbs_is_ipv4(gid) << 2 | is_address(gid, local_host) << 1 | !link_local;
}

static int choose_gid(struct wg_verbs_port *p, int wanted, const char *local_host, struct wg_error *error)
{
    bool ethernet = p->attr.link_layer == WG_IBV_LINK_LAYER_ETHERNET;
    p->global = ethernet || wanted >= 0 || p->attr.flags & WG_IBV_QPF_GRH_REQUIRED;
    p->gid_index = wanted < 0 ? 0 : wanted;
    for (int index = 0, best = -1; ethernet && wanted < 0 && index < MAX_GIDS; index++) {
        int rank = read_gid(p, index, &p->gid) ? gid_rank(p, index, &p->gid, local_host) : -1;
        if (rank > best) {
            best = rank;
            p->gid_index = index;
        }
    }
    if (read_gid(p, p->gid_index, &p->gid))
        return WG_OK;
    return wg_fail(error, WG_UNAVAILABLE, "port %d of %s has no GID at index %d; 'ibv_devinfo -v -d %s' lists its GIDs",
                   p->number, p->name, p->gid_index, p->name);
}

/* Gives 0 for an empty entry of the port's table. */
static uint16_t read_pkey(const struct wg_verbs_port *p, int index)
{
    uint16_t key;
    return p->ibv.query_pkey(p->context, p->number, index, &key) == 0 && ntohs(key) & WG_PKEY_PARTITION ? ntohs(key) : 0;
}

/* Where the fabric is partitioned, the first key is often a limited one, for talking to the subnet manager. */
static int choose_pkey(struct wg_verbs_port *p, int key, int index, struct wg_error *error)
{
    for (int i = 0; i < p->attr.pkey_tbl_len && !(p->pkey & WG_PKEY_FULL); i++) {
        const uint16_t found = index == WG_UNSET || index == i ? read_pkey(p, i) : 0;
        const bool fits = found && (key == WG_UNSET || !((found ^ key) & WG_PKEY_PARTITION));
        if (fits && (!p->pkey || found & WG_PKEY_FULL))
            p->pkey = found, p->pkey_index = (uint16_t)i;
    }
    if (p->pkey || (key == WG_UNSET && index == WG_UNSET))
        return WG_OK;
    char wanted[64] = "";
    const int used = key == WG_UNSET ? 0 : snprintf(wanted, sizeof wanted, " %#06x", key);
    if (index != WG_UNSET)
        snprintf(wanted + used, sizeof wanted - (size_t)used, " at index %d", index);
    return wg_fail(error, WG_UNAVAILABLE, "port %d of %s has no partition key%s; its keys are in " ADAPTERS "/%s/ports/%d/pkeys",
                   p->number, p->name, wanted, p->name, p->number);
}

static int choose_path(struct wg_verbs_port *p, const struct wg_verbs_choice *choice, struct wg_error *error)
{
    const int *options = choice->options;
    int status = choose_gid(p, options[WG_VERBS_GID_INDEX], choice->local_host, error);
    if (status != WG_OK)
        return status;
    p->relaxed = !options[WG_VERBS_STRICT] && p->ibv.reg_mr_iova2;
    if (options[WG_VERBS_SERVICE_LEVEL] != WG_UNSET)
        p->service_level = (uint8_t)options[WG_VERBS_SERVICE_LEVEL];
    if (options[WG_VERBS_TRAFFIC_CLASS] != WG_UNSET)
        p->traffic_class = (uint8_t)options[WG_VERBS_TRAFFIC_CLASS];
    else if (p->attr.link_layer == WG_IBV_LINK_LAYER_ETHERNET && is_roce_v2(p, p->gid_index))
        p->traffic_class = ROCE_TRAFFIC_CLASS;
    return choose_pkey(p, options[WG_VERBS_PKEY], options[WG_VERBS_PKEY_INDEX], error);
}

int wg_verbs_open(struct wg_verbs_port *p, const struct wg_verbs_choice *choice, struct wg_error *error)
{
    struct wg_ibv_device **devices;
    int status = find_devices(&p->ibv, choice->prefix, &devices, error);
    if (status != WG_OK)
        return status;
    status = choose_device(p, devices, choice, error);
    p->ibv.free_device_list(devices);
    if (status != WG_OK)
        return status;
    if (!(p->pd = p->ibv.alloc_pd(p->context)))
        return wg_fail(error, WG_FAILED, "allocating a protection domain on %s: %m", p->name);
    return choose_path(p, choice, error);
}

void wg_verbs_close(struct wg_verbs_port *p)
{
    if (p->pd)
        p->ibv.dealloc_pd(p->pd);
    if (p->context)
        p->ibv.close_device(p->context);
    p->pd = NULL;
    p->context = NULL;
}

static void describe_port(struct wg_verbs_port *p, int number, struct wg_device *line)
{
    struct wg_error ignored;
    *line = (struct wg_device){.transport = "verbs"};
    snprintf(line->device, sizeof line->device, "%s:%d", p->name, number);
    if (p->limits.atomic_cap == WG_IBV_ATOMIC_NONE)
        line->ops = WG_BIT(WG_PUT) | WG_BIT(WG_GET) | WG_BIT(WG_AM);
    if (!select_if_active(p, number) || choose_gid(p, WG_UNSET, "", &ignored) != WG_OK)
        snprintf(line->note, sizeof line->note, "not active");
    else if (p->attr.link_layer == WG_IBV_LINK_LAYER_ETHERNET)
        snprintf(line->note, sizeof line->note, "RoCE, GID index %d, MTU %d", p->gid_index, 128 << p->attr.active_mtu);
    else
        snprintf(line->note, sizeof line->note, "InfiniBand, LID %d, MTU %d", p->attr.lid, 128 << p->attr.active_mtu);
}

int wg_verbs_list(const char *prefix, struct wg_device *lines, int max, struct wg_error *error)
{
    struct wg_verbs_port p = {0};
    struct wg_ibv_device **devices;
    int count = 0, status = find_devices(&p.ibv, prefix, &devices, error);
    if (status != WG_OK)
        return status;
    for (struct wg_ibv_device **device = devices; *device; device++) {
        status = open_device(&p, *device, error);
        for (int number = 1; status == WG_OK && number <= p.limits.phys_port_cnt && count < max; number++)
            describe_port(&p, number, &lines[count++]);
        wg_verbs_close(&p);
    }
    p.ibv.free_device_list(devices);
    return count ? count : status;
}
