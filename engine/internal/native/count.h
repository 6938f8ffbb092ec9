/*
 * Runs a test for its counts. The two ends pass a baton over the control
 * connection, and only the one that holds it runs. So nothing spins, and each
 * launch makes the same calls in the same order.
 */
#ifndef WG_COUNT_H
#define WG_COUNT_H

#include "trace.h"

/* The most instructions that a message may take at one end. It bounds the time and the memory of a count. */
#define WG_COUNT_LIMIT 50000

struct wg_count {
    /* In iterations: those that run untraced, then those traced and dropped, then those counted. */
    uint64_t warmup, lead_in, counted;
    double timeout; /* seconds in which nothing moves */

    /* The calls that did the counted iterations' work, end to end. Free it with wg_count_free. */
    struct wg_trace trace;
    bool other_threads; /* they kept step with the messages, and so did some of the work */
};

/* Both ends call it at the same time. If one fails, the other gives WG_OK with a trace that is of no use. */
int wg_count(struct wg_endpoint *, struct wg_count *);
void wg_count_free(struct wg_count *);

#endif
