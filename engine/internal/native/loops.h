/*
 * The timed loops. A driver writes up to three WG_INLINE functions that never
 * block, and the macros at the end compile them into a loop of their own, with
 * no indirect call in it. Each gives WG_OK, WG_AGAIN or an error.
 *
 *   send(ep, seq)   Starts operation seq. Where params.outstanding or
 *                   params.window forbids it, or resources are short, it makes
 *                   progress and gives WG_AGAIN, and is called with seq again.
 *   recv(ep, seq)   Makes progress, and gives WG_OK once message seq is here.
 *                   At a passive target it always gives WG_AGAIN.
 *   flush(ep, n)    Makes progress, and gives WG_OK once the n operations ever
 *                   started are complete at the target.
 *
 * The responder is not told how many messages will come. It calls recv until
 * the initiator says, over the control connection, that the round is over; so a
 * receive may stay posted from one round to the next, and at close.
 */
#ifndef WG_LOOPS_H
#define WG_LOOPS_H

#include "clock.h"
#include "driver.h"
#include "meter.h"

enum wg_role {
    WG_DRIVE, /* start count operations, or as many as fit in duration */
    WG_SERVE, /* respond until the control connection has something to say */
    WG_DRAIN, /* respond until count messages have ever been received */
};

/* One entry into a loop. Times are in ticks. */
struct wg_round {
    enum wg_role role;
    uint64_t count, duration;
    uint64_t microsecond;
    uint64_t span;    /* the shortest time that the counter measures finely */
    uint64_t timeout; /* of a wait in which nothing moves */
    unsigned spins;   /* between two calls of wg_idle */
    bool pause;       /* between two polls */
    unsigned gap;     /* cycles, likewise */
    unsigned stagger; /* a mask for the cycles from a send to the first poll for its answer */
    struct wg_meter *meter;

    uint64_t start, end; /* the result of WG_DRIVE */

    uint64_t idle_since, idle_polled, idle_activity; /* wg_idle's own */
};

/* wg_idle's word for the end of WG_SERVE. */
#define WG_ROUND_OVER 2

/*
 * The slow path of a wait: it watches the control connection and the time-out.
 * Gives WG_AGAIN to go on waiting.
 */
int wg_idle(struct wg_endpoint *, struct wg_round *, bool first);

typedef int (*wg_step)(struct wg_endpoint *, uint64_t);

/* A timed loop, and the steps that it was compiled from, which count.c calls one at a time. */
struct wg_loop {
    int (*run)(struct wg_endpoint *, struct wg_round *);
    wg_step send, recv, flush;
};

WG_INLINE void wg_waste(unsigned cycles)
{
    for (; cycles; cycles--)
        __asm__ volatile("" : "+r"(cycles));
}

/*
 * Two ends that poll in step keep one rhythm for a whole launch, and another in the
 * next, a few percent apart. An uneven wait while the message is in flight mixes them.
 */
WG_INLINE void wg_stagger(const struct wg_round *r, uint64_t seq)
{
    if (r->stagger)
        wg_waste((unsigned)(seq * seq * 0x9e3779b97f4a7c15u >> 48) & r->stagger);
}

/* Repeats a step until it is done. */
WG_INLINE int wg_await(struct wg_endpoint *ep, struct wg_round *r, wg_step step, uint64_t seq)
{
    unsigned spins = 0;
    bool first = true;
    int status;
    while ((status = step(ep, seq)) == WG_AGAIN) {
#if defined(__x86_64__)
        if (r->pause)
            __builtin_ia32_pause();
#endif
        wg_waste(r->gap);
        if (WG_UNLIKELY(++spins >= r->spins)) {
            if ((status = wg_idle(ep, r, first)) != WG_AGAIN)
                break;
            spins = 0;
            first = false;
        }
    }
    return status;
}

/*
 * The clock is read just after each send, while the message is in flight, where
 * it costs nothing. The first send and the last wait make one sample together.
 */
WG_INLINE int wg_ping(struct wg_endpoint *ep, struct wg_round *r, wg_step send, wg_step recv)
{
    const uint64_t first = ep->sent, start = wg_ticks();
    uint64_t seq = first, last = start, head = 0;
    int status;
    do {
        if (WG_UNLIKELY((status = wg_await(ep, r, send, seq)) != WG_OK))
            return status;
        uint64_t now = wg_ticks();
        if (WG_LIKELY(seq != first))
            wg_meter_add(r->meter, now - last, 1, r->span);
        else
            head = now - last;
        last = now;
        wg_stagger(r, seq);
        if (WG_UNLIKELY((status = wg_await(ep, r, recv, seq)) != WG_OK))
            return status;
    } while (++seq - first < r->count && last - start < r->duration);
    uint64_t end = wg_ticks();
    wg_meter_add(r->meter, head + end - last, 1, r->span);
    r->start = start;
    r->end = end;
    ep->sent = ep->received = seq;
    return WG_OK;
}

/* Receives, and answers each message where there is a reply function. */
WG_INLINE int wg_respond(struct wg_endpoint *ep, struct wg_round *r, wg_step recv, wg_step reply, bool replies)
{
    const uint64_t count = r->count;
    uint64_t seq = ep->received;
    int status = WG_OK;
    for (; seq < count; seq++) {
        if (WG_UNLIKELY((status = wg_await(ep, r, recv, seq)) != WG_OK))
            break;
        if (replies && WG_UNLIKELY((status = wg_await(ep, r, reply, seq)) != WG_OK))
            break;
        if (replies)
            wg_stagger(r, ~seq);
    }
    ep->received = seq;
    if (replies)
        ep->sent = seq;
    return status;
}

/* A step of a stream that, in both directions at once, also takes what came. */
WG_INLINE int wg_and_receive(struct wg_endpoint *ep, wg_step step, wg_step recv, uint64_t seq)
{
    int status = recv(ep, ep->received);
    if (status == WG_OK) {
        ep->received++;
        ep->activity++;
    }
    return status < 0 ? status : step(ep, seq);
}

/*
 * An operation may cost less than a look at the clock, so the clock is read
 * once a batch, and the batch grows until it lasts about a microsecond. The time
 * ends when the last operation is complete at the target.
 */
WG_INLINE int wg_pour(struct wg_endpoint *ep, struct wg_round *r, wg_step send, wg_step flush)
{
    const uint64_t first = ep->sent, start = wg_ticks();
    uint64_t seq = first, last = start, head = 0, batch = 1;
    int status;
    do {
        if (batch > r->count - (seq - first))
            batch = r->count - (seq - first);
        for (const uint64_t stop = seq + batch; seq != stop; seq++)
            if (WG_UNLIKELY((status = wg_await(ep, r, send, seq)) != WG_OK))
                return status;
        uint64_t now = wg_ticks(), took = now - last;
        if (WG_LIKELY(seq != first + 1))
            wg_meter_add(r->meter, took, batch, r->span);
        else
            head = took;
        last = now;
        if (took < r->span / 4)
            batch *= 2;
        else if (took > r->span && batch > 1)
            batch /= 2;
    } while (seq - first < r->count && last - start < r->duration);
    if ((status = wg_await(ep, r, flush, seq)) != WG_OK)
        return status;
    uint64_t end = wg_ticks();
    wg_meter_add(r->meter, head + end - last, 1, r->span);
    r->start = start;
    r->end = end;
    ep->sent = seq;
    return WG_OK;
}

/* Defines name, a loop for wg_endpoint.loop in which each message is answered. */
#define WG_PING_PONG_LOOP(name, send, recv)                                                      \
    static int name##_run(struct wg_endpoint *ep, struct wg_round *r)                            \
    {                                                                                            \
        return r->role == WG_DRIVE ? wg_ping(ep, r, send, recv) : wg_respond(ep, r, recv, send, true); \
    }                                                                                            \
    static const struct wg_loop name[1] = {{name##_run, send, recv, wg_at_once}};

/* Defines name, a loop for wg_endpoint.loop in which operations follow each other. */
#define WG_STREAM_LOOP(name, send, recv, flush)                         \
    WG_INLINE int name##_send_and_receive(struct wg_endpoint *ep, uint64_t seq)  \
    {                                                                   \
        return wg_and_receive(ep, send, recv, seq);                     \
    }                                                                   \
    WG_INLINE int name##_flush_and_receive(struct wg_endpoint *ep, uint64_t n)   \
    {                                                                   \
        return wg_and_receive(ep, flush, recv, n);                      \
    }                                                                   \
    static int name##_run(struct wg_endpoint *ep, struct wg_round *r)   \
    {                                                                   \
        if (r->role != WG_DRIVE)                                        \
            return wg_respond(ep, r, recv, send, false);                \
        if (ep->params.bidirectional)                                   \
            return wg_pour(ep, r, name##_send_and_receive, name##_flush_and_receive); \
        return wg_pour(ep, r, send, flush);                             \
    }                                                                   \
    static const struct wg_loop name[1] = {{name##_run, send, recv, flush}};

/* The recv of a passive target that needs no progress. */
WG_INLINE int wg_never(struct wg_endpoint *ep, uint64_t seq)
{
    (void)ep, (void)seq;
    return WG_AGAIN;
}

/* The flush of operations that are complete when send returns. */
WG_INLINE int wg_at_once(struct wg_endpoint *ep, uint64_t n)
{
    (void)ep, (void)n;
    return WG_OK;
}

#endif
