/* Searches UCT's transports and devices. */
#include "ucx.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Gives true to end the search, and then owns the memory domain. */
typedef bool (*visitor)(void *arg, uct_component_h, uct_md_h, const uct_tl_resource_desc_t *);

static bool visit_domain(uct_component_h component, const char *name, visitor visit, void *arg)
{
    uct_md_config_t *config;
    uct_md_h md;
    if (wg_ucx.uct_md_config_read(component, NULL, NULL, &config) != UCS_OK)
        return false;
    ucs_status_t status = wg_ucx.uct_md_open(component, name, config, &md);
    wg_ucx.uct_config_release(config);
    if (status != UCS_OK)
        return false;
    uct_tl_resource_desc_t *resources;
    unsigned count;
    bool found = false;
    if (wg_ucx.uct_md_query_tl_resources(md, &resources, &count) == UCS_OK) {
        for (unsigned i = 0; i < count && !found; i++)
            found = visit(arg, component, md, &resources[i]);
        wg_ucx.uct_release_tl_resource_list(resources);
    }
    if (!found)
        wg_ucx.uct_md_close(md);
    return found;
}

static bool visit_component(uct_component_h component, const char *only, visitor visit, void *arg)
{
    uct_component_attr_t attr = {.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME};
    if (wg_ucx.uct_component_query(component, &attr) != UCS_OK)
        return false;
    /* self reaches only its own process, and the two ends are always two. */
    if (only ? strcmp(attr.name, only) != 0 : strcmp(attr.name, "self") == 0)
        return false;
    attr.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT;
    if (wg_ucx.uct_component_query(component, &attr) != UCS_OK)
        return false;
    unsigned count = attr.md_resource_count;
    attr.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCES;
    attr.md_resources = calloc(count, sizeof *attr.md_resources);
    bool found = false;
    if (count && attr.md_resources && wg_ucx.uct_component_query(component, &attr) == UCS_OK)
        for (unsigned i = 0; i < count && !found; i++)
            found = visit_domain(component, attr.md_resources[i].md_name, visit, arg);
    free(attr.md_resources);
    return found;
}

/* Visits each transport and device: of every component, or of only the named one. */
static bool visit_resources(const char *only, visitor visit, void *arg)
{
    uct_component_h *components;
    unsigned count;
    if (wg_ucx.uct_query_components(&components, &count) != UCS_OK)
        return false;
    bool found = false;
    for (unsigned i = 0; i < count && !found; i++)
        found = visit_component(components[i], only, visit, arg);
    wg_ucx.uct_release_component_list(components);
    return found;
}

struct listing {
    struct wg_device *devices;
    int count, max;
};

static bool list_resource(void *arg, uct_component_h component, uct_md_h md, const uct_tl_resource_desc_t *r)
{
    struct listing *l = arg;
    (void)component, (void)md;
    if (l->count < l->max) {
        struct wg_device *d = &l->devices[l->count++];
        snprintf(d->transport, sizeof d->transport, "%s", r->tl_name);
        snprintf(d->device, sizeof d->device, "%s", r->dev_name);
        snprintf(d->note, sizeof d->note, "UCX %.32s", wg_ucx.version);
    }
    return false;
}

int wg_uct_list(struct wg_device *devices, int max, struct wg_error *error)
{
    struct listing l = {devices, 0, max};
    int status = wg_uct_check_abi(error);
    if (status != WG_OK)
        return status;
    visit_resources(NULL, list_resource, &l);
    return l.count;
}

struct search {
    struct wg_ucx_endpoint *e;
    const char *transport, *device; /* "" matches any */
    uct_tl_resource_desc_t found;
    char others[WG_TEXT_MAX / 2];
};

static void note_other(struct search *s, const uct_tl_resource_desc_t *r)
{
    size_t used = strlen(s->others);
    snprintf(s->others + used, sizeof s->others - used, "%s-x %s -d %s", used ? ", " : "", r->tl_name, r->dev_name);
}

/* UCT names an adapter with its port, and lists only the active ones. A bare name takes the first. */
static bool is_device(const char *name, const char *wanted)
{
    const size_t n = strlen(wanted);
    return strncmp(name, wanted, n) == 0 && (name[n] == '\0' || name[n] == ':');
}

static bool match_resource(void *arg, uct_component_h component, uct_md_h md, const uct_tl_resource_desc_t *r)
{
    struct search *s = arg;
    if ((*s->transport && strcmp(r->tl_name, s->transport) != 0) || (*s->device && !is_device(r->dev_name, s->device))) {
        note_other(s, r);
        return false;
    }
    s->e->uct.component = component;
    s->e->uct.md = md;
    s->found = *r;
    return true;
}

int wg_uct_find(struct wg_ucx_endpoint *e, uct_tl_resource_desc_t *found)
{
    const struct wg_params *p = &e->core.params;
    struct search s = {.e = e, .transport = p->transport, .device = p->device};
    if (strcmp(p->transport, "self") == 0)
        return wg_fail(&e->core.error, WG_UNAVAILABLE,
                       "self works within one process, and the engine's ends are two even with -l; use -x posix -d memory");
    if (!*p->device && !*p->transport)
        s.transport = strcmp(p->local_host, p->peer_host) == 0 ? "posix" : "tcp";
    if (strcmp(s.transport, "shm") == 0)
        s.transport = "posix";
    /* Opening an adapter's memory domain is slow, so a component of the
     * transport's own name, as the host's transports have, is tried alone first. */
    if (!visit_resources(s.transport, match_resource, &s)) {
        s.others[0] = '\0';
        if (!visit_resources(NULL, match_resource, &s))
            return wg_fail(&e->core.error, WG_UNAVAILABLE, "UCX %s has no %s%s%s here; it has %s", wg_ucx.version,
                           *s.transport ? s.transport : "transport", *s.device ? " on " : "", s.device, s.others);
    }
    *found = s.found;
    return WG_OK;
}

bool wg_uct_find_self(struct wg_ucx_endpoint *e, uct_tl_resource_desc_t *found)
{
    struct search s = {.e = e, .transport = "self", .device = ""};
    const bool there = visit_resources(s.transport, match_resource, &s);
    *found = s.found;
    return there;
}

static bool note_if_able(void *arg, uct_component_h component, uct_md_h md, const uct_tl_resource_desc_t *r)
{
    struct search *s = arg;
    uct_iface_h iface;
    uct_iface_attr_t attr;
    (void)component;
    if (wg_uct_open_interface(s->e, md, r, &iface) != UCS_OK)
        return false;
    if (wg_ucx.uct_iface_query(iface, &attr) == UCS_OK && wg_uct_has_operation(&attr, &s->e->core.params))
        note_other(s, r);
    wg_ucx.uct_iface_close(iface);
    return false;
}

int wg_uct_refuse_operation(struct wg_ucx_endpoint *e)
{
    struct search s = {.e = e};
    visit_resources(NULL, note_if_able, &s);
    return wg_fail(&e->core.error, WG_UNSUPPORTED, "%s does not have this operation; these do: %s", e->core.detail,
                   *s.others ? s.others : "none here");
}
