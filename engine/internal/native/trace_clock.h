/*
 * Tracing is a thousand times slower than running, so by the real clock a
 * library's timers would be due at every message. Traced code reads this clock,
 * which moves only when it is read, so that a wait on it still ends. It starts
 * ahead, so that a timer that was nearly due fires in the first call.
 */
#ifndef WG_TRACE_CLOCK_H
#define WG_TRACE_CLOCK_H

#include <dlfcn.h>
#include <sys/time.h>
#include <ucontext.h>

#include "clock.h"

#define WG_NANOSECONDS_A_READING 25
#define WG_TICKS_A_READING 64
#define WG_HEAD_START 0.02 /* seconds */
#define WG_CLOCKS 12       /* Linux numbers its own from 0 */
/* The vDSO hands these to the kernel, so each reading is a system call. */
#define WG_KERNEL_CLOCKS \
    (1u << CLOCK_PROCESS_CPUTIME_ID | 1u << CLOCK_THREAD_CPUTIME_ID | 1u << CLOCK_REALTIME_ALARM | 1u << CLOCK_BOOTTIME_ALARM)
#define WG_BILLION 1000000000

struct wg_slow_clock {
    uintptr_t clock_gettime, gettimeofday, time; /* in the vDSO */
    uint64_t readings, first_ticks, first_nanoseconds[WG_CLOCKS];
};

static inline void wg_slow_clock_start(struct wg_slow_clock *c)
{
    void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (vdso) {
        c->clock_gettime = (uintptr_t)dlsym(vdso, "__vdso_clock_gettime");
        c->gettimeofday = (uintptr_t)dlsym(vdso, "__vdso_gettimeofday");
        c->time = (uintptr_t)dlsym(vdso, "__vdso_time");
        dlclose(vdso);
    }
    c->readings = 0;
    c->first_ticks = wg_ticks() + (uint64_t)(WG_HEAD_START * wg_ticks_per_second());
    for (int clock = 0; clock < WG_CLOCKS; clock++) {
        struct timespec now = {0};
        clock_gettime(clock, &now);
        /* On a whole millisecond, so that a library that rounds sees its units pass at the same readings. */
        const uint64_t nanoseconds = (uint64_t)now.tv_sec * WG_BILLION + (uint64_t)(now.tv_nsec - now.tv_nsec % 1000000);
        c->first_nanoseconds[clock] = nanoseconds + (uint64_t)(WG_HEAD_START * WG_BILLION);
    }
}

static inline uint64_t wg_slow_ticks(struct wg_slow_clock *c)
{
    return c->first_ticks + ++c->readings * WG_TICKS_A_READING;
}

static inline uint64_t wg_slow_nanoseconds(struct wg_slow_clock *c, unsigned clock)
{
    return c->first_nanoseconds[clock] + ++c->readings * WG_NANOSECONDS_A_READING;
}

/* If the thread is entering one of the vDSO's clocks, does all that it would but return. */
static inline bool wg_slow_clock_answer(struct wg_slow_clock *c, greg_t *r)
{
    const uintptr_t function = (uintptr_t)r[REG_RIP];
    if (function == c->clock_gettime && (unsigned)r[REG_RDI] < WG_CLOCKS && !(WG_KERNEL_CLOCKS >> (unsigned)r[REG_RDI] & 1)) {
        const uint64_t now = wg_slow_nanoseconds(c, (unsigned)r[REG_RDI]);
        *(struct timespec *)r[REG_RSI] = (struct timespec){now / WG_BILLION, now % WG_BILLION};
        r[REG_RAX] = 0;
    } else if (function == c->gettimeofday && r[REG_RDI] && !r[REG_RSI]) {
        const uint64_t now = wg_slow_nanoseconds(c, CLOCK_REALTIME);
        *(struct timeval *)r[REG_RDI] = (struct timeval){now / WG_BILLION, now % WG_BILLION / 1000};
        r[REG_RAX] = 0;
    } else if (function == c->time) {
        r[REG_RAX] = (greg_t)(wg_slow_nanoseconds(c, CLOCK_REALTIME) / WG_BILLION);
        if (r[REG_RDI])
            *(time_t *)r[REG_RDI] = r[REG_RAX];
    } else {
        return false;
    }
    return true;
}

#endif
