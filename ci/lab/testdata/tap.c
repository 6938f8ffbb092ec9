/*
 * A tap between a program and libibverbs, which it stands in for under --prefix
 * or LD_PRELOAD. It reports what was posted, and does the harm that the lab's
 * checks must notice:
 *
 *   TAP_SPOIL=N   request N is off by one byte, or adds or compares a wrong value
 *   TAP_DELAY=US  every request is posted this much later
 *   TAP_PKEYS=K,K the port has this table of partition keys, which Soft-RoCE lacks
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../../engine/internal/native/verbs_abi.h"

static int (*real_post_send)(struct wg_ibv_qp *, struct wg_ibv_send_wr *, struct wg_ibv_send_wr **);
static long spoil, delay, posted, signalled, inlined;
static int pkey_index, service_level, traffic_class, relaxed;

#define PKEYS 8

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

int ibv_query_port(struct wg_ibv_context *context, uint8_t port, struct wg_ibv_port_attr *attr)
{
    int (*real)(struct wg_ibv_context *, uint8_t, struct wg_ibv_port_attr *) = dlsym(RTLD_NEXT, "ibv_query_port");
    const int result = real(context, port, attr);
    if (getenv("TAP_PKEYS"))
        attr->pkey_tbl_len = PKEYS;
    return result;
}

int ibv_query_pkey(struct wg_ibv_context *context, uint8_t port, int index, uint16_t *key)
{
    int (*real)(struct wg_ibv_context *, uint8_t, int, uint16_t *) = dlsym(RTLD_NEXT, "ibv_query_pkey");
    const char *rest = getenv("TAP_PKEYS");
    if (!rest)
        return real(context, port, index, key);
    while (index-- > 0 && (rest = strchr(rest, ',')))
        rest++;
    *key = rest ? htons((uint16_t)strtol(rest, NULL, 0)) : 0;
    return 0;
}

int ibv_modify_qp(struct wg_ibv_qp *qp, struct wg_ibv_qp_attr *attr, int mask)
{
    int (*real)(struct wg_ibv_qp *, struct wg_ibv_qp_attr *, int) = dlsym(RTLD_NEXT, "ibv_modify_qp");
    if (mask & WG_IBV_QP_PKEY_INDEX) {
        pkey_index = attr->pkey_index;
        attr->pkey_index = 0; /* the only one that the kernel has */
    }
    if (mask & WG_IBV_QP_AV) {
        service_level = attr->ah_attr.sl;
        traffic_class = attr->ah_attr.grh.traffic_class;
    }
    return real(qp, attr, mask);
}

struct wg_ibv_mr *ibv_reg_mr_iova2(struct wg_ibv_pd *pd, void *memory, size_t bytes, uint64_t iova, unsigned access)
{
    struct wg_ibv_mr *(*real)(struct wg_ibv_pd *, void *, size_t, uint64_t, unsigned) = dlsym(RTLD_NEXT, "ibv_reg_mr_iova2");
    relaxed += !!(access & WG_IBV_ACCESS_RELAXED_ORDERING);
    return real(pd, memory, bytes, iova, access);
}

struct wg_ibv_context *ibv_open_device(struct wg_ibv_device *device)
{
    struct wg_ibv_context *(*real)(struct wg_ibv_device *) = dlsym(RTLD_NEXT, "ibv_open_device");
    struct wg_ibv_context *context = real(device);
    if (context) {
        spoil = setting("TAP_SPOIL");
        delay = setting("TAP_DELAY");
        posted = signalled = inlined = relaxed = 0;
        real_post_send = context->ops.post_send;
        context->ops.post_send = post_send;
    }
    return context;
}

int ibv_close_device(struct wg_ibv_context *context)
{
    int (*real)(struct wg_ibv_context *) = dlsym(RTLD_NEXT, "ibv_close_device");
    if (posted)
        fprintf(stderr, "tap: %ld posted, %ld signalled, %ld inline; key %d, level %d, class %d, %d relaxed\n", posted,
                signalled, inlined, pkey_index, service_level, traffic_class, relaxed);
    return real(context);
}
