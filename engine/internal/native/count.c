#include "count.h"

#include <alloca.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>

#define PAGE 4096
#define LONGEST_CALL (8 * WG_COUNT_LIMIT) /* one call may do the work of several messages */
#define IDLE_PATHS 64
#define CALLS_A_TURN 1024
#define RUNTIME_SECONDS 0.01 /* more than Go's own threads take, to finish collecting garbage */

struct baton {
    uint64_t seq;  /* the iteration that the sender is at */
    bool finished; /* the sender is past the counted ones */
    bool stop;
};

/* What the threads other than this one have used. */
struct others {
    long wakeups;
    double seconds, own_seconds;
};

struct counter {
    struct wg_endpoint *ep;
    struct wg_count *count;
    uint64_t first, end; /* the counted iterations */
    uint64_t seq;
    bool midway; /* the first of a ping-pong iteration's two steps is done */
    bool flushed;
    struct baton peer;
    uint64_t moved_at; /* in nanoseconds */

    enum { COLD, WARM, LEAD_IN, COUNTED, OVER } phase;
    struct others began[OVER + 1];

    uint64_t idle_paths[IDLE_PATHS];
    unsigned idle_count;
};

static double cpu_seconds(clockid_t clock)
{
    struct timespec t;
    clock_gettime(clock, &t);
    return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

static struct others others_now(void)
{
    struct rusage all, own;
    getrusage(RUSAGE_SELF, &all);
    getrusage(RUSAGE_THREAD, &own);
    const double own_seconds = cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
    return (struct others){all.ru_nvcsw - own.ru_nvcsw, cpu_seconds(CLOCK_PROCESS_CPUTIME_ID) - own_seconds, own_seconds};
}

/* Whether other threads woke for most of a phase's iterations, or spun for more than spare seconds. */
static bool others_worked(const struct counter *c, unsigned phase, uint64_t iterations, double spare)
{
    const struct others from = c->began[phase], to = c->began[phase + 1];
    return to.wakeups - from.wakeups > (long)iterations * 3 / 4 || to.seconds - from.seconds > (to.own_seconds - from.own_seconds) / 4 + spare;
}

/* A thread that only keeps time wakes often while the tracing lasts, but not in the short warm-up. */
static bool others_kept_step(const struct counter *c)
{
    return c->phase == OVER && others_worked(c, WARM, c->count->warmup / 2, 0) &&
           others_worked(c, COUNTED, c->count->counted, RUNTIME_SECONDS);
}

static void enter_phase(struct counter *c)
{
    const uint64_t starts[] = {[WARM] = c->count->warmup / 2, [LEAD_IN] = c->count->warmup, [COUNTED] = c->first, [OVER] = c->end};
    while (c->phase < OVER && c->seq >= starts[c->phase + 1]) {
        c->began[++c->phase] = others_now();
        if (c->phase == LEAD_IN)
            wg_trace_begin();
        else if (c->phase == COUNTED)
            c->count->trace.length = 0;
        else if (c->phase == OVER)
            wg_trace_end();
    }
}

static bool tracing(const struct counter *c)
{
    return c->phase == LEAD_IN || c->phase == COUNTED;
}

/*
 * A step that gives WG_AGAIN may have done part of the work, such as one
 * fragment. But the peer is stopped, so the work runs out, and a poll that finds
 * nothing can be repeated for ever. This is how often a path must recur in one
 * turn to be taken for such a poll.
 */
static unsigned idle_repeats(const struct wg_params *p)
{
    const unsigned repeats = 8 + (unsigned)(p->size / 4096) + (p->ping_pong ? 0 : p->outstanding);
    return repeats < CALLS_A_TURN / 2 ? repeats : CALLS_A_TURN / 2;
}

static uint64_t path_from(const struct wg_trace *t, size_t start)
{
    uint64_t hash = 0;
    for (size_t i = start; i < t->length; i++)
        hash = (hash ^ hash >> 29 ^ t->at[i].address) * 0x9e3779b97f4a7c15u;
    return hash;
}

static bool is_idle(const struct counter *c, uint64_t path)
{
    for (unsigned i = 0; i < c->idle_count && i < IDLE_PATHS; i++)
        if (c->idle_paths[i] == path)
            return true;
    return false;
}

static int too_long(struct counter *c)
{
    return wg_fail(&c->ep->error, WG_UNSUPPORTED,
                   "a message of %zu bytes takes more than %d instructions at one end, which is too many to count; "
                   "count a smaller size", c->ep->params.size, WG_COUNT_LIMIT);
}

/* Calls a step until it is done or finds nothing, and leaves in the trace the calls that did something. */
static int trace_turn(struct counter *c, wg_step step)
{
    struct wg_trace *t = &c->count->trace;
    struct {
        uint64_t path;
        size_t start;
    } calls[CALLS_A_TURN];
    for (unsigned n = 0; n < CALLS_A_TURN; n++) {
        const size_t start = t->length;
        t->limit = start + LONGEST_CALL;
        const int status = wg_trace_step(t, step, c->ep, c->seq);
        if (t->untraceable && status >= 0)
            return wg_fail(&c->ep->error, WG_FAILED, "the library starts a thread or blocks signals as it moves "
                           "a message, which cannot be counted; time this case instead");
        if (status >= 0 && (t->too_long || t->length > c->count->counted * WG_COUNT_LIMIT))
            return too_long(c);
        if (status != WG_AGAIN)
            return status;
        calls[n].path = path_from(t, start);
        calls[n].start = start;
        unsigned repeats = 0, first = n;
        for (unsigned i = n + 1; i-- > 0;) {
            if (calls[i].path == calls[n].path) {
                repeats++;
                first = i;
            }
        }
        if (repeats >= idle_repeats(&c->ep->params))
            c->idle_paths[c->idle_count++ % IDLE_PATHS] = calls[n].path;
        if (is_idle(c, calls[n].path)) {
            t->length = calls[first].start;
            break;
        }
    }
    return WG_AGAIN;
}

static int attempt(struct counter *c, wg_step step)
{
    enter_phase(c);
    int status = WG_AGAIN;
    if (tracing(c))
        status = trace_turn(c, step);
    for (unsigned n = 0; !tracing(c) && status == WG_AGAIN && n < idle_repeats(&c->ep->params); n++)
        status = step(c->ep, c->seq);
    if (status == WG_OK)
        c->moved_at = wg_nanoseconds();
    /* The lead-in shows early what the rest would come to. */
    if (status >= 0 && c->phase == LEAD_IN && c->count->trace.length > c->count->lead_in * WG_COUNT_LIMIT)
        return too_long(c);
    return status;
}

/* A turn of a ping-pong ends with a send, so that the peer's first poll finds the message. */
static int ping_turn(struct counter *c)
{
    int status;
    if (c->midway) {
        if ((status = attempt(c, c->ep->loop->recv)) != WG_OK)
            return status;
        c->midway = false;
        if (++c->seq == c->end)
            return WG_ROUND_OVER;
    }
    c->midway = (status = attempt(c, c->ep->loop->send)) == WG_OK;
    return status;
}

static int pong_turn(struct counter *c)
{
    int status;
    if (!c->midway && (status = attempt(c, c->ep->loop->recv)) != WG_OK)
        return status;
    c->midway = (status = attempt(c, c->ep->loop->send)) != WG_OK;
    c->seq += status == WG_OK;
    return status;
}

/*
 * A stream is flushed early in its warm-up, or what piled up while the library was
 * connecting would stay piled up. It goes on until both ends have counted, so that
 * its last flush is no part of the count.
 */
static int pour_turn(struct counter *c)
{
    if (c->seq == c->count->warmup / 4 && !c->flushed) {
        const int status = attempt(c, c->ep->loop->flush);
        c->flushed = status == WG_OK;
        return status;
    }
    if (c->seq >= c->end && c->peer.finished) {
        const int status = attempt(c, c->ep->loop->flush);
        return status == WG_OK ? WG_ROUND_OVER : status;
    }
    const int status = attempt(c, c->ep->loop->send);
    c->seq += status == WG_OK;
    return status;
}

static int receive_turn(struct counter *c)
{
    if (c->ep->passive && c->seq != c->peer.seq) {
        c->seq = c->peer.seq;
        c->moved_at = wg_nanoseconds();
    }
    const int status = attempt(c, c->ep->loop->recv);
    c->seq += status == WG_OK;
    return status;
}

static int take_turn(struct counter *c)
{
    const struct wg_params *p = &c->ep->params;
    if ((double)(wg_nanoseconds() - c->moved_at) * 1e-9 > c->count->timeout)
        return WG_STALLED;
    if (p->initiator)
        return p->ping_pong ? ping_turn(c) : pour_turn(c);
    return p->ping_pong && !c->ep->passive ? pong_turn(c) : receive_turn(c);
}

/* One baton is ever under way, so the socket has room for it, and it arrives whole. */
static int pass_baton(struct counter *c, bool stop)
{
    const struct baton baton = {c->seq, c->seq >= c->end, stop};
    return send(c->ep->control_fd, &baton, sizeof baton, MSG_NOSIGNAL) == sizeof baton ? WG_OK : WG_HANGUP;
}

/* The peer's turn may be long, but the peer bounds it, and the caller bounds the whole. */
static int await_baton(struct counter *c)
{
    ssize_t n;
    do {
        poll(&(struct pollfd){c->ep->control_fd, POLLIN, 0}, 1, -1);
        n = recv(c->ep->control_fd, &c->peer, sizeof c->peer, 0);
    } while (n < 0 && (errno == EAGAIN || errno == EINTR));
    return n != sizeof c->peer ? WG_HANGUP : c->peer.stop ? WG_ROUND_OVER : WG_OK;
}

static __attribute__((noinline)) int take_turns(struct counter *c)
{
    int status = c->ep->params.initiator ? WG_OK : await_baton(c);
    while (status == WG_OK) {
        status = take_turn(c);
        if (status != WG_OK && status != WG_AGAIN)
            return pass_baton(c, true) == WG_OK ? status : WG_HANGUP;
        if ((status = pass_baton(c, false)) == WG_OK)
            status = await_baton(c);
    }
    return status;
}

int wg_count(struct wg_endpoint *ep, struct wg_count *count)
{
    struct counter c = {.ep = ep, .count = count, .first = count->warmup + count->lead_in, .moved_at = wg_nanoseconds()};
    c.end = c.first + count->counted;
    if (!(count->trace.at = malloc((count->counted * WG_COUNT_LIMIT + LONGEST_CALL) * sizeof *count->trace.at)))
        abort(); /* as Go would */

    /* memcpy's path depends on where in a page its bytes are, and the stack's place varies with the environment. */
    void *padding = alloca((uintptr_t)__builtin_frame_address(0) % PAGE);
    __asm__ volatile("" : : "r"(padding) : "memory");
    const int status = take_turns(&c);

    enter_phase(&c);
    if (tracing(&c))
        wg_trace_end();
    count->other_threads = others_kept_step(&c);
    /* The last answer may be complete only once its receipt is read, as in a rendezvous. */
    if (status == WG_ROUND_OVER && !ep->params.initiator && !c.midway && !ep->blocks)
        for (unsigned n = 0; n < idle_repeats(&ep->params) && ep->loop->recv(ep, c.seq) == WG_AGAIN; n++)
            continue;
    return status == WG_ROUND_OVER ? WG_OK : status;
}

void wg_count_free(struct wg_count *count)
{
    free(count->trace.at);
}
