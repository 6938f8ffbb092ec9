/*
 * The part of UCX's interface that the driver uses, under UCX's own names, so
 * that no header of UCX is needed to build the engine. A test compiles every
 * constant, field and function here against UCX's real headers.
 *
 * Members named unused* only hold a place. A structure that UCX fills in ends
 * with room for members that later versions may add; one that UCX reads has a
 * mask of the members that are set.
 */
#ifndef WG_UCX_ABI_H
#define WG_UCX_ABI_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#ifdef WG_REAL_HEADERS
#include <ucp/api/ucp.h>
#include <ucs/async/async_fwd.h>
#include <uct/api/uct.h>
#else

typedef int8_t ucs_status_t;
typedef void *ucs_status_ptr_t; /* NULL if done, a small negative status, or a request */

enum {
    UCS_OK = 0,
    UCS_INPROGRESS = 1,
    UCS_ERR_NO_RESOURCE = -2,
    UCS_ERR_UNREACHABLE = -6,
    UCS_ERR_MESSAGE_TRUNCATED = -9,
    UCS_ERR_NO_DEVICE = -14,
    UCS_ERR_BUSY = -15,
    UCS_ERR_UNSUPPORTED = -22,
    UCS_ERR_LAST = -100,
};

typedef enum {
    UCS_THREAD_MODE_SINGLE,
    UCS_THREAD_MODE_SERIALIZED,
    UCS_THREAD_MODE_MULTI,
} ucs_thread_mode_t;

typedef enum {
    UCS_ASYNC_MODE_SIGNAL,
    UCS_ASYNC_MODE_THREAD_SPINLOCK,
    UCS_ASYNC_MODE_THREAD_MUTEX,
} ucs_async_mode_t;

typedef struct ucs_async_context ucs_async_context_t;
typedef struct ucs_callbackq ucs_callbackq_t;

/* UCT, the transport layer. */

typedef struct uct_component *uct_component_h;
typedef struct uct_md *uct_md_h;
typedef struct uct_worker *uct_worker_h;
typedef struct uct_iface *uct_iface_h;
typedef struct uct_ep *uct_ep_h;
typedef struct uct_md_config uct_md_config_t;
typedef struct uct_iface_config uct_iface_config_t;
typedef struct uct_device_addr uct_device_addr_t;
typedef struct uct_iface_addr uct_iface_addr_t;
typedef struct uct_ep_addr uct_ep_addr_t;
typedef struct uct_completion uct_completion_t;
typedef void *uct_mem_h;
typedef uintptr_t uct_rkey_t;
typedef size_t (*uct_pack_callback_t)(void *, void *);
typedef void (*uct_unpack_callback_t)(void *, const void *, size_t);
typedef unsigned (*ucs_callback_t)(void *);
typedef ucs_status_t (*uct_am_callback_t)(void *, void *, size_t, unsigned);

typedef enum {
    UCT_ATOMIC_OP_ADD = 0,
    UCT_ATOMIC_OP_SWAP = 4,
    UCT_ATOMIC_OP_CSWAP = 5,
} uct_atomic_op_t;

#define UCT_IFACE_FLAG_AM_SHORT (1ul << 0)
#define UCT_IFACE_FLAG_AM_BCOPY (1ul << 1)
#define UCT_IFACE_FLAG_AM_ZCOPY (1ul << 2)
#define UCT_IFACE_FLAG_PUT_SHORT (1ul << 4)
#define UCT_IFACE_FLAG_PUT_BCOPY (1ul << 5)
#define UCT_IFACE_FLAG_PUT_ZCOPY (1ul << 6)
#define UCT_IFACE_FLAG_GET_SHORT (1ul << 8)
#define UCT_IFACE_FLAG_GET_BCOPY (1ul << 9)
#define UCT_IFACE_FLAG_GET_ZCOPY (1ul << 10)
#define UCT_IFACE_FLAG_CONNECT_TO_EP (1ul << 41)

enum {
    UCT_COMPONENT_ATTR_FIELD_NAME = 1 << 0,
    UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT = 1 << 1,
    UCT_COMPONENT_ATTR_FIELD_MD_RESOURCES = 1 << 2,
    UCT_IFACE_PARAM_FIELD_OPEN_MODE = 1 << 1,
    UCT_IFACE_PARAM_FIELD_DEVICE = 1 << 2,
    UCT_IFACE_PARAM_FIELD_ERR_HANDLER_ARG = 1 << 6,
    UCT_IFACE_PARAM_FIELD_ERR_HANDLER = 1 << 7,
    UCT_IFACE_OPEN_MODE_DEVICE = 1 << 0,
    UCT_EP_PARAM_FIELD_IFACE = 1 << 0,
    UCT_EP_PARAM_FIELD_DEV_ADDR = 1 << 2,
    UCT_EP_PARAM_FIELD_IFACE_ADDR = 1 << 3,
    UCT_MD_MEM_FLAG_NONBLOCK = 1 << 0,
    UCT_MD_MEM_ACCESS_REMOTE_PUT = 1 << 5,
    UCT_MD_MEM_ACCESS_REMOTE_GET = 1 << 6,
    UCT_MD_MEM_ACCESS_REMOTE_ATOMIC = 1 << 7,
    UCT_MD_MEM_ACCESS_LOCAL_READ = 1 << 8,
    UCT_MD_MEM_ACCESS_LOCAL_WRITE = 1 << 9,
    UCT_PROGRESS_SEND = 1 << 0,
    UCT_PROGRESS_RECV = 1 << 1,
};

typedef struct {
    char md_name[16];
} uct_md_resource_desc_t;

typedef struct {
    uint64_t field_mask;
    char name[16];
    unsigned md_resource_count;
    uct_md_resource_desc_t *md_resources;
    char unused_room[64];
} uct_component_attr_t;

typedef struct {
    char tl_name[10];
    char dev_name[32];
    int unused[2];
} uct_tl_resource_desc_t;

typedef struct {
    uint64_t unused_cap[11];
    size_t rkey_packed_size;
    char unused_room[1024];
} uct_md_attr_t;

typedef struct {
    uint64_t field_mask;
    uint64_t unused_cpus[16];
    uint64_t open_mode;
    struct {
        struct {
            const char *tl_name;
            const char *dev_name;
        } device;
        void *unused_sockaddr[3];
    } mode;
    void *unused_stats[2];
    void *err_handler_arg;
    ucs_status_t (*err_handler)(void *, uct_ep_h, ucs_status_t);
    char unused_room[256];
} uct_iface_params_t;

typedef struct {
    struct {
        struct {
            size_t max_short, max_bcopy, min_zcopy, max_zcopy, unused[2], max_iov;
        } put, get;
        struct {
            size_t max_short, max_bcopy, min_zcopy, max_zcopy, unused[2], max_hdr, max_iov;
        } am;
        size_t unused_tag[11];
        struct {
            uint64_t op_flags, fop_flags;
        } atomic32, atomic64;
        uint64_t flags, unused_events;
    } cap;
    size_t device_addr_len, iface_addr_len, ep_addr_len;
    char unused_room[1024];
} uct_iface_attr_t;

typedef struct {
    uint64_t field_mask;
    uct_iface_h iface;
    void *unused;
    const uct_device_addr_t *dev_addr;
    const uct_iface_addr_t *iface_addr;
    char unused_room[256];
} uct_ep_params_t;

typedef struct {
    void *address;
    uint64_t unused[3];
    uct_mem_h memh;
    char unused_room[64];
} uct_allocated_memory_t;

typedef struct {
    uct_rkey_t rkey;
    void *unused_room[8];
} uct_rkey_bundle_t;

typedef struct {
    void *buffer;
    size_t length;
    uct_mem_h memh;
    size_t stride;
    unsigned count;
} uct_iov_t;

typedef struct uct_completion {
    void (*func)(uct_completion_t *);
    int count;
    ucs_status_t status;
} uct_completion_t;

/* UCT's data path is inline in its headers: each call goes through this table. */
typedef struct {
    ucs_status_t (*ep_put_short)(uct_ep_h, const void *, unsigned, uint64_t, uct_rkey_t);
    ssize_t (*ep_put_bcopy)(uct_ep_h, uct_pack_callback_t, void *, uint64_t, uct_rkey_t);
    ucs_status_t (*ep_put_zcopy)(uct_ep_h, const uct_iov_t *, size_t, uint64_t, uct_rkey_t, uct_completion_t *);
    ucs_status_t (*ep_get_short)(uct_ep_h, void *, unsigned, uint64_t, uct_rkey_t);
    ucs_status_t (*ep_get_bcopy)(uct_ep_h, uct_unpack_callback_t, void *, size_t, uint64_t, uct_rkey_t,
                                 uct_completion_t *);
    ucs_status_t (*ep_get_zcopy)(uct_ep_h, const uct_iov_t *, size_t, uint64_t, uct_rkey_t, uct_completion_t *);
    ucs_status_t (*ep_am_short)(uct_ep_h, uint8_t, uint64_t, const void *, unsigned);
    ucs_status_t (*ep_am_short_iov)(uct_ep_h, uint8_t, const uct_iov_t *, size_t);
    ssize_t (*ep_am_bcopy)(uct_ep_h, uint8_t, uct_pack_callback_t, void *, unsigned);
    ucs_status_t (*ep_am_zcopy)(uct_ep_h, uint8_t, const void *, unsigned, const uct_iov_t *, size_t, unsigned,
                                uct_completion_t *);
    ucs_status_t (*ep_atomic_cswap64)(uct_ep_h, uint64_t, uint64_t, uint64_t, uct_rkey_t, uint64_t *,
                                      uct_completion_t *);
    ucs_status_t (*ep_atomic_cswap32)(uct_ep_h, uint32_t, uint32_t, uint64_t, uct_rkey_t, uint32_t *,
                                      uct_completion_t *);
    ucs_status_t (*ep_atomic32_post)(uct_ep_h, unsigned, uint32_t, uint64_t, uct_rkey_t);
    ucs_status_t (*ep_atomic64_post)(uct_ep_h, unsigned, uint64_t, uint64_t, uct_rkey_t);
    ucs_status_t (*ep_atomic32_fetch)(uct_ep_h, unsigned, uint32_t, uint32_t *, uint64_t, uct_rkey_t,
                                      uct_completion_t *);
    ucs_status_t (*ep_atomic64_fetch)(uct_ep_h, unsigned, uint64_t, uint64_t *, uint64_t, uct_rkey_t,
                                      uct_completion_t *);
    void *unused_tag_and_pending[10];
    ucs_status_t (*ep_flush)(uct_ep_h, unsigned, uct_completion_t *);
    void *unused_connections[13];
    void (*iface_progress_enable)(uct_iface_h, unsigned);
    void *unused_progress_and_events[5];
    ucs_status_t (*iface_query)(uct_iface_h, uct_iface_attr_t *);
} uct_iface_ops_t;

typedef struct uct_iface {
    uct_iface_ops_t ops;
} uct_iface_t;

typedef struct uct_ep {
    uct_iface_h iface;
} uct_ep_t;

/* The queue is an array of callbacks, whose pitch differs between versions. */
typedef struct uct_worker {
    char progress_q;
} uct_worker_t;

typedef struct {
    unsigned (*cb)(void *);
    void *arg;
} ucs_callbackq_elem_t;

/* UCP, the protocol layer. */

typedef struct ucp_context *ucp_context_h;
typedef struct ucp_worker *ucp_worker_h;
typedef struct ucp_ep *ucp_ep_h;
typedef struct ucp_mem *ucp_mem_h;
typedef struct ucp_rkey *ucp_rkey_h;
typedef struct ucp_recv_desc *ucp_tag_message_h;
typedef struct ucp_config ucp_config_t;
typedef struct ucp_address ucp_address_t;

typedef enum {
    UCP_ATOMIC_OP_ADD,
    UCP_ATOMIC_OP_SWAP,
    UCP_ATOMIC_OP_CSWAP,
} ucp_atomic_op_t;

enum {
    UCP_PARAM_FIELD_FEATURES = 1 << 0,
    UCP_FEATURE_TAG = 1 << 0,
    UCP_FEATURE_RMA = 1 << 1,
    UCP_FEATURE_AMO32 = 1 << 2,
    UCP_FEATURE_AMO64 = 1 << 3,
    UCP_FEATURE_WAKEUP = 1 << 4,
    UCP_FEATURE_STREAM = 1 << 5,
    UCP_FEATURE_AM = 1 << 6,
    UCP_WORKER_PARAM_FIELD_THREAD_MODE = 1 << 0,
    UCP_WORKER_ATTR_FIELD_MAX_AM_HEADER = 1 << 3,
    UCP_EP_PARAM_FIELD_REMOTE_ADDRESS = 1 << 0,
    UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE = 1 << 1,
    UCP_EP_PARAM_FIELD_ERR_HANDLER = 1 << 2,
    UCP_ERR_HANDLING_MODE_PEER = 1,
    UCP_MEM_MAP_PARAM_FIELD_ADDRESS = 1 << 0,
    UCP_MEM_MAP_PARAM_FIELD_LENGTH = 1 << 1,
    UCP_MEM_MAP_PARAM_FIELD_FLAGS = 1 << 2,
    UCP_MEM_MAP_NONBLOCK = 1 << 0,
    UCP_MEM_MAP_ALLOCATE = 1 << 1,
    UCP_MEM_MAP_FIXED = 1 << 2,
    UCP_MEM_ATTR_FIELD_ADDRESS = 1 << 0,
    UCP_AM_HANDLER_PARAM_FIELD_ID = 1 << 0,
    UCP_AM_HANDLER_PARAM_FIELD_FLAGS = 1 << 1,
    UCP_AM_HANDLER_PARAM_FIELD_CB = 1 << 2,
    UCP_AM_HANDLER_PARAM_FIELD_ARG = 1 << 3,
    UCP_AM_FLAG_WHOLE_MSG = 1 << 0,
    UCP_AM_RECV_ATTR_FLAG_RNDV = 1 << 17,
    UCP_OP_ATTR_FIELD_CALLBACK = 1 << 1,
    UCP_OP_ATTR_FIELD_USER_DATA = 1 << 2,
    UCP_OP_ATTR_FIELD_DATATYPE = 1 << 3,
    UCP_OP_ATTR_FIELD_FLAGS = 1 << 4,
    UCP_OP_ATTR_FIELD_REPLY_BUFFER = 1 << 5,
    UCP_OP_ATTR_FIELD_MEMH = 1 << 8,
    UCP_OP_ATTR_FLAG_MULTI_SEND = 1 << 19,
    UCP_STREAM_RECV_FLAG_WAITALL = 1 << 0,
    UCP_DATATYPE_CONTIG = 0,
    UCP_DATATYPE_IOV = 2,
    UCP_DATATYPE_SHIFT = 3,
};

typedef struct {
    uint64_t field_mask, features;
    char unused_room[256];
} ucp_params_t;

typedef struct {
    uint64_t field_mask;
    ucs_thread_mode_t thread_mode;
    char unused_room[512];
} ucp_worker_params_t;

typedef struct {
    uint64_t field_mask, unused[3];
    size_t max_am_header;
    char unused_room[256];
} ucp_worker_attr_t;

typedef struct {
    uint64_t field_mask;
    const ucp_address_t *address;
    unsigned err_mode;
    struct {
        void (*cb)(void *, ucp_ep_h, ucs_status_t);
        void *arg;
    } err_handler;
    char unused_room[256];
} ucp_ep_params_t;

typedef struct {
    uint64_t field_mask;
    void *address;
    size_t length;
    unsigned flags;
    char unused_room[64];
} ucp_mem_map_params_t;

typedef struct {
    uint64_t field_mask;
    void *address;
    char unused_room[64];
} ucp_mem_attr_t;

typedef struct {
    uint64_t recv_attr;
} ucp_am_recv_param_t;

typedef struct {
    uint64_t field_mask;
    unsigned id;
    uint32_t flags;
    ucs_status_t (*cb)(void *, const void *, size_t, void *, size_t, const ucp_am_recv_param_t *);
    void *arg;
} ucp_am_handler_param_t;

typedef struct {
    uint64_t sender_tag;
    size_t length;
} ucp_tag_recv_info_t;

typedef struct {
    void *buffer;
    size_t length;
} ucp_dt_iov_t;

typedef struct {
    void *(*start_pack)(void *, const void *, size_t);
    void *(*start_unpack)(void *, void *, size_t);
    size_t (*packed_size)(void *);
    size_t (*pack)(void *, size_t, void *, size_t);
    ucs_status_t (*unpack)(void *, size_t, const void *, size_t);
    void (*finish)(void *);
} ucp_generic_dt_ops_t;

typedef struct {
    uint32_t op_attr_mask, flags;
    void *unused_request;
    union {
        void (*send)(void *, ucs_status_t, void *);
        void (*recv)(void *, ucs_status_t, const ucp_tag_recv_info_t *, void *);
        void (*recv_stream)(void *, ucs_status_t, size_t, void *);
        void (*recv_am)(void *, ucs_status_t, size_t, void *);
    } cb;
    uint64_t datatype;
    void *user_data, *reply_buffer, *unused_info[2];
    ucp_mem_h memh;
    char unused_room[64];
} ucp_request_param_t;

#endif /* WG_REAL_HEADERS */

#endif
