/*
 * A libfabric.so.1 with stand-ins for two providers whose hardware is rare. The
 * data goes through the real shm provider, of the library REAL. What is added
 * is each one's demands, from fi_efa(7), fi_cxi(7) and fi_mr(3). A caller that
 * does not meet them is aborted.
 *
 *   efa  registered local buffers, virtual addresses, keys of its own choice,
 *        and contexts that it writes over
 *   cxi  regions that are bound to an endpoint and then enabled, addresses that
 *        are offsets, and keys that are valid only once enabled. It offers
 *        completion data, but a write carries it only from libfabric 2.5, if
 *        FI_CXI_ENABLE_WRITEDATA=1 was set before the first fi_getinfo, and in a
 *        domain that asked for it. Plain writes are slower in such a domain.
 *
 * Under SPOIL=N, write number N comes from one byte further on. Under MINOR=N,
 * it is libfabric 2.N.
 */
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <rdma/fabric.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifndef REAL
#define REAL "libfabric.so.1"
#endif
#define CALL(name) ((__typeof__(&name))dlsym(dlopen(REAL, RTLD_LAZY | RTLD_DEEPBIND), #name))

static bool efa, writedata_enabled, domain_writes_data;
static struct fi_info *shm;

static struct fi_ops_fabric fabric_ops[2]; /* each pair is the real table, and ours */
static struct fi_ops_domain domain_ops[2];
static struct fi_ops_mr mr_ops[2];
static struct fi_ops_msg msg_ops[2];
static struct fi_ops_tagged tagged_ops[2];
static struct fi_ops_rma rma_ops[2];
static struct fi_ops_atomic atomic_ops[2];

#define TAKE_OVER(pair, table) (pair[0] = pair[1] = *(table), (table) = &pair[1])

struct region {
    struct fid_mr outer, *real;
    const char *start, *end;
    bool bound;
};

static void check(const void *buffer, size_t length, void *descriptor, void *context)
{
    const struct region *r = descriptor;
    assert(!efa || (r && (const char *)buffer >= r->start && (const char *)buffer + length <= r->end && context));
    if (efa)
        memset(context, 0xa5, sizeof(struct fi_context2));
}

static ssize_t send_message(struct fid_ep *ep, const void *b, size_t n, void *d, fi_addr_t to, void *c)
{
    check(b, n, d, c);
    return msg_ops->send(ep, b, n, NULL, to, c);
}

static ssize_t recv_message(struct fid_ep *ep, void *b, size_t n, void *d, fi_addr_t from, void *c)
{
    check(b, n, d, c);
    return msg_ops->recv(ep, b, n, NULL, from, c);
}

static ssize_t send_tagged(struct fid_ep *ep, const void *b, size_t n, void *d, fi_addr_t to, uint64_t tag, void *c)
{
    check(b, n, d, c);
    return tagged_ops->send(ep, b, n, NULL, to, tag, c);
}

static ssize_t recv_tagged(struct fid_ep *ep, void *b, size_t n, void *d, fi_addr_t from, uint64_t tag, uint64_t ignore, void *c)
{
    check(b, n, d, c);
    return tagged_ops->recv(ep, b, n, NULL, from, tag, ignore, c);
}

static ssize_t read_remote(struct fid_ep *ep, void *b, size_t n, void *d, fi_addr_t from, uint64_t at, uint64_t key, void *c)
{
    check(b, n, d, c);
    return rma_ops->read(ep, b, n, NULL, from, at, key, c);
}

static ssize_t write_remote(struct fid_ep *ep, const void *b, size_t n, void *d, fi_addr_t to, uint64_t at, uint64_t key, void *c)
{
    static int writes;
    assert(efa || !domain_writes_data);
    check(b, n, d, c);
    const bool spoil = getenv("SPOIL") && ++writes == atoi(getenv("SPOIL"));
    return rma_ops->write(ep, (const char *)b + spoil, n, NULL, to, at, key, c);
}

static ssize_t write_data(struct fid_ep *ep, const void *b, size_t n, void *d, uint64_t data, fi_addr_t to, uint64_t at, uint64_t key,
                          void *c)
{
    check(b, n, d, c);
    return domain_writes_data ? rma_ops->writedata(ep, b, n, NULL, data, to, at, key, c) : -FI_ENOSYS;
}

static ssize_t inject_data(struct fid_ep *ep, const void *b, size_t n, uint64_t data, fi_addr_t to, uint64_t at, uint64_t key)
{
    return domain_writes_data ? rma_ops->injectdata(ep, b, n, data, to, at, key) : -FI_ENOSYS;
}

static ssize_t post_atomic(struct fid_ep *ep, const void *b, size_t n, void *d, fi_addr_t to, uint64_t at, uint64_t key,
                           enum fi_datatype type, enum fi_op op, void *c)
{
    check(b, 8, d, c);
    return atomic_ops->write(ep, b, n, NULL, to, at, key, type, op, c);
}

static ssize_t fetch_atomic(struct fid_ep *ep, const void *b, size_t n, void *d, void *result, void *rd, fi_addr_t to, uint64_t at,
                            uint64_t key, enum fi_datatype type, enum fi_op op, void *c)
{
    check(b, 8, d, c), check(result, 8, rd, c);
    return atomic_ops->readwrite(ep, b, n, NULL, result, NULL, to, at, key, type, op, c);
}

static ssize_t compare_atomic(struct fid_ep *ep, const void *b, size_t n, void *d, const void *compare, void *cd, void *result,
                              void *rd, fi_addr_t to, uint64_t at, uint64_t key, enum fi_datatype type, enum fi_op op, void *c)
{
    check(b, 8, d, c), check(compare, 8, cd, c), check(result, 8, rd, c);
    return atomic_ops->compwrite(ep, b, n, NULL, compare, NULL, result, NULL, to, at, key, type, op, c);
}

static int close_region(struct fid *fid)
{
    const int result = fi_close(&((struct region *)fid)->real->fid);
    free(fid);
    return result;
}

static int bind_region(struct fid *fid, struct fid *ep, uint64_t flags)
{
    assert(!efa && ep->fclass == FI_CLASS_EP && !flags);
    ((struct region *)fid)->bound = true;
    return 0;
}

static int enable_region(struct fid *fid, int command, void *arg)
{
    struct region *r = (struct region *)fid;
    assert(r->bound && command == FI_ENABLE && !arg);
    r->outer.key = r->real->key;
    return 0;
}

static int register_region(struct fid *domain, const void *b, size_t n, uint64_t access, uint64_t offset, uint64_t key,
                           uint64_t flags, struct fid_mr **mr, void *context)
{
    static struct fi_ops ops = {.size = sizeof ops, .close = close_region, .bind = bind_region, .control = enable_region};
    struct region *r = calloc(1, sizeof *r);
    const int result = mr_ops->reg(domain, b, n, access, offset, key + 1000, flags, &r->real, context);
    assert(result == 0);
    r->start = b, r->end = r->start + n;
    r->outer = (struct fid_mr){.fid.ops = &ops, .mem_desc = r, .key = efa ? r->real->key : FI_KEY_NOTAVAIL};
    *mr = &r->outer;
    return 0;
}

static int open_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **ep, void *context)
{
    const int result = domain_ops->endpoint(domain, shm, ep, context);
    assert(result == 0 && info);
    TAKE_OVER(msg_ops, (*ep)->msg);
    msg_ops[1].send = send_message, msg_ops[1].recv = recv_message;
    TAKE_OVER(tagged_ops, (*ep)->tagged);
    tagged_ops[1].send = send_tagged, tagged_ops[1].recv = recv_tagged;
    TAKE_OVER(rma_ops, (*ep)->rma);
    rma_ops[1].read = read_remote, rma_ops[1].write = write_remote, rma_ops[1].writedata = write_data;
    rma_ops[1].injectdata = inject_data;
    TAKE_OVER(atomic_ops, (*ep)->atomic);
    atomic_ops[1].write = post_atomic, atomic_ops[1].readwrite = fetch_atomic, atomic_ops[1].compwrite = compare_atomic;
    return 0;
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **domain, void *context)
{
    const int result = fabric_ops->domain(fabric, shm, domain, context);
    assert(result == 0 && info);
    domain_writes_data = efa || (writedata_enabled && info->domain_attr->cq_data_size);
    TAKE_OVER(domain_ops, (*domain)->ops)->endpoint = open_endpoint;
    TAKE_OVER(mr_ops, (*domain)->mr)->reg = register_region;
    return 0;
}

int fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
    const int result = CALL(fi_fabric)(shm->fabric_attr, fabric, context);
    assert(result == 0 && attr);
    TAKE_OVER(fabric_ops, (*fabric)->ops)->domain = open_domain;
    return 0;
}

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags, const struct fi_info *hints,
               struct fi_info **info)
{
    static int calls;
    const char *enable = getenv("FI_CXI_ENABLE_WRITEDATA");
    if (calls++ == 0)
        writedata_enabled = fi_version() >= FI_VERSION(2, 5) && enable && strcmp(enable, "1") == 0;
    const char *name = hints->fabric_attr->prov_name;
    efa = !name || strcmp(name, "efa") == 0;
    const int demands = FI_MR_ALLOCATED | FI_MR_PROV_KEY | (efa ? FI_MR_LOCAL | FI_MR_VIRT_ADDR : FI_MR_ENDPOINT);
    if ((!efa && strcmp(name, "cxi") != 0) || (hints->domain_attr->mr_mode & demands) != demands ||
        (efa && !(hints->mode & FI_CONTEXT2)) || hints->domain_attr->data_progress == FI_PROGRESS_AUTO)
        return -FI_ENODATA;
    struct fi_info *asked = fi_dupinfo(hints);
    asked->fabric_attr->prov_name = strdup("shm");
    asked->domain_attr->mr_mode = demands & FI_MR_VIRT_ADDR;
    const int result = CALL(fi_getinfo)(version, node, service, flags, asked, &shm);
    if (result != 0)
        return result;
    *info = fi_dupinfo(shm);
    (*info)->fabric_attr->prov_name = strdup(efa ? "efa" : "cxi");
    (*info)->domain_attr->name = strdup(efa ? "rdmap0s6-rdm" : "cxi0");
    (*info)->domain_attr->mr_mode = demands;
    (*info)->domain_attr->cq_data_size = efa ? 4 : 8;
    (*info)->mode = efa ? FI_CONTEXT2 : 0;
    return 0;
}

uint32_t fi_version(void)
{
    return getenv("MINOR") ? (uint32_t)FI_VERSION(2, atoi(getenv("MINOR"))) : CALL(fi_version)();
}

const char *fi_strerror(int code)
{
    return CALL(fi_strerror)(code);
}

struct fi_info *fi_dupinfo(const struct fi_info *info)
{
    return CALL(fi_dupinfo)(info);
}

void fi_freeinfo(struct fi_info *info)
{
    CALL(fi_freeinfo)(info);
}
