/*
 * A bare cache-line ping-pong between two pinned processes, which shares no code
 * with the engine. Each side stores a count in a line of its own, and spins on
 * the other's. It prints the mean time one way, in seconds. Which way of spinning
 * is faster depends on the CPU, so it is built both with and without -DPAUSE.
 *
 *     pingpong CPU CPU ITERATIONS
 */
#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, WARMUP = 10000 };

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

static void pin(pid_t pid, const char *cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(atoi(cpu), &set);
    if (sched_setaffinity(pid, sizeof set, &set) != 0) {
        perror("pingpong: sched_setaffinity");
        exit(1);
    }
}

static void await(atomic_long *line, long count)
{
    while (atomic_load_explicit(line, memory_order_acquire) != count) {
#if defined(PAUSE) && defined(__x86_64__)
        __builtin_ia32_pause();
#elif defined(PAUSE) && defined(__aarch64__)
        __asm__ volatile("yield");
#endif
    }
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: pingpong CPU CPU ITERATIONS\n", stderr);
        return 2;
    }
    const long iterations = atol(argv[3]), last = WARMUP + iterations;
    char *shared = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t peer = shared == MAP_FAILED ? -1 : fork();
    if (peer < 0) {
        perror("pingpong");
        return 1;
    }
    atomic_long *ping = (atomic_long *)shared, *pong = (atomic_long *)(shared + PAGE);
    if (peer == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (long i = 1; i <= last; i++) {
            await(ping, i);
            atomic_store_explicit(pong, i, memory_order_release);
        }
        return 0;
    }
    pin(peer, argv[2]);
    pin(0, argv[1]);
    double start = 0;
    for (long i = 1; i <= last; i++) {
        if (i == WARMUP + 1)
            start = now();
        atomic_store_explicit(ping, i, memory_order_release);
        await(pong, i);
    }
    printf("%g\n", (now() - start) / (2.0 * (double)iterations));
    return waitpid(peer, NULL, 0) != peer;
}
