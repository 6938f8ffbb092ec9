#include "round.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>

/* How long a wait lasts before each thing is tried, in microseconds. */
#define POLL_EVERY 25
#define SLEEP_AFTER 2000
#define CROWDED_STREAM_SLEEP_AFTER 50

#define PRIMING_AT_MOST 25000 /* microseconds */

/*
 * For polls_queue, in cycles. On AMD, back-to-back polls of a shared-memory queue hold
 * up the very store that they wait for, so UCT's are left a gap apart. On Zen 5 that
 * takes up to a fifth off the latency, where a PAUSE adds to it; UCX 1.22 gains more than
 * 1.13. Staggering (loops.h) adds a few percent, so only slices have it.
 */
#define UCT_GAP 16
#define STAGGER 127

static int watch_control(struct wg_endpoint *ep, const struct wg_round *r)
{
    struct pollfd control = {ep->control_fd, r->role == WG_SERVE ? POLLIN | POLLRDHUP : POLLRDHUP, 0};
    if (poll(&control, 1, 0) <= 0)
        return WG_AGAIN;
    return control.revents == POLLIN ? WG_ROUND_OVER : WG_HANGUP;
}

int wg_idle(struct wg_endpoint *ep, struct wg_round *r, bool first)
{
    uint64_t now = wg_ticks();
    if (first || ep->activity != r->idle_activity) {
        r->idle_since = r->idle_polled = now;
        r->idle_activity = ep->activity;
    }
    uint64_t waited = now - r->idle_since;
    if (now - r->idle_polled >= POLL_EVERY * r->microsecond) {
        r->idle_polled = now;
        int status = watch_control(ep, r);
        if (status != WG_AGAIN)
            return status;
        if (waited > r->timeout)
            return WG_STALLED;
    }
    const struct wg_params *p = &ep->params;
    uint64_t patience = p->crowded && !p->ping_pong ? CROWDED_STREAM_SLEEP_AFTER : SLEEP_AFTER;
    if (ep->sleep && (p->sleep || waited > patience * r->microsecond)) {
        int status = ep->sleep(ep);
        return status < 0 ? status : WG_AGAIN;
    }
    if (p->crowded)
        sched_yield();
    return WG_AGAIN;
}

static long involuntary_switches(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nivcsw : 0;
}

/*
 * On AMD, loads of a line in quick succession hold up the store that is waited
 * for. Intel's PAUSE lasts up to 160 cycles, which would be added to the latency.
 */
static bool pause_helps(void)
{
#if defined(__x86_64__)
    return __builtin_cpu_is("amd");
#else
    return false;
#endif
}

static unsigned spins_for(const struct wg_endpoint *ep)
{
    const struct wg_params *p = &ep->params;
    if (p->sleep && ep->sleep)
        return 1;
    if (ep->polls_kernel)
        return 32;
    return p->crowded ? 64 : 1024;
}

static uint64_t to_ticks(double seconds, double rate)
{
    return seconds * rate < 0x1p62 ? (uint64_t)(seconds * rate) : UINT64_MAX;
}

static int run_here(struct wg_endpoint *ep, struct wg_order *order, struct wg_meter *meter)
{
    const double rate = wg_ticks_per_second();
    struct wg_round r = {
        .role = order->role,
        .microsecond = to_ticks(1e-6, rate),
        .span = to_ticks(4e-6, rate),
        .timeout = to_ticks(order->timeout, rate),
        .spins = spins_for(ep),
        .pause = ep->polls_memory && pause_helps(),
        .meter = meter,
    };
    if (ep->polls_queue && pause_helps()) {
        r.gap = ep->params.api == WG_UCT ? UCT_GAP : 0; /* UCP's polls are long enough as they are */
        r.stagger = order->slice ? STAGGER : 0;
    }
    if (r.span < 256) /* a slow counter, as on many Arm machines */
        r.span = 256;

    if (order->role == WG_DRIVE && order->warmup_count) {
        r.count = ep->priming;
        r.duration = PRIMING_AT_MOST * r.microsecond;
        int status = ep->priming ? ep->loop->run(ep, &r) : WG_OK;
        ep->priming = 0;
        r.count = order->warmup_count;
        r.duration = to_ticks(order->warmup_seconds, rate);
        if (status != WG_OK || (status = ep->loop->run(ep, &r)) != WG_OK)
            return status;
        memset(meter, 0, sizeof *meter);
    }

    const uint64_t sent = ep->sent;
    const long switches = involuntary_switches();
    r.count = order->count;
    r.duration = to_ticks(order->seconds, rate);
    int status = ep->loop->run(ep, &r);
    order->context_switches = involuntary_switches() - switches;
    order->done = ep->sent - sent;
    order->start = r.start;
    order->end = r.end;
    wg_meter_close_span(meter);
    return status == WG_ROUND_OVER ? WG_OK : status;
}

struct errand {
    struct wg_endpoint *ep;
    struct wg_order *order;
    struct wg_meter *meter;
    int status;
};

static void *run_with_own_files(void *arg)
{
    struct errand *e = arg;
    unshare(CLONE_FILES); /* where a sandbox refuses, the round is only a little slower */
    e->status = run_here(e->ep, e->order, e->meter);
    return NULL;
}

/*
 * Where threads share their descriptors, as Go's do, the kernel counts the users of
 * a file in every call on it. That adds 3% to a ping-pong over tcp, which a program
 * of one thread does not pay. So a stretch gets a thread with a copy of the
 * descriptors, on the caller's CPU. A slice is too short to start one for, so in a
 * check both builds pay the 3%. What remains is about 0.6%, for the locks that libc
 * takes in any process with threads.
 */
int wg_run(struct wg_endpoint *ep, struct wg_order *order, struct wg_meter *meter)
{
    struct errand errand = {ep, order, meter, WG_OK};
    pthread_t thread;
    if (!ep->fixed_files || order->slice || pthread_create(&thread, NULL, run_with_own_files, &errand) != 0)
        return run_here(ep, order, meter);
    pthread_join(thread, NULL);
    return errand.status;
}

int wg_open(const struct wg_driver *driver, struct wg_endpoint *ep)
{
    return driver->open(ep);
}

int wg_connect(const struct wg_driver *driver, struct wg_endpoint *ep, const void *address, size_t len)
{
    return driver->connect(ep, address, len);
}

int wg_resize(const struct wg_driver *driver, struct wg_endpoint *ep)
{
    return driver->resize(ep);
}

void wg_close(const struct wg_driver *driver, struct wg_endpoint *ep)
{
    driver->close(ep);
}

int wg_list(const struct wg_driver *driver, const char *prefix, struct wg_device *devices, int max,
            struct wg_error *error)
{
    return driver->list ? driver->list(prefix, devices, max, error) : 0;
}

const char *wg_version(const struct wg_driver *driver)
{
    return driver->version ? driver->version() : "";
}
