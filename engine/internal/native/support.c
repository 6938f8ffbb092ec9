/* The errors and the memory that driver.h promises to drivers. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "driver.h"

#define HUGE_PAGE ((size_t)2 << 20)

int wg_fail(struct wg_error *error, int status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(error->text, sizeof error->text, format, args);
    va_end(args);
    return status;
}

/* Large buffers get whole huge pages, which the kernel pins and copies faster. */
static size_t mapped_size(size_t bytes)
{
    return bytes < HUGE_PAGE / 8 ? bytes : (bytes + HUGE_PAGE - 1) & ~(HUGE_PAGE - 1);
}

static char *map(size_t bytes, int flags)
{
    void *p = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    return p == MAP_FAILED ? NULL : p;
}

void *wg_alloc(size_t bytes)
{
    size_t size = mapped_size(bytes);
    if (size < HUGE_PAGE)
        return map(size, MAP_POPULATE);
    char *wide = map(size + HUGE_PAGE, 0);
    if (!wide)
        return NULL;
    size_t lead = -(uintptr_t)wide & (HUGE_PAGE - 1);
    if (lead)
        munmap(wide, lead);
    munmap(wide + lead + size, HUGE_PAGE - lead);
    madvise(wide + lead, size, MADV_HUGEPAGE);
    return memset(wide + lead, 0, bytes);
}

void wg_free(void *p, size_t bytes)
{
    if (p)
        munmap(p, mapped_size(bytes));
}

int wg_alloc_areas(struct wg_endpoint *ep)
{
    ep->send = wg_alloc(ep->params.send.bytes);
    ep->recv = wg_alloc(ep->params.recv.bytes);
    if (!ep->send || !ep->recv)
        return wg_fail(&ep->error, WG_UNAVAILABLE, "no memory for messages of %zu bytes", ep->params.size);
    return WG_OK;
}

void wg_free_areas(struct wg_endpoint *ep)
{
    wg_free(ep->send, ep->params.send.bytes);
    wg_free(ep->recv, ep->params.recv.bytes);
}

int wg_need_packed(struct wg_endpoint *ep)
{
    if (ep->params.send.stride || ep->params.recv.stride)
        return wg_fail(&ep->error, WG_UNSUPPORTED, "pieces with gaps between them (-i) need the ucx driver");
    return WG_OK;
}
