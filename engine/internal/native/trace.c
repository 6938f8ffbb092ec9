#include "trace.h"

#if WG_CAN_TRACE

#include <dlfcn.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>

#include "trace_x86.h"

#define TRAP_FLAG 0x100
#define DIRECTION_FLAG 0x400
#define SYSCALL_LENGTH 2

/*
 * Tracing is some ten thousand times slower than running, so by the real clock a
 * library's timers would be due at every message. Traced code reads a clock of
 * ours, which moves only when it is read, so that a wait on it still ends. It
 * starts ahead, so that a timer that was nearly due fires in the first call.
 */
#define NANOSECONDS_A_READING 25
#define TICKS_A_READING 64
#define HEAD_START 0.02 /* seconds */
#define CLOCKS 12       /* Linux numbers its own from 0 */
#define BILLION 1000000000

static struct {
    struct wg_trace *trace;
    uintptr_t entry, stack; /* of the step; stack is 0 until it is entered */
    struct sigaction before;

    uintptr_t clock_gettime, gettimeofday, time; /* in the vDSO */
    uint64_t readings, first_ticks, first_nanoseconds[CLOCKS];
} tracer;

static uint64_t read_clock(unsigned clock)
{
    return tracer.first_nanoseconds[clock] + ++tracer.readings * NANOSECONDS_A_READING;
}

/* Answers a call of the vDSO's clock, whose instructions are the kernel's and so are not recorded. */
static bool answer_clock_call(greg_t *r)
{
    const uintptr_t function = (uintptr_t)r[REG_RIP];
    if (function == tracer.clock_gettime && (unsigned)r[REG_RDI] < CLOCKS) {
        const uint64_t now = read_clock((unsigned)r[REG_RDI]);
        *(struct timespec *)r[REG_RSI] = (struct timespec){now / BILLION, now % BILLION};
        r[REG_RAX] = 0;
    } else if (function == tracer.gettimeofday && r[REG_RDI] && !r[REG_RSI]) {
        const uint64_t now = read_clock(CLOCK_REALTIME);
        *(struct timeval *)r[REG_RDI] = (struct timeval){now / BILLION, now % BILLION / 1000};
        r[REG_RAX] = 0;
    } else if (function == tracer.time) {
        r[REG_RAX] = (greg_t)(read_clock(CLOCK_REALTIME) / BILLION);
        if (r[REG_RDI])
            *(time_t *)r[REG_RDI] = r[REG_RAX];
    } else {
        return false;
    }
    r[REG_RIP] = *(const greg_t *)r[REG_RSP];
    r[REG_RSP] += sizeof(greg_t);
    return true;
}

#define REPEAT(instruction) \
    __asm__ volatile("rep " instruction : "+D"(r[REG_RDI]), "+S"(r[REG_RSI]), "+c"(r[REG_RCX]) : "a"(r[REG_RAX]) : "memory")

#define REPEAT_AT_WIDTH(instruction, width) \
    do {                                    \
        if (width == 1)                     \
            REPEAT(instruction "b");        \
        else if (width == 2)                \
            REPEAT(instruction "w");        \
        else if (width == 4)                \
            REPEAT(instruction "l");        \
        else                                \
            REPEAT(instruction "q");        \
    } while (0)

/* Executes an instruction here if it reads the clock, or would trap at each byte of a message. */
static bool execute(greg_t *r, struct wg_decoded d)
{
    const bool forwards = !(r[REG_EFL] & DIRECTION_FLAG);
    if (d.special == WG_REP_MOVS && forwards) {
        REPEAT_AT_WIDTH("movs", d.width);
    } else if (d.special == WG_REP_STOS && forwards) {
        REPEAT_AT_WIDTH("stos", d.width);
    } else if (d.special == WG_RDTSC || d.special == WG_RDTSCP) {
        const uint64_t now = tracer.first_ticks + ++tracer.readings * TICKS_A_READING;
        r[REG_RAX] = (uint32_t)now;
        r[REG_RDX] = (greg_t)(now >> 32);
        if (d.special == WG_RDTSCP) {
            unsigned cpu;
            __builtin_ia32_rdtscp(&cpu);
            r[REG_RCX] = cpu;
        }
    } else {
        return false;
    }
    r[REG_RIP] += d.length;
    return true;
}

/* A new thread would inherit the trap flag, and a trap that is blocked kills the process. */
static bool defeats_tracing(const greg_t *r)
{
    switch (r[REG_RAX]) {
    case SYS_rt_sigprocmask:
        return (int)r[REG_RDI] != SIG_UNBLOCK && r[REG_RSI] && *(const uint64_t *)r[REG_RSI] & WG_BIT(SIGTRAP - 1);
    case SYS_clone:
    case 435: /* clone3, which older headers lack */
    case SYS_fork:
    case SYS_vfork:
        return true;
    }
    return false;
}

static void append(struct wg_trace *t, struct wg_executed e)
{
    if (t->length < t->limit)
        t->at[t->length++] = e;
    else
        t->too_long = true;
}

/* No trap follows a system call, so the instruction after it has already run unseen. */
static void catch_up(struct wg_trace *t, uintptr_t now)
{
    const struct wg_executed last = t->at[t->length - 1];
    const uintptr_t next = last.address + SYSCALL_LENGTH;
    if (last.kind != WG_SYSCALL || now == next)
        return;
    const enum wg_kind kind = wg_decode((const uint8_t *)next).kind;
    t->untraceable |= kind == WG_SYSCALL; /* its number is lost */
    append(t, (struct wg_executed){next, last.depth, kind, 0});
}

/* Records the instruction that is about to run. Gives whether to go on tracing. */
static bool record(struct wg_trace *t, greg_t *r)
{
    for (;;) {
        if (answer_clock_call(r))
            continue;
        const uintptr_t address = (uintptr_t)r[REG_RIP];
        const int32_t depth = (int32_t)(tracer.stack - (uintptr_t)r[REG_RSP]);
        if ((uintptr_t)r[REG_RSP] == tracer.stack + sizeof(greg_t))
            return false; /* the step has returned */
        const struct wg_decoded d = wg_decode((const uint8_t *)address);
        const bool repeats = d.special != WG_ORDINARY && t->length && t->at[t->length - 1].address == address;
        if (!repeats)
            append(t, (struct wg_executed){address, depth, d.kind, d.kind == WG_SYSCALL ? (uint16_t)r[REG_RAX] : 0});
        t->untraceable |= d.kind == WG_SYSCALL && defeats_tracing(r);
        if (t->too_long || t->untraceable)
            return false;
        if (!execute(r, d))
            return true;
    }
}

static void on_trap(int signal, siginfo_t *info, void *context)
{
    greg_t *r = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (info->si_code != TRAP_TRACE)
        return;
    if (tracer.stack)
        catch_up(tracer.trace, (uintptr_t)r[REG_RIP]);
    else if ((uintptr_t)r[REG_RIP] == tracer.entry)
        tracer.stack = (uintptr_t)r[REG_RSP];
    if (tracer.stack && !record(tracer.trace, r))
        r[REG_EFL] &= ~(greg_t)TRAP_FLAG;
}

static void start_clock(void)
{
    void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (vdso) {
        tracer.clock_gettime = (uintptr_t)dlsym(vdso, "__vdso_clock_gettime");
        tracer.gettimeofday = (uintptr_t)dlsym(vdso, "__vdso_gettimeofday");
        tracer.time = (uintptr_t)dlsym(vdso, "__vdso_time");
        dlclose(vdso);
    }
    tracer.readings = 0;
    tracer.first_ticks = wg_ticks() + (uint64_t)(HEAD_START * wg_ticks_per_second());
    for (int clock = 0; clock < CLOCKS; clock++) {
        struct timespec now = {0};
        clock_gettime(clock, &now);
        /* On a whole millisecond, so that a library that rounds sees its units pass at the same readings. */
        const uint64_t nanoseconds = (uint64_t)now.tv_sec * BILLION + (uint64_t)(now.tv_nsec - now.tv_nsec % 1000000);
        tracer.first_nanoseconds[clock] = nanoseconds + (uint64_t)(HEAD_START * BILLION);
    }
}

void wg_trace_begin(void)
{
    start_clock();
    /* Go gives each thread a signal stack, and wants every handler to use it. */
    const struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    sigaction(SIGTRAP, &action, &tracer.before);
}

void wg_trace_end(void)
{
    sigaction(SIGTRAP, &tracer.before, NULL);
}

int wg_trace_step(struct wg_trace *t, wg_step step, struct wg_endpoint *ep, uint64_t seq)
{
    tracer.trace = t;
    tracer.entry = (uintptr_t)step;
    tracer.stack = 0;
    /* The flags pass through the stack, below the 128 bytes that the compiler may be using. */
    __asm__ volatile("lea -128(%%rsp), %%rsp; pushfq; orq %0, (%%rsp); popfq; lea 128(%%rsp), %%rsp" : : "i"(TRAP_FLAG) : "memory", "cc");
    const int status = step(ep, seq);
    __asm__ volatile("" : : : "memory"); /* no tail call: the handler knows the return by the stack */
    return status;
}

#else /* Go asks WG_CAN_TRACE first, and calls none of these. */

void wg_trace_begin(void) {}
void wg_trace_end(void) {}

int wg_trace_step(struct wg_trace *t, wg_step step, struct wg_endpoint *ep, uint64_t seq)
{
    t->untraceable = true;
    return step(ep, seq);
}

#endif
