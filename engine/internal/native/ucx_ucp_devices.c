/* Holds UCP to the devices of -d, which by itself it takes only as a hint. */
#include "ucx.h"

#include <stdlib.h>
#include <string.h>

#define PORTS_MAX 8

/* Gives 0 for what is not an RDMA adapter. One with no active port gives 1, for UCX to refuse. */
static int first_active_port(const char *adapter)
{
    int port = 1;
    for (; port <= PORTS_MAX; port++) {
        char path[2 * WG_NAME_MAX], state[32] = "";
        snprintf(path, sizeof path, "/sys/class/infiniband/%s/ports/%d/state", adapter, port);
        FILE *file = fopen(path, "re");
        if (!file)
            break;
        const bool active = fgets(state, sizeof state, file) && strstr(state, " ACTIVE");
        fclose(file);
        if (active)
            return port;
    }
    return port > 1;
}

/* Before 1.21 UCP knows an adapter only with its port, as in mlx5_0:1. */
void wg_ucp_name_devices(const struct wg_params *p, char names[WG_TEXT_MAX])
{
    char list[WG_NAME_MAX], *rest = list, *name;
    size_t used = 0;
    snprintf(list, sizeof list, "%s", p->device);
    *names = '\0';
    while ((name = strsep(&rest, ","))) {
        if (!*name || strcmp(name, "memory") == 0 || strcmp(name, "all") == 0)
            continue;
        const int port = first_active_port(name);
        used += (size_t)snprintf(names + used, WG_TEXT_MAX - used, "%s%s", used ? "," : "", name);
        if (port)
            used += (size_t)snprintf(names + used, WG_TEXT_MAX - used, ":%d", port);
    }
}

/* UCP prints a lane as "lane[0]:  2:rc_verbs/mlx5_0:1.0 md[3] ...", where the .0 is its path. */
static bool has_lane_on(const char *description, const char *device)
{
    char lane[WG_NAME_MAX + 16];
    snprintf(lane, sizeof lane, "/%.*s.", WG_NAME_MAX, device);
    return strstr(description, lane);
}

int wg_ucp_check_devices(struct wg_ucx_endpoint *e)
{
    char names[WG_TEXT_MAX], *rest = names, *name, *description = NULL;
    size_t length;
    wg_ucp_name_devices(&e->core.params, names);
    /* A list that starts with ^ says only what to avoid. */
    if (!*names || *names == '^')
        return WG_OK;
    FILE *stream = open_memstream(&description, &length);
    if (!stream)
        return wg_fail(&e->core.error, WG_FAILED, "no memory to describe the endpoint");
    wg_ucx.ucp_ep_print_info(e->ucp.ep, stream);
    fclose(stream);
    while ((name = strsep(&rest, ",")) && !has_lane_on(description, name))
        continue;
    free(description);
    if (!name)
        return wg_fail(&e->core.error, WG_UNAVAILABLE, "UCX %s would not send through %s; --list shows its devices, "
                       "and the transports (-x) that each has", wg_ucx.version, e->core.params.device);
    snprintf(e->core.detail, sizeof e->core.detail, "UCP on %.100s", name);
    return WG_OK;
}
