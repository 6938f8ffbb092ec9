/* The distribution of operation times, in fixed memory. */
#ifndef WG_METER_H
#define WG_METER_H

#include <string.h>

#include "driver.h"

/*
 * A histogram's bin is the leading bits of a float: 256 bins to each power of
 * two, so none is wider than 0.4%, from 2^-8 to 2^40 ticks.
 */
#define WG_BIN_SHIFT 15
#define WG_FIRST_BIN ((127 - 8) << 8)
#define WG_BINS (48 << 8)

struct wg_histogram {
    uint64_t bins[WG_BINS];
};

/*
 * One operation may last only a few steps of the counter, so a median of single
 * operations would move in jumps of several percent. The median is therefore
 * taken over spans of a few microseconds, and only the tail over single ones.
 */
struct wg_meter {
    uint64_t span_ticks, span_ops; /* of the span that is still open */
    struct wg_histogram spans, singles;
};

WG_INLINE void wg_histogram_add(struct wg_histogram *h, uint64_t ticks, uint64_t ops)
{
    float each = (float)(int64_t)ticks / (float)(int64_t)ops;
    int32_t bits;
    memcpy(&bits, &each, sizeof bits);
    int32_t bin = bits > 0 ? (bits >> WG_BIN_SHIFT) - WG_FIRST_BIN : 0;
    h->bins[bin < 0 ? 0 : bin >= WG_BINS ? WG_BINS - 1 : bin] += ops;
}

WG_INLINE void wg_meter_close_span(struct wg_meter *m)
{
    if (m->span_ops)
        wg_histogram_add(&m->spans, m->span_ticks, m->span_ops);
    m->span_ticks = m->span_ops = 0;
}

/* Records that ops operations took so many ticks in all. */
WG_INLINE void wg_meter_add(struct wg_meter *m, uint64_t ticks, uint64_t ops, uint64_t span)
{
    wg_histogram_add(&m->singles, ticks, ops);
    /* An interrupted operation gets a span to itself, and spoils no other. */
    if (ticks >= span)
        wg_meter_close_span(m);
    m->span_ticks += ticks;
    m->span_ops += ops;
    if (m->span_ticks >= span)
        wg_meter_close_span(m);
}

#endif
