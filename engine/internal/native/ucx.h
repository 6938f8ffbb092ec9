/*
 * The ucx driver: UCT and UCP, from whichever build is under test.
 *
 * It makes the calls that ucx_perftest makes, with the same attributes, so that
 * UCX chooses the same protocols. ucx_load.c loads the libraries; each layer has
 * a file that sets it up and a file of timed loops.
 *
 * Besides what package perf lists, it differs from ucx_perftest in these ways:
 *
 *   - A loopback is two processes, so the self transport cannot be measured.
 *   - The target of a stream of puts, gets or atomics leaves the buffer alone.
 *     ucx_perftest's polls it for an end mark, and so competes for its cache line.
 *   - Up to 1,024 messages precede the warm-up, to fault in UCX's shared buffers.
 *     With -w 0 there is neither.
 *   - On AMD, a UCT ping-pong over shared memory spaces its polls (round.c).
 *   - A stream of messages ends with a receipt, which is an active message.
 *   - A stream receive is one call with UCP_STREAM_RECV_FLAG_WAITALL, and is not
 *     repeated until the message is whole.
 *   - Threads share nothing: each has its own interface, or context and worker.
 */
#ifndef WG_UCX_H
#define WG_UCX_H

#include "loops.h"
#include "ucx_calls.h"

/* The places of the driver's options, and the choices of two of them. */
enum {
    WG_UCX_THREAD_MODE,
    WG_UCX_ASYNC_MODE,
    WG_UCX_RECV_DATA,
    WG_UCX_WILDCARD,
    WG_UCX_UNEXPECTED,
    WG_UCX_WAKEUP,
    WG_UCX_ERROR_HANDLING,
    WG_UCX_PREREGISTERED,
    WG_UCX_NONBLOCKING_MAP,
    WG_UCX_ONE_SIDED,
    WG_UCX_AM_COPY,
    WG_UCX_GENERIC,
    WG_UCX_MULTI_SEND,
};
enum { WG_THREAD_SINGLE, WG_THREAD_SERIALIZED, WG_THREAD_MULTI };
enum { WG_ASYNC_SPINLOCK, WG_ASYNC_MUTEX, WG_ASYNC_SIGNAL };

/* The build that this process has loaded. There can be only one. */
struct wg_ucx_library {
#define WG_UCX_MEMBER(result, name, parameters) result(*name) parameters;
    WG_UCX_CALLS(WG_UCX_MEMBER)
#undef WG_UCX_MEMBER
    unsigned minor;
    char version[WG_NAME_MAX];
    size_t callback_pitch; /* in a UCT worker's progress queue */
};

extern struct wg_ucx_library wg_ucx __attribute__((visibility("hidden")));

int wg_ucx_load(const char *prefix, struct wg_error *);
/* Refuses a build whose UCT is not laid out as ucx_abi.h says. */
int wg_uct_check_abi(struct wg_error *);
/* Gives WG_OK for UCS_OK; otherwise what was being done, and UCX's words, are the error. */
int wg_ucx_check(struct wg_error *, const char *doing, ucs_status_t);

/* The ids of active messages. */
enum { WG_UCX_MESSAGE = 5, WG_UCX_ASK, WG_UCX_RECEIPT };

/*
 * A send may complete long before its message is received, so the receiver of a
 * stream says how many it has: when asked, which ends the timed part, and under
 * a window at every half of it.
 */
struct wg_ucx_receipts {
    uint64_t confirmed, requested; /* the sender's: the last receipt, and its last request for one */
    uint64_t given, asked;         /* the same, as the receiver knows them */
    uint64_t every, due;
};

WG_INLINE void wg_ucx_plan_receipt(struct wg_ucx_receipts *r)
{
    r->due = r->every ? r->given + r->every : UINT64_MAX;
    if (r->asked > r->given && r->asked < r->due)
        r->due = r->asked;
}

/* Takes in a WG_UCX_ASK or a WG_UCX_RECEIPT. */
void wg_ucx_note_count(struct wg_ucx_receipts *, unsigned id, const void *data, size_t length);

/* What the peer needs to reach an endpoint: UCX's own addresses, and a key to its memory. */
enum { WG_UCX_DEVICE, WG_UCX_IFACE, WG_UCX_EP, WG_UCX_RKEY, WG_UCX_PARTS };
#define WG_UCX_WORKER WG_UCX_DEVICE /* UCP's one address */

struct wg_ucx_address {
    uint64_t base; /* of the send area, which the receive area follows */
    uint32_t minor;
    uint32_t lengths[WG_UCX_PARTS];
    _Alignas(8) char bytes[60 << 10]; /* the parts, each at a multiple of 8 */
};

/* Makes room for the next part, or gives NULL. Parts are added in order. */
void *wg_ucx_add_part(struct wg_ucx_address *, unsigned part, size_t length);
void *wg_ucx_part(struct wg_ucx_address *, unsigned part);

struct wg_uct {
    uct_worker_h worker;
    uct_ep_h ep;
    uct_rkey_bundle_t rkey;
    uct_completion_t completion; /* counts one more than the operations in flight */
    const char *packing;         /* the message that a bcopy call is sending */
    unsigned header;             /* of a zcopy active message */
    bool short_counts;           /* receipts can go as short messages */
    uct_iov_t iov[WG_PIECES_MAX];
    size_t iov_offsets[WG_PIECES_MAX];

    uct_component_h component;
    uct_md_h md;
    ucs_async_context_t *async;
    uct_iface_h iface;
    uct_iface_attr_t attr;
    uct_allocated_memory_t memory;
    bool rkey_unpacked;
};

/* One direction's way of describing a message to UCP. */
struct wg_ucp_side {
    ucp_request_param_t param;
    ucp_dt_iov_t *iov; /* the pieces of every slot, or NULL for a contiguous message */
    size_t count;
};

/* A tag receive, kept so that it can be cancelled at the end. */
struct wg_ucp_receive {
    struct wg_ucx_endpoint *endpoint;
    void *request; /* NULL once complete */
};

/* A count on its way to the peer. */
struct wg_ucp_count {
    uint64_t value;
    bool busy;
};

struct wg_ucp {
    ucp_worker_h worker;
    ucp_ep_h ep;
    ucp_rkey_h rkey;
    unsigned in_flight;
    uint64_t posted; /* receives ever started */
    uint64_t tag_mask;
    uint64_t ring_mask; /* of the two arrays below, which have room for all that is outstanding */
    uint64_t *operands; /* of atomics */
    struct wg_ucp_receive *receives;
    size_t streamed; /* bytes of the next message, under -r recv_data */
    struct wg_ucp_count ask, receipt;
    void *header;
    size_t header_length;
    struct wg_ucp_side send, recv;

    ucp_context_h context;
    ucp_mem_h memory;
    uint64_t generic; /* the datatype of --generic, or 0 */
    int event_fd;
};

struct wg_ucx_endpoint {
    struct wg_endpoint core;
    uint64_t arrived;
    uint64_t remote_send, remote_recv; /* the peer's areas */
    ucs_status_t failure;              /* reported through a callback */
    struct wg_ucx_receipts receipts;
    union {
        struct wg_uct uct;
        struct wg_ucp ucp;
    };
    struct wg_ucx_address own, peer;
};

WG_INLINE struct wg_ucx_endpoint *wg_ucx_of(struct wg_endpoint *ep)
{
    return (struct wg_ucx_endpoint *)ep;
}

/* What a step gives when it has to wait: WG_AGAIN, unless UCX has reported a failure. */
WG_INLINE int wg_ucx_again(struct wg_ucx_endpoint *e)
{
    return WG_LIKELY(e->failure == UCS_OK) ? WG_AGAIN : wg_ucx_check(&e->core.error, "a transfer", e->failure);
}

WG_INLINE uint64_t wg_ucx_remote(const struct wg_ucx_endpoint *e, enum wg_op op, uint64_t seq)
{
    const struct wg_params *p = &e->core.params;
    return op == WG_GET ? e->remote_send + wg_offset(&p->send, seq) : e->remote_recv + wg_offset(&p->recv, seq);
}

WG_INLINE bool wg_ucx_two_sided(enum wg_op op)
{
    return op == WG_AM || op == WG_TAG || op == WG_TAG_SYNC || op == WG_STREAM;
}

/* Whether a UCP test sends active messages, of its own or as receipts. */
WG_INLINE bool wg_ucp_uses_messages(const struct wg_params *p)
{
    return p->op == WG_AM || (wg_ucx_two_sided(p->op) && !p->ping_pong);
}

/* UCT's progress function, which is inline in its header. */
WG_INLINE void wg_uct_progress(const struct wg_uct *u)
{
    const size_t pitch = wg_ucx.callback_pitch;
    const ucs_callbackq_elem_t *callback = (const void *)&u->worker->progress_q;
    for (; callback->cb; callback = (const void *)((const char *)callback + pitch))
        callback->cb(callback->arg);
}

/* Puts both areas in memory that UCX allocated, which has wg_ucx_memory_bytes. */
size_t wg_ucx_memory_bytes(const struct wg_params *);
void wg_ucx_place_areas(struct wg_ucx_endpoint *, void *memory);
/* Where a message's piece starts, in a slot of the area. */
size_t wg_ucx_piece_offset(const struct wg_params *, const struct wg_area *, unsigned piece);
ucs_thread_mode_t wg_ucx_thread_mode(const struct wg_params *);

int wg_uct_open(struct wg_ucx_endpoint *);
int wg_uct_connect(struct wg_ucx_endpoint *);
void wg_uct_close(struct wg_ucx_endpoint *);
/* Finds the test's transport and device, and opens its memory domain. */
int wg_uct_find(struct wg_ucx_endpoint *, uct_tl_resource_desc_t *);
/* The same for the transport that reaches only its own process. Gives whether there is one. */
bool wg_uct_find_self(struct wg_ucx_endpoint *, uct_tl_resource_desc_t *);
/* Refuses a test whose operation the interface lacks, and names those that have it. */
int wg_uct_refuse_operation(struct wg_ucx_endpoint *);
ucs_status_t wg_uct_open_interface(struct wg_ucx_endpoint *, uct_md_h, const uct_tl_resource_desc_t *, uct_iface_h *);
int wg_uct_list(struct wg_device *, int max, struct wg_error *);
bool wg_uct_has_operation(const uct_iface_attr_t *, const struct wg_params *);
/* Checks the test against the interface's abilities, and gives the layout to use. */
int wg_uct_choose_layout(struct wg_ucx_endpoint *, enum wg_layout *);
/* Sets the loop, and what it needs. */
int wg_uct_prepare(struct wg_ucx_endpoint *, enum wg_layout);

/* Gives the devices of -d as UCP names them, or "" if it names none of the network's. */
void wg_ucp_name_devices(const struct wg_params *, char names[WG_TEXT_MAX]);
/* Refuses an endpoint whose traffic would not go through the devices of -d. */
int wg_ucp_check_devices(struct wg_ucx_endpoint *);

/* Sets ucp.generic, if the test asks for that datatype. */
int wg_ucp_create_generic(struct wg_ucx_endpoint *);

int wg_ucp_open(struct wg_ucx_endpoint *);
int wg_ucp_connect(struct wg_ucx_endpoint *);
int wg_ucp_resize(struct wg_ucx_endpoint *);
void wg_ucp_close(struct wg_ucx_endpoint *);
int wg_ucp_prepare(struct wg_ucx_endpoint *);

#endif
