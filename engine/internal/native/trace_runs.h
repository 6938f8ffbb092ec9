/*
 * A trap costs microseconds, so straight code is stepped through only once, which
 * shows the length of each instruction. From then on the thread runs a copy of
 * the whole run, with one trap at its end. The code itself is never changed.
 */
#ifndef WG_TRACE_RUNS_H
#define WG_TRACE_RUNS_H

#include <sys/mman.h>

#include "trace_x86.h"

#define WG_KNOWN_BITS 16
#define WG_KNOWN (1u << WG_KNOWN_BITS)
#define WG_COPY_BYTES (1u << 20)
#define WG_LONGEST_RUN 64
#define WG_LONGEST_INSTRUCTION 15
#define WG_INT3 0xcc

/* An instruction that does the same wherever it lies. */
struct wg_known {
    uintptr_t address;
    uint32_t copy; /* where the run that starts here was copied to */
    uint8_t run;   /* the instructions of that run, or 0 before it is copied */
    uint8_t length, kind;
};

struct wg_runs {
    struct wg_known known[WG_KNOWN]; /* a hash table, never more than half full */
    unsigned count;
    uint32_t used;
    uint8_t copies[WG_COPY_BYTES];
};

/* Gives NULL where the system forbids code made at run time. Tracing is then slower, and counts the same. */
static inline struct wg_runs *wg_runs_new(void)
{
    void *runs = mmap(NULL, sizeof(struct wg_runs), PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return runs == MAP_FAILED ? NULL : runs;
}

static inline void wg_runs_free(struct wg_runs *runs)
{
    if (runs)
        munmap(runs, sizeof *runs);
}

/* Gives an address's entry, which is empty if it is not known. */
static inline struct wg_known *wg_runs_entry(struct wg_runs *runs, uintptr_t address)
{
    unsigned i = (unsigned)(address * 0x9e3779b97f4a7c15u >> (64 - WG_KNOWN_BITS));
    while (runs->known[i].address && runs->known[i].address != address)
        i = (i + 1) % WG_KNOWN;
    return &runs->known[i];
}

/* Takes note that a step through a straight instruction led to next. */
static inline void wg_runs_learn(struct wg_runs *runs, uintptr_t address, uintptr_t next)
{
    const uint8_t *code = (const uint8_t *)address;
    const uintptr_t length = next - address;
    if (!runs || runs->count == WG_KNOWN / 2 || length == 0 || length > WG_LONGEST_INSTRUCTION || wg_may_be_relative(code, length))
        return;
    struct wg_known *entry = wg_runs_entry(runs, address);
    if (!entry->address) {
        *entry = (struct wg_known){.address = address, .length = length, .kind = wg_decode(code).kind};
        runs->count++;
    }
}

/* Gives the first instruction of the copied run that starts at address, or NULL. */
static inline const struct wg_known *wg_runs_find(struct wg_runs *runs, uintptr_t address)
{
    struct wg_known *first = runs ? wg_runs_entry(runs, address) : NULL;
    if (!first || !first->address)
        return NULL;
    if (first->run)
        return first;
    if (runs->used + WG_LONGEST_RUN * WG_LONGEST_INSTRUCTION >= WG_COPY_BYTES)
        return NULL;
    uintptr_t end = address;
    for (const struct wg_known *k = first; k->address && first->run < WG_LONGEST_RUN; k = wg_runs_entry(runs, end)) {
        end += k->length;
        first->run++;
    }
    first->copy = runs->used;
    memcpy(runs->copies + runs->used, (const void *)address, end - address);
    runs->used += end - address;
    runs->copies[runs->used++] = WG_INT3;
    return first;
}

#endif
