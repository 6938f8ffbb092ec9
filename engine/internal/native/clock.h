/* The cycle counter, and its rate. */
#ifndef WG_CLOCK_H
#define WG_CLOCK_H

#include <time.h>

#include "driver.h"

WG_INLINE uint64_t wg_nanoseconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC_RAW, &t);
    return (uint64_t)t.tv_sec * 1000000000u + (uint64_t)t.tv_nsec;
}

WG_INLINE uint64_t wg_ticks(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t t;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(t));
    return t;
#else
    return wg_nanoseconds();
#endif
}

/*
 * The counter's rate against the kernel's clock, over the life of the process
 * so far. Nothing sleeps to calibrate: after a measurement, that span is longer
 * than the one measured.
 */
double wg_ticks_per_second(void);

#endif
