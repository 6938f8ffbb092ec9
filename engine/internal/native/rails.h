/*
 * What the two rail drivers share. Such a driver has one connection to the peer
 * on each rail, and a selector gives every message, whole, to one of them.
 * Messages on different rails may overtake each other.
 */
#ifndef WG_RAILS_H
#define WG_RAILS_H

#include "driver.h"

/* How many messages may wait on a rail. A full one holds up the others, so
 * that a slow rail shows in the result instead of being avoided. */
#define WG_RAIL_DEPTH 16

/* The first member of each rail driver's endpoint. */
struct wg_rails {
    struct wg_endpoint ep;
    uint64_t advanced;               /* of the selection counter, since open */
    uint64_t selected[WG_RAILS_MAX]; /* counted by the selector */
    uint64_t issued[WG_RAILS_MAX];   /* counted by the driver, as the kernel or adapter finishes each */
    unsigned rail;                   /* that the last message was given */
    uint64_t next;                   /* the first message that has been given none */
};

WG_INLINE uint64_t wg_scramble(uint64_t x)
{
    x *= 0x9e3779b97f4a7c15; /* SplitMix64 */
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

/* Gives the rail of message seq: the same one each time that its send is tried. */
WG_INLINE unsigned wg_select_rail(struct wg_rails *r, uint64_t seq)
{
    const struct wg_rails_params *p = &r->ep.params.rails;
    if (seq == r->next) {
        uint64_t counter = p->counter + r->advanced;
        r->rail = (unsigned)((p->random ? wg_scramble(p->seed + counter) : counter) % p->count);
        r->advanced += !p->stuck;
        r->selected[r->rail]++;
        r->next++;
    }
    return r->rail;
}

/* Refuses what no rail driver does, and allocates the areas. */
int wg_rails_open(struct wg_rails *);

#endif
