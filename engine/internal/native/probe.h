/*
 * The reference probe: fixed work whose speed says which state the machine is
 * in. Stored baselines are matched by its readings, so it is frozen. It shares
 * no timed code with the drivers, and any change to what it does must come with
 * a new WG_PROBE_VERSION.
 */
#ifndef WG_PROBE_H
#define WG_PROBE_H

#include "segment.h"

#define WG_PROBE_VERSION 1

/* The size of the segment that the ping-pong needs. */
#define WG_PROBE_BYTES (128 * 4096)

struct wg_probe {
    struct wg_segment segment;
    uint64_t seq;
};

/*
 * Both ends call this at once. The initiator gets the seconds that a cache line
 * takes one way. It gives up with WG_HANGUP or WG_STALLED.
 */
int wg_probe_ping_pong(struct wg_probe *, bool initiator, int control_fd, double timeout, double *seconds);

/*
 * Where the responder leaves its own readings, before the ping-pong. A host may
 * slow either CPU alone, so one end's readings show only half of the state.
 */
struct wg_probe_note {
    double memcpy_seconds, socket_seconds;
};
struct wg_probe_note *wg_probe_note(struct wg_probe *);

/* Seconds to copy 64 KiB, or 0 on failure. */
double wg_probe_memcpy(void);

/* Seconds to write and read 8 bytes through a local socket, or 0 on failure. */
double wg_probe_socket(void);

#endif
