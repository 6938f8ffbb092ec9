#include "probe.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "clock.h"

#define PAGES (WG_PROBE_BYTES / 4096)
#define EXCHANGES 64 /* to a sample */
#define WARMUP_SAMPLES (2 * PAGES / EXCHANGES)
#define SAMPLES 21
#define STOP (UINT64_C(1) << 63)
/* A peer that keeps losing its CPU must not make a reading take for ever. */
#define BUDGET_NANOSECONDS 5000000

static int ascending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static double median_seconds(double *ticks, size_t n)
{
    qsort(ticks, n, sizeof *ticks, ascending);
    return ticks[n / 2] / wg_ticks_per_second();
}

struct game {
    struct wg_probe *probe;
    int control_fd;
    uint64_t timeout; /* nanoseconds */
    uint64_t lost;    /* nanoseconds spent in long waits */
};

/* Each exchange has a page, and in it a line for each direction. */
static uint64_t *line(const struct wg_probe *p, unsigned direction)
{
    uint64_t i = p->seq % PAGES;
    return (uint64_t *)(p->segment.data + i * 4096 + (i + 32 * direction) % 64 * 64);
}

/* A line of the first page that no exchange uses. */
struct wg_probe_note *wg_probe_note(struct wg_probe *p)
{
    return (struct wg_probe_note *)(p->segment.data + 16 * 64);
}

/* Waits for the word of this exchange, which may have STOP set. */
static inline int await(struct game *g, const uint64_t *word)
{
    const uint64_t want = g->probe->seq + 1;
    uint64_t since = 0;
    for (unsigned spins = 1; (__atomic_load_n(word, __ATOMIC_ACQUIRE) & ~STOP) != want; spins++) {
        if (spins % 65536)
            continue;
        struct pollfd control = {g->control_fd, POLLRDHUP, 0};
        if (poll(&control, 1, 0) > 0)
            return WG_HANGUP;
        if (!since)
            since = wg_nanoseconds();
        else if (wg_nanoseconds() - since > g->timeout)
            return WG_STALLED;
    }
    if (since)
        g->lost += wg_nanoseconds() - since;
    return WG_OK;
}

static int answer(struct game *g)
{
    for (struct wg_probe *p = g->probe;; p->seq++) {
        const uint64_t *ping = line(p, 0);
        uint64_t *pong = line(p, 1);
        int status = await(g, ping);
        if (status != WG_OK || __atomic_load_n(ping, __ATOMIC_RELAXED) & STOP)
            return status;
        __atomic_store_n(pong, p->seq + 1, __ATOMIC_RELEASE);
    }
}

static int lead(struct game *g, double *seconds)
{
    struct wg_probe *p = g->probe;
    double samples[WARMUP_SAMPLES + SAMPLES];
    size_t n = 0;
    while (n < WARMUP_SAMPLES + SAMPLES && g->lost < BUDGET_NANOSECONDS) {
        uint64_t start = wg_ticks();
        unsigned done = 0;
        for (; done < EXCHANGES && g->lost < BUDGET_NANOSECONDS; done++, p->seq++) {
            __atomic_store_n(line(p, 0), p->seq + 1, __ATOMIC_RELEASE);
            int status = await(g, line(p, 1));
            if (status != WG_OK)
                return status;
            if (n == 0 && done == 0)
                g->lost = 0; /* the peer may only have been late to start */
        }
        samples[n++] = (double)(wg_ticks() - start) / (2.0 * done);
    }
    __atomic_store_n(line(p, 0), (p->seq + 1) | STOP, __ATOMIC_RELEASE);
    size_t skip = n > WARMUP_SAMPLES ? WARMUP_SAMPLES : 0;
    *seconds = median_seconds(samples + skip, n - skip);
    return WG_OK;
}

int wg_probe_ping_pong(struct wg_probe *p, bool initiator, int control_fd, double timeout, double *seconds)
{
    struct game g = {p, control_fd, (uint64_t)(timeout * 1e9), 0};
    int status = initiator ? lead(&g, seconds) : answer(&g);
    p->seq++; /* past the exchange that said STOP */
    return status;
}

double wg_probe_memcpy(void)
{
    enum { BLOCK = 64 << 10, COPIES = 4 };
    char *from = wg_alloc(2 * BLOCK);
    if (!from)
        return 0;
    double samples[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        uint64_t start = wg_ticks();
        for (int k = 0; k < COPIES; k++) {
            memcpy(from + BLOCK, from, BLOCK);
            __asm__ volatile("" : : "r"(from) : "memory");
        }
        samples[i] = (double)(wg_ticks() - start) / COPIES;
    }
    wg_free(from, 2 * BLOCK);
    return median_seconds(samples, SAMPLES);
}

double wg_probe_socket(void)
{
    enum { TRIPS = 4 };
    int fd[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fd) != 0)
        return 0;
    double samples[SAMPLES];
    uint64_t word = 0;
    bool ok = true;
    for (int i = 0; i < SAMPLES; i++) {
        uint64_t start = wg_ticks();
        for (int k = 0; k < TRIPS; k++)
            ok = ok && write(fd[0], &word, sizeof word) == sizeof word && read(fd[1], &word, sizeof word) == sizeof word;
        samples[i] = (double)(wg_ticks() - start) / TRIPS;
    }
    close(fd[0]);
    close(fd[1]);
    return ok ? median_seconds(samples, SAMPLES) : 0;
}
