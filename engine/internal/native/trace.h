/*
 * Records each instruction that one call of a driver's step executes. The
 * processor's trap flag raises SIGTRAP after an instruction of this thread, which
 * needs no privilege, no counter and no change to any code. To spare traps, the
 * handler carries out jumps itself, and trace_runs.h joins up what lies between.
 */
#ifndef WG_TRACE_H
#define WG_TRACE_H

#include "loops.h"

#ifdef __x86_64__
#define WG_CAN_TRACE 1
#else
#define WG_CAN_TRACE 0
#endif

/*
 * An atomic is an instruction with the lock prefix, or xchg with memory. So mfence is
 * not one, but a fence that was compiled to "lock or" is. A string instruction with rep
 * counts once, and a call of one of the vDSO's clocks adds no instruction.
 */
enum wg_kind { WG_PLAIN, WG_CALL, WG_ATOMIC, WG_SYSCALL };

/* One instruction, as it was executed once. */
struct wg_executed {
    uintptr_t address;
    int32_t depth;    /* the bytes of stack in use, from 0 where the step was entered */
    uint16_t kind;    /* a wg_kind */
    uint16_t syscall; /* the number, for WG_SYSCALL */
};

struct wg_trace {
    struct wg_executed *at;
    size_t length;
    size_t limit; /* the length at which recording gives up */
    /* Why a call ran on without being recorded to its end. */
    bool too_long, untraceable;
};

/* Takes SIGTRAP over and slows the clock, and then undoes both. A process traces one thread at a time. */
void wg_trace_begin(void);
void wg_trace_end(void);

/* Calls a step, and appends what it executed. */
int wg_trace_step(struct wg_trace *, wg_step, struct wg_endpoint *, uint64_t seq);

/* Fills in at most max addresses at which malloc and its like are entered, and gives their number. */
int wg_find_allocators(uintptr_t *entries, int max);

#endif
