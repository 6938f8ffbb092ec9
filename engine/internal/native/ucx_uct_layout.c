/* Which layouts a UCT interface offers for a test, and why the others will not do. */
#include "ucx.h"

#include <stdio.h>
#include <string.h>

#define SHORT_HEADER sizeof(uint64_t)

static const char *const layout_names[] = {
    [WG_SHORT] = "short", [WG_SHORT_IOV] = "shortiov", [WG_BCOPY] = "bcopy",
    [WG_ZCOPY] = "zcopy", [WG_CONTIG] = "contig",      [WG_IOV] = "iov",
};

struct ability {
    bool offered;
    size_t least, most, pieces;
};

/* The three operations have the same members, but in structures of different types. */
#define ABILITY(attr, op, OP, layout)                                                                         \
    ((layout) == WG_ZCOPY   ? (struct ability){(attr)->cap.flags & UCT_IFACE_FLAG_##OP##_ZCOPY,               \
                                               (attr)->cap.op.min_zcopy, (attr)->cap.op.max_zcopy,            \
                                               (attr)->cap.op.max_iov}                                        \
     : (layout) == WG_BCOPY ? (struct ability){(attr)->cap.flags & UCT_IFACE_FLAG_##OP##_BCOPY, 0,            \
                                               (attr)->cap.op.max_bcopy, WG_PIECES_MAX}                       \
                            : (struct ability){(attr)->cap.flags & UCT_IFACE_FLAG_##OP##_SHORT, 0,            \
                                               (attr)->cap.op.max_short, WG_PIECES_MAX})

static struct ability ability_of(const uct_iface_attr_t *attr, enum wg_op op, enum wg_layout layout)
{
    if (layout == WG_CONTIG || layout == WG_IOV || (layout == WG_SHORT_IOV && op != WG_AM))
        return (struct ability){0};
    if (op != WG_AM)
        return op == WG_PUT ? ABILITY(attr, put, PUT, layout) : ABILITY(attr, get, GET, layout);
    struct ability a = ABILITY(attr, am, AM, layout);
    if (layout == WG_SHORT)
        a.least = SHORT_HEADER;
    if (layout == WG_SHORT_IOV)
        a.pieces = attr->cap.am.max_iov;
    return a;
}

static bool fits(struct ability a, const struct wg_params *p)
{
    return a.offered && p->size >= a.least && p->size <= a.most && p->piece_count <= a.pieces;
}

bool wg_uct_has_operation(const uct_iface_attr_t *attr, const struct wg_params *p)
{
    if (!(WG_BIT(p->op) & WG_ATOMICS))
        return ability_of(attr, p->op, WG_SHORT).offered || ability_of(attr, p->op, WG_BCOPY).offered ||
               ability_of(attr, p->op, WG_ZCOPY).offered;
    const bool narrow = p->size == sizeof(uint32_t);
    const uint64_t posting = narrow ? attr->cap.atomic32.op_flags : attr->cap.atomic64.op_flags;
    const uint64_t fetching = narrow ? attr->cap.atomic32.fop_flags : attr->cap.atomic64.fop_flags;
    const unsigned code = p->op == WG_SWAP ? UCT_ATOMIC_OP_SWAP : p->op == WG_CSWAP ? UCT_ATOMIC_OP_CSWAP : UCT_ATOMIC_OP_ADD;
    return (p->op == WG_ADD ? posting : fetching) & WG_BIT(code);
}

static int refuse_layout(struct wg_ucx_endpoint *e)
{
    const struct wg_params *p = &e->core.params;
    char offers[WG_TEXT_MAX / 2] = "";
    for (enum wg_layout layout = WG_SHORT; layout <= WG_ZCOPY; layout++) {
        struct ability a = ability_of(&e->uct.attr, p->op, layout);
        if (!a.offered)
            continue;
        size_t used = strlen(offers);
        used += snprintf(offers + used, sizeof offers - used, "%s-D %s", used ? ", " : "", layout_names[layout]);
        if (a.least || a.most < UINT32_MAX)
            used += snprintf(offers + used, sizeof offers - used, " for %zu to %zu bytes", a.least, a.most);
        if (a.pieces < p->piece_count)
            snprintf(offers + used, sizeof offers - used, " in at most %zu pieces", a.pieces);
    }
    return wg_fail(&e->core.error, WG_UNSUPPORTED, "%s cannot do this test with %zu bytes%s%s; it has %s", e->core.detail,
                   p->size, p->send_layout ? " and -D " : "", p->send_layout ? layout_names[p->send_layout] : "", offers);
}

static int choose_header(struct wg_ucx_endpoint *e, enum wg_layout layout)
{
    const struct wg_params *p = &e->core.params;
    if (layout == WG_SHORT && p->header >= 0 && (size_t)p->header != SHORT_HEADER)
        return wg_fail(&e->core.error, WG_UNSUPPORTED, "the header of a short message is always 8 bytes; leave out -H");
    if (layout != WG_ZCOPY)
        return WG_OK;
    const size_t most = e->uct.attr.cap.am.max_hdr < p->pieces[0] ? e->uct.attr.cap.am.max_hdr : p->pieces[0];
    if (p->header >= 0 && (size_t)p->header > most)
        return wg_fail(&e->core.error, WG_UNSUPPORTED, "-H may be at most %zu: the header is part of the first piece, "
                       "and %s allows %zu bytes", most, e->core.detail, e->uct.attr.cap.am.max_hdr);
    e->uct.header = p->header >= 0 ? (size_t)p->header : most < SHORT_HEADER ? most : SHORT_HEADER;
    return WG_OK;
}

int wg_uct_choose_layout(struct wg_ucx_endpoint *e, enum wg_layout *chosen)
{
    static const enum wg_layout preferred[] = {WG_SHORT, WG_BCOPY, WG_ZCOPY};
    const struct wg_params *p = &e->core.params;
    *chosen = WG_SHORT;
    if (WG_BIT(p->op) & WG_ATOMICS)
        return p->send_layout == WG_ANY_LAYOUT || p->send_layout == WG_SHORT
                   ? WG_OK
                   : wg_fail(&e->core.error, WG_UNSUPPORTED, "atomics have only -D short");
    *chosen = p->send_layout;
    for (size_t i = 0; *chosen == WG_ANY_LAYOUT && i < sizeof preferred / sizeof *preferred; i++)
        if (fits(ability_of(&e->uct.attr, p->op, preferred[i]), p))
            *chosen = preferred[i];
    if (*chosen == WG_ANY_LAYOUT || !fits(ability_of(&e->uct.attr, p->op, *chosen), p))
        return refuse_layout(e);
    int status = p->op == WG_AM ? choose_header(e, *chosen) : WG_OK;
    size_t used = strlen(e->core.detail);
    snprintf(e->core.detail + used, sizeof e->core.detail - used, ", %s", layout_names[*chosen]);
    return status;
}
