/*
 * What a driver is.
 *
 * A driver moves numbered messages between two endpoints. It knows nothing of
 * clocks, peers or checking: the core finds the peer, carries the addresses,
 * fills and checks the buffers, and decides when to stop. A driver declares its
 * own flags and allocates its own buffers, so a new one is its own files and a
 * line in drivers.c.
 *
 * Each endpoint has a send area and a receive area, divided into slots. With
 * seq counting from 0 over the endpoint's whole life, operation seq is:
 *
 *   put, am, tag, stream   own send slot -> the peer's receive slot
 *   get                    the peer's send slot -> own receive slot
 *   add, fadd              add 1 to the word in the peer's receive slot
 *   swap                   store wg_lap(seq) + 1 there
 *   cswap                  the same, if it holds wg_lap(seq)
 *   bcast                  as a put, to every rank
 *   allreduce, alltoall    every rank's send slot -> every rank's receive slot
 *   pack                   own send slot -> own receive slot
 *
 * The word is params.size bytes (4 or 8), and a fetched value goes to the own
 * send slot. Both peers have the same parameters, so an offset means the same
 * on either side, and no size is ever taken from the peer.
 */
#ifndef WG_DRIVER_H
#define WG_DRIVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Changes whenever a driver written for the previous value would misbehave. */
#define WG_DRIVER_ABI 3

#ifdef __SANITIZE_ADDRESS__ /* inlined, every loop would be instrumented anew, for minutes */
#define WG_INLINE static inline
#else
#define WG_INLINE static inline __attribute__((always_inline))
#endif
#define WG_LIKELY(x) __builtin_expect(!!(x), 1)
#define WG_UNLIKELY(x) __builtin_expect(!!(x), 0)

#define WG_NAME_MAX 128
#define WG_PATH_MAX 4096
#define WG_TEXT_MAX 1024
#define WG_PIECES_MAX 256
#define WG_RAILS_MAX 16
#define WG_OPTIONS_MAX 16
#define WG_KEY_BYTES 16

enum wg_status {
    WG_OK = 0,
    WG_AGAIN = 1,        /* not yet: call again */
    WG_FAILED = -1,      /* it should have worked */
    WG_UNAVAILABLE = -2, /* this machine lacks something: the case is skipped */
    WG_UNSUPPORTED = -3, /* the transport cannot do this, on any machine */
    WG_HANGUP = -4,      /* the core's own: the peer went away, */
    WG_STALLED = -5,     /* or nothing moved for too long */
};

/* The interface that a test is named after. */
enum wg_api { WG_UCT, WG_UCP, WG_MPI, WG_APIS };

enum wg_op {
    WG_PUT, WG_GET, WG_AM, WG_ADD, WG_FADD, WG_SWAP, WG_CSWAP, WG_TAG, WG_TAG_SYNC, WG_STREAM,
    WG_BARRIER, WG_BCAST, WG_ALLREDUCE, WG_ALLTOALL, WG_PACK,
};

#define WG_BIT(n) (1u << (n))
#define WG_ATOMICS (WG_BIT(WG_ADD) | WG_BIT(WG_FADD) | WG_BIT(WG_SWAP) | WG_BIT(WG_CSWAP))
#define WG_COLLECTIVES (WG_BIT(WG_BARRIER) | WG_BIT(WG_BCAST) | WG_BIT(WG_ALLREDUCE) | WG_BIT(WG_ALLTOALL))

/* WG_ANY_LAYOUT leaves the choice to the driver. */
enum wg_layout { WG_ANY_LAYOUT, WG_SHORT, WG_SHORT_IOV, WG_BCOPY, WG_ZCOPY, WG_CONTIG, WG_IOV, WG_VECTOR, WG_INDEXED };

/* Where the slots of an area are. */
struct wg_area {
    size_t bytes;   /* of the whole area */
    size_t pitch;   /* from one slot to the next */
    uint64_t mask;  /* the number of slots, a power of two, less one */
    unsigned shift; /* log2 of the number of slots */
    size_t stride;  /* from one piece of a message to the next; 0 packs them */
    bool shuffled;  /* set by a driver that takes its slots by wg_shuffle */
};

/*
 * One of a driver's own flags. It is a switch unless it has choices or a most.
 * Its value is in params.options, at its place in the driver's table: 1 for a
 * switch that is on, the index of a choice, or the number. One that was not
 * given is 0, except that a number is then WG_UNSET.
 */
struct wg_option {
    const char *name, *letter; /* --name, and optionally -letter */
    const char *help;          /* with the name of its argument in backquotes */
    const char *choices[4];
    int most;
    bool local; /* it describes the host, so a server's own outranks its client's */
};

#define WG_UNSET (-1)

/* The options that only the drivers of rails.h know. */
struct wg_rails_params {
    unsigned count;
    char names[WG_RAILS_MAX][WG_NAME_MAX]; /* numeric addresses of this host, or DEVICE:PORT */
    bool random;                           /* otherwise round-robin */
    uint64_t seed, counter;                /* where the selector starts */
    bool stuck;                            /* a planted fault: the counter does not advance */
};

struct wg_params {
    enum wg_api api;
    enum wg_op op;
    bool ping_pong;     /* otherwise a stream of operations */
    bool bidirectional; /* both ends stream */
    bool initiator;     /* this end starts each exchange, and holds the clock */
    bool sleep;         /* -E sleep: block instead of spinning, where the driver can */
    bool crowded;       /* others may want this CPU */
    bool counted;       /* the test is counted, and not timed */

    size_t size; /* of a message: the sum of its pieces */
    size_t pieces[WG_PIECES_MAX];
    unsigned piece_count;
    enum wg_layout send_layout, recv_layout;
    struct wg_area send, recv;

    unsigned outstanding; /* -O, at least 1: operations started and not complete */
    unsigned window;      /* -W, at least 1: active messages sent and not consumed */
    int header;           /* -H, or -1 */
    unsigned thread, threads; /* each thread has an endpoint of its own */

    char transport[WG_NAME_MAX]; /* -x, or "" */
    char device[WG_NAME_MAX];    /* -d, or "" */
    char prefix[WG_PATH_MAX];    /* the build to load, or "" for the system's */
    /* The numeric addresses by which the peers found each other. */
    char local_host[WG_NAME_MAX], peer_host[WG_NAME_MAX];
    uint8_t key[WG_KEY_BYTES]; /* a secret of this pair of endpoints */

    int options[WG_OPTIONS_MAX]; /* the driver's own: see wg_option */
    struct wg_rails_params rails;
};

struct wg_error {
    char text[WG_TEXT_MAX];
};

struct wg_loop;

/* The first member of each driver's own endpoint, which starts out zeroed. */
struct wg_endpoint {
    /* Set by the driver's open; the areas may wait until its connect. */
    char *send, *recv; /* zeroed, page-aligned, params.send.bytes and params.recv.bytes long */
    const struct wg_loop *loop; /* made with loops.h */
    const void *address;        /* for the peer's connect; at most 64 KiB */
    size_t address_len;
    bool passive;      /* the target of this stream cannot count what arrives */
    /* Optional. The operations that it takes to touch every buffer once. They
     * precede the first warm-up, which in a short launch is too short for that. */
    uint64_t priming;
    bool blocks;       /* recv waits, so a count calls it only for a message that has been sent */
    bool polls_memory; /* a wait does nothing but load a line that the peer will store to */
    bool polls_queue;  /* a ping-pong whose every poll is a call into UCX that loads such a line */
    bool polls_kernel; /* each poll is a system call, so a wait looks for the end of its round after fewer */
    bool fixed_files;  /* the loops make system calls, and neither open nor close a descriptor */
    bool revised;      /* timed in one stretch, this loop's figures have a version of their own */
    /* Optional. Blocks until there may be work, control_fd is readable or a few
     * milliseconds have passed. It is called as soon as a loop has to wait under
     * params.sleep, and otherwise only after a long wait. */
    int (*sleep)(struct wg_endpoint *);
    char detail[2 * WG_NAME_MAX]; /* optional: what was chosen, as in "posix/memory, short" */

    /* Optional. A driver that moves a message in parts counts them here, so
     * that a slow link is not taken for a dead one. */
    uint64_t activity;

    /* Set by the core. */
    bool deliver; /* a handler that would only look at a message must copy it to its slot */
    int control_fd;
    uint64_t sent, received; /* as of the end of the last loop */
    struct wg_params params;
    struct wg_error error;
};

/* One line of --list. */
struct wg_device {
    char transport[WG_NAME_MAX];
    char device[WG_NAME_MAX];
    char note[WG_NAME_MAX];
    unsigned ops; /* WG_BIT of each operation, or 0 for all of the driver's */
};

/* Functions give a wg_status, and set the error's text for a negative one. */
struct wg_driver {
    unsigned abi; /* WG_DRIVER_ABI */
    const char *name;
    const char *summary;
    unsigned ops[WG_APIS]; /* by wg_api: WG_BIT of each operation that it can do */
    bool can_sleep;  /* it honours params.sleep, so the peers may share a CPU */
    bool no_data;    /* nothing arrives, so nothing can be checked */
    bool yields;     /* it need not spin, so it gives way wherever it has no CPU of its own */
    unsigned depth;  /* the default -O of a bandwidth or rate test, or 0 for the test's own */
    const struct wg_option *options; /* optional; ends with one that has no name */
    size_t endpoint_size;

    /* Allocates the areas, and prepares the address. */
    int (*open)(struct wg_endpoint *);
    /* Takes the peer's address, which is not to be trusted. Both ends are in
     * connect at the same time, and no loop runs until both have returned. */
    int (*connect)(struct wg_endpoint *, const void *address, size_t len);
    /* Called after every open, even one that failed. It must end in bounded
     * time though the peer be dead. */
    void (*close)(struct wg_endpoint *);

    /* Optional. Takes up a new size and new areas in params, between two rounds
     * and with the peer doing the same. It is cheaper than a new endpoint. After
     * a failure, which may mean only that this test cannot do it, close follows. */
    int (*resize)(struct wg_endpoint *);

    /* Optional. Fills in at most max devices, and gives their number. */
    int (*list)(const char *prefix, struct wg_device *, int max, struct wg_error *);
    /* Optional. The loaded libraries whose file names start with one of these
     * are reported, with their build ids, as being of this version. */
    const char *libraries[8];
    const char *(*version)(void);
};

/* Gives the drivers in turn, from 0, and then NULL. */
const struct wg_driver *wg_nth_driver(int n);

/* Sets the error's text and gives status back. */
int wg_fail(struct wg_error *, int status, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* Zeroed, page-aligned private memory that is already faulted in, or NULL. */
void *wg_alloc(size_t bytes);
void wg_free(void *, size_t bytes);

/* For a driver with no allocator of its own: both areas from wg_alloc. */
int wg_alloc_areas(struct wg_endpoint *);
void wg_free_areas(struct wg_endpoint *);

/* For a driver that cannot gather: refuses a message whose pieces have gaps. */
int wg_need_packed(struct wg_endpoint *);

/*
 * Loads soname from prefix's lib, lib64 or multiarch folder and from nowhere
 * else, or from the system's where prefix is "". Load a library's dependencies
 * first, or the loader may take them from another build. A library that the
 * system lacks is WG_UNAVAILABLE, with the package to install; one that a
 * prefix lacks is WG_FAILED.
 */
int wg_dlopen(const char *prefix, const char *soname, const char *package, void **handle, struct wg_error *);

WG_INLINE size_t wg_offset(const struct wg_area *area, uint64_t seq)
{
    return (seq & area->mask) * area->pitch;
}

/*
 * Gives the number whose slot operation seq takes, where each lap visits the
 * slots in an uneven order. A prefetcher would follow an even one, and fetch the
 * next lines while the peer needs them: on Zen 4 that adds 40% to a ping-pong.
 */
WG_INLINE uint64_t wg_shuffle(const struct wg_area *area, uint64_t seq)
{
    const uint64_t place = seq & area->mask;
    return seq - place + (place * (place + 1) / 2 & area->mask);
}

WG_INLINE char *wg_send_slot(const struct wg_endpoint *ep, uint64_t seq)
{
    return ep->send + wg_offset(&ep->params.send, seq);
}

WG_INLINE char *wg_recv_slot(const struct wg_endpoint *ep, uint64_t seq)
{
    return ep->recv + wg_offset(&ep->params.recv, seq);
}

/* How many operations used seq's receive slot before it. */
WG_INLINE uint64_t wg_lap(const struct wg_endpoint *ep, uint64_t seq)
{
    return seq >> ep->params.recv.shift;
}

/*
 * The target of a put ping-pong sees only memory, so the last byte of each
 * message is a mark that differs from the one that the slot held before.
 */
WG_INLINE uint8_t wg_mark(const struct wg_endpoint *ep, uint64_t seq)
{
    return (uint8_t)(wg_lap(ep, seq) + 1);
}

/* Marks the message in its send slot, and gives the slot. */
WG_INLINE char *wg_marked_slot(const struct wg_endpoint *ep, uint64_t seq)
{
    const struct wg_params *p = &ep->params;
    size_t end = p->size;
    if (WG_UNLIKELY(p->send.stride))
        end = (p->piece_count - 1) * p->send.stride + p->pieces[p->piece_count - 1];
    char *slot = wg_send_slot(ep, seq);
    slot[end - 1] = (char)wg_mark(ep, seq);
    return slot;
}

WG_INLINE bool wg_put_arrived(const struct wg_endpoint *ep, uint64_t seq)
{
    const uint8_t *last = (const uint8_t *)wg_recv_slot(ep, seq) + ep->params.size - 1;
    return __atomic_load_n(last, __ATOMIC_ACQUIRE) == wg_mark(ep, seq);
}

WG_INLINE bool wg_add_arrived(const struct wg_endpoint *ep, uint64_t seq)
{
    const void *word = wg_recv_slot(ep, seq);
    if (ep->params.size == sizeof(uint32_t))
        return __atomic_load_n((const uint32_t *)word, __ATOMIC_ACQUIRE) != (uint32_t)wg_lap(ep, seq);
    return __atomic_load_n((const uint64_t *)word, __ATOMIC_ACQUIRE) != wg_lap(ep, seq);
}

#endif
