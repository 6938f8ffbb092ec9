/*
 * UCT has no stable interface, and its data path is inline in its headers, so
 * the driver depends on how its structures are laid out. No version number says
 * when that changes. Each build is therefore tried out: the driver makes its
 * calls over the self transport, and looks at what they do. A wrong layout may
 * crash, so this happens in a child process.
 */
#include "ucx.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRUST_VARIABLE "WIREGAUGE_TRUST_UCT"
#define CPU_SECONDS 2

static char text[] = "sixteen letters."; /* what every message holds */
#define LENGTH (sizeof text - 1)

static size_t pack(void *to, void *from)
{
    memcpy(to, from, LENGTH);
    return LENGTH;
}

static void unpack(void *to, const void *from, size_t length)
{
    memcpy(to, from, length);
}

static ucs_status_t on_message(void *arg, void *data, size_t length, unsigned flags)
{
    struct wg_ucx_endpoint *e = arg;
    (void)flags;
    e->arrived += length == LENGTH && memcmp(data, text, LENGTH) == 0;
    return UCS_OK;
}

static unsigned on_progress(void *called)
{
    *(bool *)called = true;
    return 0;
}

static bool opens(struct wg_ucx_endpoint *e)
{
    struct wg_uct *u = &e->uct;
    uct_tl_resource_desc_t self;
    return wg_uct_find_self(e, &self) &&
           wg_ucx.ucs_async_context_create(UCS_ASYNC_MODE_THREAD_SPINLOCK, &u->async) == UCS_OK &&
           wg_ucx.uct_worker_create(u->async, UCS_THREAD_MODE_SINGLE, &u->worker) == UCS_OK &&
           wg_uct_open_interface(e, u->md, &self, &u->iface) == UCS_OK;
}

static bool has_attributes(struct wg_ucx_endpoint *e)
{
    const uint64_t flags = UCT_IFACE_FLAG_AM_SHORT | UCT_IFACE_FLAG_AM_BCOPY | UCT_IFACE_FLAG_PUT_SHORT | UCT_IFACE_FLAG_GET_BCOPY;
    const uct_iface_attr_t *a = &e->uct.attr;
    return wg_ucx.uct_iface_query(e->uct.iface, &e->uct.attr) == UCS_OK && (a->cap.flags & flags) == flags &&
           a->cap.put.max_short >= LENGTH && a->cap.get.max_bcopy >= LENGTH && a->cap.am.max_short >= LENGTH &&
           a->cap.atomic64.fop_flags & WG_BIT(UCT_ATOMIC_OP_CSWAP) && a->iface_addr_len > 0 && a->iface_addr_len < 1024;
}

/* iface_query comes after every function that the driver calls, so it shows one added or removed anywhere. */
static bool has_table(struct wg_ucx_endpoint *e)
{
    uct_iface_attr_t again = {0};
    return e->uct.iface->ops.iface_query(e->uct.iface, &again) == UCS_OK && again.cap.flags == e->uct.attr.cap.flags;
}

static bool connects(struct wg_ucx_endpoint *e)
{
    struct wg_uct *u = &e->uct;
    const uct_ep_params_t params = {
        .field_mask = UCT_EP_PARAM_FIELD_IFACE | UCT_EP_PARAM_FIELD_DEV_ADDR | UCT_EP_PARAM_FIELD_IFACE_ADDR,
        .iface = u->iface,
        .dev_addr = (void *)e->peer.bytes,
        .iface_addr = (void *)e->own.bytes,
    };
    return wg_ucx.uct_iface_get_address(u->iface, (void *)e->own.bytes) == UCS_OK &&
           wg_ucx.uct_ep_create(&params, &u->ep) == UCS_OK && u->ep->iface == u->iface;
}

static bool sends_messages(struct wg_ucx_endpoint *e)
{
    const uct_iface_ops_t *ops = &e->uct.iface->ops;
    const uct_iov_t pieces[] = {{.buffer = text, .length = 3, .count = 1}, {.buffer = text + 3, .length = LENGTH - 3, .count = 1}};
    uint64_t header;
    memcpy(&header, text, sizeof header);
    return wg_ucx.uct_iface_set_am_handler(e->uct.iface, WG_UCX_MESSAGE, on_message, e, 0) == UCS_OK &&
           ops->ep_am_short(e->uct.ep, WG_UCX_MESSAGE, header, text + sizeof header, LENGTH - sizeof header) == UCS_OK &&
           ops->ep_am_short_iov(e->uct.ep, WG_UCX_MESSAGE, pieces, 2) == UCS_OK &&
           ops->ep_am_bcopy(e->uct.ep, WG_UCX_MESSAGE, pack, text, 0) == LENGTH && e->arrived == 3;
}

/* Within one process an address needs no key. */
static bool puts_and_gets(struct wg_ucx_endpoint *e)
{
    const uct_iface_ops_t *ops = &e->uct.iface->ops;
    char first[LENGTH] = "", second[LENGTH] = "", third[LENGTH] = "";
    return ops->ep_put_short(e->uct.ep, text, LENGTH, (uintptr_t)first, 0) == UCS_OK &&
           ops->ep_put_bcopy(e->uct.ep, pack, first, (uintptr_t)second, 0) == LENGTH &&
           ops->ep_get_bcopy(e->uct.ep, unpack, third, LENGTH, (uintptr_t)second, 0, NULL) == UCS_OK &&
           ops->ep_flush(e->uct.ep, 0, NULL) == UCS_OK && memcmp(third, text, LENGTH) == 0;
}

/* Each word is about to carry into its next half, which tells the two widths apart. */
static bool does_atomics(struct wg_ucx_endpoint *e)
{
    const uct_iface_ops_t *ops = &e->uct.iface->ops;
    uct_ep_h ep = e->uct.ep;
    uint64_t wide = UINT32_MAX, old;
    uint32_t narrow[2] = {UINT32_MAX, 0}, narrow_old;
    return ops->ep_atomic64_post(ep, UCT_ATOMIC_OP_ADD, 1, (uintptr_t)&wide, 0) == UCS_OK &&
           ops->ep_atomic_cswap64(ep, 1ul << 32, 5, (uintptr_t)&wide, 0, &old, NULL) == UCS_OK &&
           ops->ep_atomic64_fetch(ep, UCT_ATOMIC_OP_SWAP, 7, &old, (uintptr_t)&wide, 0, NULL) == UCS_OK && old == 5 && wide == 7 &&
           ops->ep_atomic32_post(ep, UCT_ATOMIC_OP_ADD, 1, (uintptr_t)narrow, 0) == UCS_OK &&
           ops->ep_atomic_cswap32(ep, 0, 5, (uintptr_t)narrow, 0, &narrow_old, NULL) == UCS_OK &&
           ops->ep_atomic32_fetch(ep, UCT_ATOMIC_OP_SWAP, 7, &narrow_old, (uintptr_t)narrow, 0, NULL) == UCS_OK &&
           narrow_old == 5 && narrow[0] == 7 && narrow[1] == 0;
}

static bool makes_progress(struct wg_ucx_endpoint *e)
{
    static bool called;
    int id = -1;
    wg_ucx.uct_worker_progress_register_safe(e->uct.worker, on_progress, &called, 0, &id);
    for (int i = 0; wg_ucx.callback_pitch && i < 3; i++)
        wg_uct_progress(&e->uct);
    return called;
}

static const struct {
    const char *subject;
    bool (*works)(struct wg_ucx_endpoint *);
} trials[] = {
    {"the parameters of an interface", opens},
    {"the attributes of an interface", has_attributes},
    {"the table of an interface's functions", has_table},
    {"its endpoints", connects},
    {"the calls that send messages", sends_messages},
    {"the calls that put and get", puts_and_gets},
    {"the atomic calls", does_atomics},
    {"the queue of progress callbacks", makes_progress},
};

#define TRIALS (sizeof trials / sizeof *trials)

/* Counts the trials that pass, in memory that the parent reads. Go's signal handlers are of no use without its threads. */
static _Noreturn void run_trials(volatile unsigned *passed)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGVTALRM};
    static struct wg_ucx_endpoint e;
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        signal(fatal[i], SIG_DFL);
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = CPU_SECONDS}, NULL);
    while (*passed < TRIALS && trials[*passed].works(&e))
        ++*passed;
    _exit(0);
}

static int try_out(struct wg_error *error)
{
    /* This loads UCT's modules, which the child would otherwise do for itself alone. */
    uct_component_h *components;
    unsigned count;
    if (wg_ucx.uct_query_components(&components, &count) == UCS_OK)
        wg_ucx.uct_release_component_list(components);
    unsigned *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return wg_fail(error, WG_FAILED, "no memory to try out UCX %s", wg_ucx.version);
    const pid_t child = fork();
    if (child == 0)
        run_trials(shared);
    const int cause = errno;
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    const unsigned passed = *shared;
    munmap(shared, sizeof *shared);
    if (child < 0)
        return wg_fail(error, WG_FAILED, "cannot start a process to try out UCX %s: %s", wg_ucx.version, strerror(cause));
    if (passed >= TRIALS)
        return WG_OK;
    return wg_fail(error, WG_FAILED,
                   "UCX %s has changed %s in UCT, so the ucx driver cannot run UCT tests on it. "
                   "UCP tests still work, and so does its own ucx_perftest: see ci/suites/ucx-perftest.yaml",
                   wg_ucx.version, trials[passed].subject);
}

static int verdict;
static struct wg_error reason;

static void decide(void)
{
    verdict = getenv(TRUST_VARIABLE) ? WG_OK : try_out(&reason);
}

int wg_uct_check_abi(struct wg_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, decide);
    if (verdict != WG_OK)
        *error = reason;
    return verdict;
}
