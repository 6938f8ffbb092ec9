/*
 * The ofi driver: libfabric, from whichever build is under test.
 *
 * ofi_find.c loads the library and chooses a provider, ofi.c opens an endpoint
 * as that provider's modes ask, ofi_connect.c joins two, and ofi_loops.c moves
 * the data. Each endpoint has a domain and one completion queue to itself. Both
 * ends read that queue all the time, even the target of one-sided operations,
 * which is what a provider with manual progress needs.
 */
#ifndef WG_OFI_H
#define WG_OFI_H

#include "loops.h"
#include "ofi_abi.h"

#define WG_OFI_VERSION(major, minor) ((major) << 16 | (minor))

/* The places of the driver's options. */
enum { WG_OFI_CONNECTED, WG_OFI_CQ_DATA };

/* The build that this process has loaded. There can be only one. */
struct wg_ofi_library {
#define WG_OFI_MEMBER(result, name, parameters) result(*name) parameters;
    WG_OFI_CALLS(WG_OFI_MEMBER)
#undef WG_OFI_MEMBER
    uint32_t api; /* the version of the interface that is asked for */
    char version[32];
};

extern struct wg_ofi_library wg_ofi __attribute__((visibility("hidden")));

/*
 * A note is a small message of the driver's own. A send may complete long
 * before its message is received, so the receiver of a stream says how many it
 * has: when asked, which ends the timed part, and at every half of a window.
 */
enum wg_ofi_note { WG_OFI_HELLO, WG_OFI_ASK, WG_OFI_RECEIPT, WG_OFI_NOTES };

enum wg_ofi_purpose { WG_OFI_OPERATION, WG_OFI_ARRIVAL, WG_OFI_NOTE_OUT, WG_OFI_NOTE_IN };

/* Something that has been posted. It lies in registered memory, for the sake of words. */
struct wg_ofi_request {
    struct fi_context2 provider; /* the provider's own until the completion, under FI_CONTEXT and FI_CONTEXT2 */
    union {
        uint64_t wide;
        uint32_t narrow;
    } words[2]; /* an atomic's operand and what it compares with, or a note's kind and count */
    enum wg_ofi_purpose purpose;
    bool busy;
};

struct wg_ofi_region {
    struct fid_mr *mr; /* NULL where the provider needs none */
    void *descriptor;
};

/* What the peer needs to reach an endpoint. */
struct wg_ofi_address {
    uint64_t base, key; /* of the one region that the peer works on */
    uint32_t format, pad;
    char provider[64];
    _Alignas(8) char name[256];
};

struct wg_ofi_endpoint {
    struct wg_endpoint core;
    struct fid_ep *ep;
    struct fid_cq *cq;
    fi_addr_t destination;
    bool injects;  /* sends are copied at once, and have no completion */
    bool receives; /* the peer's operations each take a posted receive */
    bool greeted;
    unsigned in_flight, depth;
    unsigned window; /* of receives that are kept posted, and of messages that are sent and not confirmed */
    uint64_t posted, arrived;
    uint64_t confirmed, requested; /* the sender's: the last receipt, and its last request for one */
    uint64_t given, asked;         /* the same, as the receiver knows them */

    /* All the requests are one allocation, which starts at notes. The two rings have mask + 1 each. */
    struct wg_ofi_request *notes, *incoming_note, *operations, *arrivals;
    uint64_t mask;
    size_t request_bytes;
    struct wg_ofi_region send, recv, requests;
    struct wg_ofi_address peer, own;

    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *av;       /* of an unconnected endpoint */
    struct fid_eq *events;   /* of a connected one, */
    struct fid_pep *listener; /* and at its responder */
};

WG_INLINE struct wg_ofi_endpoint *wg_ofi_of(struct wg_endpoint *ep)
{
    return (struct wg_ofi_endpoint *)ep;
}

WG_INLINE bool wg_ofi_connected(const struct wg_params *p)
{
    return p->options[WG_OFI_CONNECTED];
}

WG_INLINE bool wg_ofi_writes_data(const struct wg_params *p)
{
    return p->op == WG_PUT && p->options[WG_OFI_CQ_DATA];
}

/* Whether the target gets a completion for each operation. */
WG_INLINE bool wg_ofi_target_counts(const struct wg_params *p)
{
    return p->op == WG_AM || p->op == WG_TAG || wg_ofi_writes_data(p);
}

/* Notes must not land in the receives that are posted for data, so they are tagged if a stream's data is not. */
WG_INLINE bool wg_ofi_tags_notes(const struct wg_params *p)
{
    return p->op == WG_AM && !p->ping_pong && !wg_ofi_connected(p);
}

WG_INLINE enum fi_datatype wg_ofi_word_type(const struct wg_params *p)
{
    return p->size == sizeof(uint32_t) ? FI_UINT32 : FI_UINT64;
}

WG_INLINE enum fi_op wg_ofi_atomic_code(enum wg_op op)
{
    return op == WG_CSWAP ? FI_CSWAP : op == WG_SWAP ? FI_ATOMIC_WRITE : FI_SUM;
}

/* Gives WG_OK for a result that is not negative; otherwise what was being done, and libfabric's words, are the error. */
int wg_ofi_check(struct wg_ofi_endpoint *, const char *doing, ssize_t result);

/* Loads the library, and sets info to the provider and domain that the test names. */
int wg_ofi_find(struct wg_ofi_endpoint *);
int wg_ofi_list(const char *prefix, struct wg_device *, int max, struct wg_error *);

/* Turns on cxi's writes with data. It must come before libfabric first looks for providers. */
void wg_ofi_cxi_enable_data(void);
/* Keeps that from slowing a test that has no such writes. */
void wg_ofi_cxi_leave_out_data(struct fi_info *);
/* Says why cxi has no writes with data, or gives NULL. */
const char *wg_ofi_cxi_lacks_data(void);

/* Makes the libfabric endpoint that info describes, bound and enabled. Gives libfabric's result. */
int wg_ofi_create(struct wg_ofi_endpoint *, struct fi_info *);
int wg_ofi_listen(struct wg_ofi_endpoint *);
int wg_ofi_connect(struct wg_endpoint *, const void *address, size_t len);

/* Sets the loop. */
void wg_ofi_choose_loop(struct wg_ofi_endpoint *);
/* These three are steps, in the sense of loops.h. Progress never gives WG_OK. */
int wg_ofi_progress(struct wg_ofi_endpoint *);
int wg_ofi_send_note(struct wg_ofi_endpoint *, enum wg_ofi_note, uint64_t count);
int wg_ofi_post_receives(struct wg_ofi_endpoint *);
/* Posts the receive for the next note. */
int wg_ofi_expect_note(struct wg_ofi_endpoint *);

#endif
