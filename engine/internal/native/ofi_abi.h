/*
 * The part of libfabric's binary interface that the driver uses, under
 * libfabric's own names, so that its headers are not needed to build the engine.
 * libfabric only ever adds to the end of a structure. A test compiles every
 * constant and member here against the real headers.
 *
 * Members named unused* only hold a place. A structure that the driver
 * allocates ends with room for members that later versions may add. One that
 * the library allocates is declared as far as the last member used.
 */
#ifndef WG_OFI_ABI_H
#define WG_OFI_ABI_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef WG_REAL_HEADERS
#include <rdma/fabric.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#else

/* Capabilities, and the flags of operations and completions. */
#define FI_MSG (1ull << 1)
#define FI_RMA (1ull << 2)
#define FI_TAGGED (1ull << 3)
#define FI_ATOMIC (1ull << 4)
#define FI_READ (1ull << 8)
#define FI_WRITE (1ull << 9)
#define FI_RECV (1ull << 10)
#define FI_SEND (1ull << 11)
#define FI_REMOTE_READ (1ull << 12)
#define FI_REMOTE_WRITE (1ull << 13)
#define FI_FETCH_ATOMIC (1ull << 58)
#define FI_COMPARE_ATOMIC (1ull << 59)
#define FI_ORDER_SAS (1ull << 8)
#define FI_ADDR_UNSPEC UINT64_MAX

/* Modes: what a provider may ask of its caller. */
#define FI_CONTEXT2 (1ull << 52)
#define FI_RX_CQ_DATA (1ull << 56)
#define FI_CONTEXT (1ull << 59)

enum {
    FI_MR_LOCAL = 1 << 2,
    FI_MR_VIRT_ADDR = 1 << 4,
    FI_MR_ALLOCATED = 1 << 5,
    FI_MR_PROV_KEY = 1 << 6,
    FI_MR_ENDPOINT = 1 << 9,
    FI_SOCKADDR = 1,
    FI_SOCKADDR_IN6 = 3,
    FI_EP_MSG = 1,
    FI_EP_RDM = 3,
    FI_THREAD_DOMAIN = 3,
    FI_PROGRESS_MANUAL = 2,
    FI_RM_ENABLED = 2,
    FI_CQ_FORMAT_DATA = 3,
    FI_WAIT_UNSPEC = 1,
    FI_ENABLE = 6,
    FI_OPT_ENDPOINT = 0,
    FI_CONNREQ = 1,
    FI_CONNECTED = 2,
    FI_EAGAIN = 11,
    FI_ENOMEM = 12,
    FI_ENODATA = 61,
    FI_EAVAIL = 259,
};

enum fi_datatype { FI_UINT32 = 5, FI_UINT64 = 7 };
enum fi_op { FI_SUM = 2, FI_ATOMIC_WRITE = 11, FI_CSWAP = 12 };

typedef uint64_t fi_addr_t;

/* What fi_getinfo is asked, and what it answers. */

struct fi_tx_attr {
    uint64_t unused[3];
    uint64_t msg_order, unused_order;
    size_t inject_size, size;
};

struct fi_rx_attr {
    uint64_t unused_caps, mode, unused_flags;
    uint64_t msg_order, unused[2];
    size_t size;
};

struct fi_ep_attr {
    int type;
    uint32_t unused[2];
    size_t max_msg_size;
};

struct fi_domain_attr {
    void *unused;
    char *name;
    int threading, unused_control, data_progress, resource_mgmt, av_type, mr_mode;
    size_t unused_key_size, cq_data_size;
};

struct fi_fabric_attr {
    void *unused[2];
    char *prov_name;
};

struct fi_info {
    struct fi_info *next;
    uint64_t caps, mode;
    uint32_t addr_format;
    size_t src_addrlen, dest_addrlen;
    void *src_addr, *dest_addr, *unused_handle;
    struct fi_tx_attr *tx_attr;
    struct fi_rx_attr *rx_attr;
    struct fi_ep_attr *ep_attr;
    struct fi_domain_attr *domain_attr;
    struct fi_fabric_attr *fabric_attr;
};

/* What the driver allocates. */

struct fi_av_attr {
    int type, unused;
    size_t count;
    char unused_room[128];
};

struct fi_cq_attr {
    size_t size;
    uint64_t unused;
    int format;
    char unused_room[128];
};

struct fi_eq_attr {
    uint64_t unused[2];
    int wait_obj;
    char unused_room[128];
};

struct fi_atomic_attr {
    size_t count;
    char unused_room[64];
};

struct fi_context2 {
    void *unused[8];
};

struct fi_cq_data_entry {
    void *op_context;
    uint64_t flags;
    size_t len;
    uint64_t unused[2];
};

struct fi_cq_err_entry {
    uint64_t unused[7];
    int err, prov_errno;
    void *err_data;
    char unused_room[128];
};

struct fi_eq_cm_entry {
    void *unused;
    struct fi_info *info;
    char unused_room[256];
};

struct fi_eq_err_entry {
    uint64_t unused[3];
    int err;
    char unused_room[128];
};

/* The objects. Each call is inline in the headers, and goes through one of these tables. */

struct fid {
    size_t unused[2];
    struct fi_ops *ops;
};

struct fid_fabric {
    struct fid fid;
    struct fi_ops_fabric *ops;
};

struct fid_domain {
    struct fid fid;
    struct fi_ops_domain *ops;
    struct fi_ops_mr *mr;
};

struct fid_av {
    struct fid fid;
    struct fi_ops_av *ops;
};

struct fid_cq {
    struct fid fid;
    struct fi_ops_cq *ops;
};

struct fid_eq {
    struct fid fid;
    struct fi_ops_eq *ops;
};

struct fid_mr {
    struct fid fid;
    void *mem_desc;
    uint64_t key;
};

struct fid_pep {
    struct fid fid;
    void *unused;
    struct fi_ops_cm *cm;
};

struct fid_ep {
    struct fid fid;
    struct fi_ops_ep *ops;
    struct fi_ops_cm *cm;
    struct fi_ops_msg *msg;
    struct fi_ops_rma *rma;
    struct fi_ops_tagged *tagged;
    struct fi_ops_atomic *atomic;
};

struct fi_ops {
    size_t unused_size;
    int (*close)(struct fid *);
    int (*bind)(struct fid *, struct fid *, uint64_t);
    int (*control)(struct fid *, int, void *);
};

struct fi_ops_fabric {
    size_t unused_size;
    int (*domain)(struct fid_fabric *, struct fi_info *, struct fid_domain **, void *);
    int (*passive_ep)(struct fid_fabric *, struct fi_info *, struct fid_pep **, void *);
    int (*eq_open)(struct fid_fabric *, struct fi_eq_attr *, struct fid_eq **, void *);
};

struct fi_ops_domain {
    size_t unused_size;
    int (*av_open)(struct fid_domain *, struct fi_av_attr *, struct fid_av **, void *);
    int (*cq_open)(struct fid_domain *, struct fi_cq_attr *, struct fid_cq **, void *);
    int (*endpoint)(struct fid_domain *, struct fi_info *, struct fid_ep **, void *);
    void *unused[5];
    int (*query_atomic)(struct fid_domain *, enum fi_datatype, enum fi_op, struct fi_atomic_attr *, uint64_t);
};

struct fi_ops_mr {
    size_t unused_size;
    int (*reg)(struct fid *, const void *, size_t, uint64_t, uint64_t, uint64_t, uint64_t, struct fid_mr **, void *);
};

struct fi_ops_av {
    size_t unused_size;
    int (*insert)(struct fid_av *, const void *, size_t, fi_addr_t *, uint64_t, void *);
};

struct fi_ops_cq {
    size_t unused_size;
    ssize_t (*read)(struct fid_cq *, void *, size_t);
    void *unused_read;
    ssize_t (*readerr)(struct fid_cq *, struct fi_cq_err_entry *, uint64_t);
    void *unused_waits[3];
    const char *(*strerror)(struct fid_cq *, int, const void *, char *, size_t);
};

struct fi_ops_eq {
    size_t unused_size;
    ssize_t (*read)(struct fid_eq *, uint32_t *, void *, size_t, uint64_t);
    ssize_t (*readerr)(struct fid_eq *, struct fi_eq_err_entry *, uint64_t);
};

struct fi_ops_ep {
    size_t unused_size, unused[2];
    int (*setopt)(struct fid *, int, int, const void *, size_t);
};

struct fi_ops_cm {
    size_t unused_size, unused_setname;
    int (*getname)(struct fid *, void *, size_t *);
    void *unused_getpeer;
    int (*connect)(struct fid_ep *, const void *, const void *, size_t);
    int (*listen)(struct fid_pep *);
    int (*accept)(struct fid_ep *, const void *, size_t);
};

struct fi_ops_msg {
    size_t unused_size;
    ssize_t (*recv)(struct fid_ep *, void *, size_t, void *, fi_addr_t, void *);
    void *unused_receives[2];
    ssize_t (*send)(struct fid_ep *, const void *, size_t, void *, fi_addr_t, void *);
    void *unused_sends[2];
    ssize_t (*inject)(struct fid_ep *, const void *, size_t, fi_addr_t);
};

struct fi_ops_tagged {
    size_t unused_size;
    ssize_t (*recv)(struct fid_ep *, void *, size_t, void *, fi_addr_t, uint64_t, uint64_t, void *);
    void *unused_receives[2];
    ssize_t (*send)(struct fid_ep *, const void *, size_t, void *, fi_addr_t, uint64_t, void *);
    void *unused_sends[2];
    ssize_t (*inject)(struct fid_ep *, const void *, size_t, fi_addr_t, uint64_t);
};

struct fi_ops_rma {
    size_t unused_size;
    ssize_t (*read)(struct fid_ep *, void *, size_t, void *, fi_addr_t, uint64_t, uint64_t, void *);
    void *unused_reads[2];
    ssize_t (*write)(struct fid_ep *, const void *, size_t, void *, fi_addr_t, uint64_t, uint64_t, void *);
    void *unused_writes[2];
    ssize_t (*inject)(struct fid_ep *, const void *, size_t, fi_addr_t, uint64_t, uint64_t);
    ssize_t (*writedata)(struct fid_ep *, const void *, size_t, void *, uint64_t, fi_addr_t, uint64_t, uint64_t, void *);
    ssize_t (*injectdata)(struct fid_ep *, const void *, size_t, uint64_t, fi_addr_t, uint64_t, uint64_t);
};

struct fi_ops_atomic {
    size_t unused_size;
    ssize_t (*write)(struct fid_ep *, const void *, size_t, void *, fi_addr_t, uint64_t, uint64_t, enum fi_datatype,
                     enum fi_op, void *);
    void *unused_writes[3];
    ssize_t (*readwrite)(struct fid_ep *, const void *, size_t, void *, void *, void *, fi_addr_t, uint64_t, uint64_t,
                         enum fi_datatype, enum fi_op, void *);
    void *unused_fetches[2];
    ssize_t (*compwrite)(struct fid_ep *, const void *, size_t, void *, const void *, void *, void *, void *, fi_addr_t,
                         uint64_t, uint64_t, enum fi_datatype, enum fi_op, void *);
};

#endif /* WG_REAL_HEADERS */

/* The functions that the library exports, as X(result, name, parameters). */
#define WG_OFI_CALLS(X)                                                                                     \
    X(uint32_t, fi_version, (void))                                                                         \
    X(const char *, fi_strerror, (int))                                                                     \
    X(int, fi_getinfo, (uint32_t, const char *, const char *, uint64_t, const struct fi_info *, struct fi_info **)) \
    X(struct fi_info *, fi_dupinfo, (const struct fi_info *))                                               \
    X(void, fi_freeinfo, (struct fi_info *))                                                                \
    X(int, fi_fabric, (struct fi_fabric_attr *, struct fid_fabric **, void *))

#endif
