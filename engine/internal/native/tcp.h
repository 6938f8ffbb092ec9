/* The tcp driver's endpoint: tcp_setup.c connects it, and tcp.c moves the data. */
#ifndef WG_TCP_H
#define WG_TCP_H

#include "driver.h"

/*
 * The data connection carries nothing but payloads. A stream has a second one,
 * on which the sender asks to be told when its last message has been read.
 */
enum { WG_TCP_DATA, WG_TCP_RECEIPTS, WG_TCP_CONNECTIONS };

struct wg_tcp {
    struct wg_endpoint ep;
    int listener, fd[WG_TCP_CONNECTIONS]; /* -1 where closed */
    uint16_t port;                        /* the listener's, in network order */
    bool dial_from_local_host;            /* otherwise the route picks the source address */

    size_t written, read; /* of the messages now under way */
    bool send_blocked;
    uint64_t asked, confirmed; /* of the messages sent from here */
    uint64_t owed;             /* the count that the peer waits to hear of, or 0 */
    int unsent;                /* bytes that the kernel last held */
};

int wg_tcp_listen(struct wg_tcp *);
int wg_tcp_connect(struct wg_endpoint *, const void *address, size_t len);
void wg_tcp_close(struct wg_endpoint *);
int wg_tcp_list(const char *prefix, struct wg_device *, int max, struct wg_error *);

#endif
