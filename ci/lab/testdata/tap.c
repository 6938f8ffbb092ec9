/*
 * A tap between a program and libibverbs, which it stands in for under --prefix
 * or LD_PRELOAD. It reports what was posted, and does the harm that the lab's
 * checks must notice:
 *
 *   TAP_SPOIL=N   request N is off by one byte, or adds or compares a wrong value
 *   TAP_DELAY=US  every request is posted this much later
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../../../engine/internal/native/verbs_abi.h"

static int (*real_post_send)(struct wg_ibv_qp *, struct wg_ibv_send_wr *, struct wg_ibv_send_wr **);
static long spoil, delay, posted, signalled, inlined;

static long setting(const char *name)
{
    const char *text = getenv(name);
    return text ? atol(text) : 0;
}

static void harm(struct wg_ibv_send_wr *wr)
{
    switch (wr->opcode) {
    case WG_IBV_WR_ATOMIC_FETCH_AND_ADD:
    case WG_IBV_WR_ATOMIC_CMP_AND_SWP:
        wr->wr.atomic.compare_add += 2;
        break;
    default:
        /* The same length, from or to one byte further on. */
        wr->sg_list->addr++;
    }
}

static int post_send(struct wg_ibv_qp *qp, struct wg_ibv_send_wr *wr, struct wg_ibv_send_wr **bad)
{
    if (wr->num_sge > 0) {
        signalled += !!(wr->send_flags & WG_IBV_SEND_SIGNALED);
        inlined += !!(wr->send_flags & WG_IBV_SEND_INLINE);
        if (++posted == spoil)
            harm(wr);
    }
    if (delay)
        usleep(delay);
    return real_post_send(qp, wr, bad);
}

struct wg_ibv_context *ibv_open_device(struct wg_ibv_device *device)
{
    struct wg_ibv_context *(*real)(struct wg_ibv_device *) = dlsym(RTLD_NEXT, "ibv_open_device");
    struct wg_ibv_context *context = real(device);
    if (context) {
        spoil = setting("TAP_SPOIL");
        delay = setting("TAP_DELAY");
        real_post_send = context->ops.post_send;
        context->ops.post_send = post_send;
    }
    return context;
}

int ibv_close_device(struct wg_ibv_context *context)
{
    int (*real)(struct wg_ibv_context *) = dlsym(RTLD_NEXT, "ibv_close_device");
    if (posted)
        fprintf(stderr, "tap: %ld posted, %ld signalled, %ld inline\n", posted, signalled, inlined);
    return real(context);
}
