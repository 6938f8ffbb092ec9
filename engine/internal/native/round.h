/* The calls from Go into a driver, which cgo cannot make through a pointer. */
#ifndef WG_ROUND_H
#define WG_ROUND_H

#include "loops.h"

/* What Go asks of one round, and what came of it. Times are in seconds. */
struct wg_order {
    enum wg_role role;
    uint64_t warmup_count, count;
    double warmup_seconds, seconds, timeout;
    bool slice; /* it is one of many short rounds */

    uint64_t done, start, end; /* of the timed part */
    long context_switches;
};

/* Runs the warm-up, if there is one, and then the timed part without a pause. */
int wg_run(struct wg_endpoint *, struct wg_order *, struct wg_meter *);

int wg_open(const struct wg_driver *, struct wg_endpoint *);
int wg_connect(const struct wg_driver *, struct wg_endpoint *, const void *address, size_t len);
int wg_resize(const struct wg_driver *, struct wg_endpoint *);
void wg_close(const struct wg_driver *, struct wg_endpoint *);
int wg_list(const struct wg_driver *, const char *prefix, struct wg_device *, int max, struct wg_error *);
const char *wg_version(const struct wg_driver *);

#endif
