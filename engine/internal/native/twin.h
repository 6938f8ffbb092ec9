/*
 * Starting Go's runtime is a large part of a short launch, and a loopback would
 * do it twice in a row. So wiregauge-engine forks its second process before the
 * runtime starts, and the two start side by side.
 */
#ifndef WG_TWIN_H
#define WG_TWIN_H

struct wg_twin {
    int fd;  /* the connection between the two, or -1 if there was no fork */
    int pid; /* the child's, or 0 in the child */
};

extern struct wg_twin wg_twin;

#endif
