#include "trace.h"

#if WG_CAN_TRACE

#include <signal.h>
#include <sys/syscall.h>

#include "trace_clock.h"
#include "trace_runs.h"

#define TRAP_FLAG 0x100
#define DIRECTION_FLAG 0x400

static struct {
    struct sigaction before;
    struct wg_slow_clock clock;
    struct wg_runs *runs;

    struct wg_trace *trace;
    uintptr_t entry, stack; /* of the step; stack is 0 until it is entered */
    uintptr_t resume;       /* where to go on after a copy, or 0 */
    uintptr_t learning;     /* the straight instruction that is being stepped through, or 0 */
} tracer;

/* The trap flag would miss the instruction after a system call, so each is made from here. */
void wg_trace_syscall(void) __attribute__((visibility("hidden")));
__asm__(".pushsection .text; wg_trace_syscall: syscall; int3; .popsection");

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

static void return_to_caller(greg_t *r)
{
    r[REG_RIP] = *(const greg_t *)r[REG_RSP];
    r[REG_RSP] += sizeof(greg_t);
}

static void read_ticks(greg_t *r, bool with_cpu)
{
    const uint64_t now = wg_slow_ticks(&tracer.clock);
    r[REG_RAX] = (uint32_t)now;
    r[REG_RDX] = (greg_t)(now >> 32);
    if (with_cpu) {
        unsigned cpu;
        __builtin_ia32_rdtscp(&cpu);
        r[REG_RCX] = cpu;
    }
}

/* Carries an instruction out on the thread's saved registers, if it is of a form that needs no trap. */
static bool carry_out(greg_t *r, struct wg_decoded d)
{
    if (d.form == WG_STRAIGHT || d.form == WG_STEPPED || d.form == WG_ENTER_KERNEL || (d.repeats && r[REG_EFL] & DIRECTION_FLAG))
        return false;
    r[REG_RIP] += d.length;
    switch (d.form) {
    case WG_DIRECT_CALL:
        r[REG_RSP] -= sizeof(greg_t);
        *(greg_t *)r[REG_RSP] = r[REG_RIP];
        r[REG_RIP] += d.distance;
        break;
    case WG_RETURN:
        return_to_caller(r);
        break;
    case WG_REP_MOVS:
        REPEAT_AT_WIDTH("movs", d.width);
        break;
    case WG_REP_STOS:
        REPEAT_AT_WIDTH("stos", d.width);
        break;
    case WG_RDTSC:
    case WG_RDTSCP:
        read_ticks(r, d.form == WG_RDTSCP);
        break;
    default:
        if (d.form == WG_JUMP || wg_condition_holds(d.condition, (uint64_t)r[REG_EFL]))
            r[REG_RIP] += d.distance;
    }
    return true;
}

/* A new thread would start in the tracer, and a trap that is blocked kills the process. */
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

/* Sends the thread through code that ends in a trap, and that stands for its own up to resume. */
static void divert(greg_t *r, uintptr_t code, uintptr_t resume)
{
    r[REG_RIP] = (greg_t)code;
    tracer.resume = resume;
}

/* A run has no call and no return, so the depth at its start serves for all of it. */
static void enter_run(struct wg_trace *t, greg_t *r, const struct wg_known *first, int32_t depth)
{
    uintptr_t address = first->address;
    for (unsigned i = 0; i < first->run; i++) {
        const struct wg_known *k = wg_runs_entry(tracer.runs, address);
        append(t, (struct wg_executed){address, depth, k->kind, 0});
        address += k->length;
    }
    divert(r, (uintptr_t)(tracer.runs->copies + first->copy), address);
}

/* Records what the thread will execute up to its next trap, and arranges for that trap. */
static void advance(struct wg_trace *t, greg_t *r)
{
    while ((uintptr_t)r[REG_RSP] != tracer.stack + sizeof(greg_t) && !t->too_long) {
        if (wg_slow_clock_answer(&tracer.clock, r)) {
            return_to_caller(r);
            continue;
        }
        const uintptr_t address = (uintptr_t)r[REG_RIP];
        const int32_t depth = (int32_t)(tracer.stack - (uintptr_t)r[REG_RSP]);
        const struct wg_known *run = wg_runs_find(tracer.runs, address);
        if (run) {
            enter_run(t, r, run, depth);
            return;
        }
        const struct wg_decoded d = wg_decode((const uint8_t *)address);
        if (!d.repeats || !t->length || t->at[t->length - 1].address != address)
            append(t, (struct wg_executed){address, depth, d.kind, d.kind == WG_SYSCALL ? (uint16_t)r[REG_RAX] : 0});
        if (carry_out(r, d))
            continue;
        if (d.form != WG_ENTER_KERNEL) {
            tracer.learning = d.form == WG_STRAIGHT ? address : 0;
            r[REG_EFL] |= TRAP_FLAG;
        } else if (defeats_tracing(r)) {
            t->untraceable = true;
        } else {
            divert(r, (uintptr_t)wg_trace_syscall, address + d.length);
        }
        return;
    }
}

static void on_trap(int signal, siginfo_t *info, void *context)
{
    greg_t *r = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (info->si_code <= 0) /* another process sent it */
        return;
    if (!tracer.stack && (uintptr_t)r[REG_RIP] != tracer.entry)
        return;
    if (!tracer.stack)
        tracer.stack = (uintptr_t)r[REG_RSP];
    if (tracer.resume)
        r[REG_RIP] = (greg_t)tracer.resume;
    if (tracer.learning)
        wg_runs_learn(tracer.runs, tracer.learning, (uintptr_t)r[REG_RIP]);
    tracer.resume = tracer.learning = 0;
    r[REG_EFL] &= ~(greg_t)TRAP_FLAG;
    advance(tracer.trace, r);
}

void wg_trace_begin(void)
{
    wg_slow_clock_start(&tracer.clock);
    tracer.runs = wg_runs_new();
    /* Go gives each thread a signal stack, and wants every handler to use it. */
    const struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    sigaction(SIGTRAP, &action, &tracer.before);
}

void wg_trace_end(void)
{
    sigaction(SIGTRAP, &tracer.before, NULL);
    wg_runs_free(tracer.runs);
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
