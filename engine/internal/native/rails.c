#include "rails.h"

#include <stdio.h>

int wg_rails_open(struct wg_rails *r)
{
    struct wg_endpoint *ep = &r->ep;
    const struct wg_params *p = &ep->params;
    if (p->rails.count == 0 || p->ping_pong)
        return wg_fail(&ep->error, WG_UNSUPPORTED, "rails carry bandwidth tests, such as put_bw, and alltoall");
    if (p->send.stride || p->recv.stride)
        return wg_fail(&ep->error, WG_UNSUPPORTED, "rails carry contiguous messages only; leave out -i");
    snprintf(ep->detail, sizeof ep->detail, "%s over %u", p->rails.random ? "random" : "round-robin", p->rails.count);
    return wg_alloc_areas(ep);
}
