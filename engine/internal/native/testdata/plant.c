/*
 * Preloaded, this adds to each message of the tcp driver the work that $PLANT
 * names. Every kind is reached by the same instructions, so the difference from
 * "nothing" is that of the planted function alone.
 */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

void nothing(void), five(void), mixed(void);
__attribute__((visibility("hidden"))) char scratch[1 << 17];

#ifdef __x86_64__
__asm__(".pushsection .text\n"
        "nothing: ret\n"
        "five: nop; nop; nop; nop; nop; ret\n"
        /* 14 instructions before its ret, of which 3 are atomic. */
        "mixed: lea scratch(%rip), %rdi; lock incq (%rdi); xchg %rax, (%rdi); xchg %rdx, %rcx; mfence\n"
        "    mov $39, %eax; syscall; lock decq (%rdi)\n"
        "    lea 65536(%rdi), %rsi; mov $60000, %ecx; rep movsb\n"
        "    mov $3, %ecx; repe cmpsb; nop; ret\n"
        ".popsection");

#define AGREE(condition)                                                                                    \
    __asm__("cmp %3, %2; set" condition " %0; movb $1, %1; j" condition " 1f; movb $0, %1; 1:"              \
            : "=&q"(set), "=&q"(jumped) : "r"(a), "r"(b) : "cc");                                           \
    if (set != jumped)                                                                                      \
        abort();

/* The tracer decides each branch itself, and must do so as the processor would. */
static void branches(void)
{
    static const int64_t values[] = {0, 1, 3, -1, INT64_MIN, INT64_MAX, 2, -2};
    static unsigned calls;
    const int64_t a = values[calls % 8], b = values[calls / 8 % 8];
    char set, jumped;
    calls++;
    AGREE("o") AGREE("no") AGREE("b") AGREE("ae") AGREE("e") AGREE("ne") AGREE("be") AGREE("a")
    AGREE("s") AGREE("ns") AGREE("p") AGREE("np") AGREE("l") AGREE("ge") AGREE("le") AGREE("g")
}
#else
#define branches nothing
#endif

/* glibc's realloc of nothing goes on into malloc, and is still one allocation. */
static void allocate(void)
{
    static void *volatile none, *volatile block;
    block = realloc(none, 100);
    free(block);
}

static void allocate_rarely(void)
{
    static unsigned calls;
    if (++calls % 64 == 0)
        allocate();
}

static int64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void timer(void)
{
    static int64_t due;
    if (nanoseconds() >= due) {
        due = nanoseconds() + 100000;
        allocate();
    }
}

static void delay(void)
{
    for (const int64_t end = nanoseconds() + 100; nanoseconds() < end;)
        continue;
}

static sem_t asked, answered;

static void *helper(void *unused)
{
    for (;;)
        if (sem_wait(&asked) == 0)
            sem_post(&answered);
    return unused;
}

static void thread(void)
{
    static pthread_t started;
    if (!started && (sem_init(&asked, 0, 0) || sem_init(&answered, 0, 0) || pthread_create(&started, NULL, helper, NULL)))
        abort();
    sem_post(&asked);
    while (sem_wait(&answered) != 0)
        continue;
}

static void block_signals(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void spin(void)
{
    for (volatile int i = 0; i < 30000; i++)
        continue;
}

static void hang(void)
{
    for (;;)
        pause();
}

static void (*planted)(void) = nothing;
static size_t fragment = SIZE_MAX;
static unsigned empty_polls;

__attribute__((constructor)) static void choose(void)
{
#define KIND(name) {#name, name}
    const struct {
        const char *name;
        void (*function)(void);
    } kinds[] = {KIND(five), KIND(mixed), KIND(branches), KIND(allocate), KIND(allocate_rarely), KIND(timer),
                 KIND(delay), KIND(thread), KIND(block_signals), KIND(spin), KIND(hang)};
    const char *name = getenv("PLANT");
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(name, kinds[i].name) == 0)
            planted = kinds[i].function;
    if (strcmp(name, "fragments") == 0)
        fragment = 2;
    if (strcmp(name, "empty_polls") == 0)
        empty_polls = 12;
}

/* Of the engine's calls, only those that move a message have MSG_DONTWAIT. */
ssize_t send(int fd, const void *data, size_t size, int flags)
{
    if (flags & MSG_DONTWAIT) {
        planted();
        size = size < fragment ? size : fragment;
    }
    return sendto(fd, data, size, flags, NULL, 0);
}

ssize_t recv(int fd, void *data, size_t size, int flags)
{
    static unsigned polls;
    if (flags & MSG_DONTWAIT && polls++ < empty_polls) {
        getppid();
        errno = EAGAIN;
        return -1;
    }
    polls = flags & MSG_DONTWAIT ? 0 : polls;
    return recvfrom(fd, data, size, flags, NULL, NULL);
}
