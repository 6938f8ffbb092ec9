#include "clock.h"

struct instant {
    uint64_t ticks, nanoseconds;
};

static struct instant origin;

/* Reads both clocks at once: of several tries, the one least interrupted. */
static struct instant read_both(void)
{
    struct instant best = {0, 0};
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < 5; i++) {
        uint64_t before = wg_ticks();
        uint64_t nanoseconds = wg_nanoseconds();
        uint64_t width = wg_ticks() - before;
        if (width < narrowest) {
            narrowest = width;
            best = (struct instant){before + width / 2, nanoseconds};
        }
    }
    return best;
}

__attribute__((constructor)) static void set_origin(void)
{
    origin = read_both();
}

double wg_ticks_per_second(void)
{
    const uint64_t shortest_span = 200000;
    struct instant now;
    do
        now = read_both();
    while (now.nanoseconds - origin.nanoseconds < shortest_span);
    return 1e9 * (double)(now.ticks - origin.ticks) / (double)(now.nanoseconds - origin.nanoseconds);
}
