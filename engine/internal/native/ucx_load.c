/* Loads one build of UCX. */
#include "ucx.h"

#include <dlfcn.h>
#include <glob.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* UCP promises that its interface only grows. UCT does not: see ucx_uct_check.c. */
#define OLDEST_MINOR 13

#define PACKAGE "UCX (libucx0 on Debian and Ubuntu, ucx elsewhere)"

struct wg_ucx_library wg_ucx;

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
static bool opened, ready;
static char opened_prefix[WG_PATH_MAX];

static bool has_rdma_adapter(void)
{
    glob_t found = {0};
    bool any = glob("/sys/class/infiniband/*", GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return any;
}

/* A variable that UCX reads as it is loaded. The user's value wins unless it is forced. */
struct setting {
    const char *name, *value;
    bool forced, applied;
};

static void apply_settings(struct setting *settings, size_t count)
{
    for (struct setting *s = settings; s < settings + count; s++)
        if (s->value && (s->forced || !getenv(s->name)))
            s->applied = setenv(s->name, s->value, 1) == 0;
}

/* UCP warns of any variable that its version does not know. */
static void withdraw_settings(const struct setting *settings, size_t count)
{
    for (const struct setting *s = settings; s < settings + count; s++)
        if (s->applied)
            unsetenv(s->name);
}

static int read_version(void *ucp, struct wg_error *error)
{
    void (*get_version)(unsigned *, unsigned *, unsigned *) = dlsym(ucp, "ucp_get_version");
    unsigned major = 0, release = 0;
    if (!get_version)
        return wg_fail(error, WG_FAILED, "%s", dlerror());
    get_version(&major, &wg_ucx.minor, &release);
    snprintf(wg_ucx.version, sizeof wg_ucx.version, "%u.%u.%u", major, wg_ucx.minor, release);
    if (major == 1 && wg_ucx.minor >= OLDEST_MINOR)
        return WG_OK;
    return wg_fail(error, WG_FAILED,
                   "the ucx driver needs UCX 1.%d or a later 1.x, and this is %s; "
                   "gate it through its own ucx_perftest, as ci/suites/ucx-perftest.yaml does",
                   OLDEST_MINOR, wg_ucx.version);
}

static int find_calls(void *ucp, struct wg_error *error)
{
    static const struct {
        const char *name;
        void *slot;
    } calls[] = {
#define ENTRY(result, name, parameters) {#name, &wg_ucx.name},
        WG_UCX_CALLS(ENTRY)
#undef ENTRY
    };
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        void *function = dlsym(ucp, calls[i].name);
        if (!function)
            return wg_fail(error, WG_FAILED, "UCX %s has no %s", wg_ucx.version, calls[i].name);
        memcpy(calls[i].slot, &function, sizeof function);
    }
    return WG_OK;
}

static unsigned no_progress(void *arg)
{
    (void)arg;
    return 0;
}

/*
 * A callback took 24 bytes of the queue up to 1.15 and takes 16 since. A build
 * from between two releases may have either, so the library is asked: it puts
 * two callbacks in a queue of ours. Gives 0 if they cannot be found there.
 */
static size_t measure_callback_pitch(void *ucp)
{
    /* These two have changed: add lost its last parameter, which chose the fast
     * path, and take_out gained a result. */
    int (*add)(void *, unsigned (*)(void *), void *, unsigned) = dlsym(ucp, "ucs_callbackq_add");
    void (*take_out)(void *, int) = dlsym(ucp, "ucs_callbackq_remove");
    void *queue[256] = {0};
    char marks[2];
    if (!add || !take_out || wg_ucx.ucs_callbackq_init((ucs_callbackq_t *)queue) != UCS_OK)
        return 0;
    int first = add(queue, no_progress, &marks[0], 1), second = add(queue, no_progress, &marks[1], 1);
    size_t pitch = 0;
    for (size_t words = 2; words < 16 && queue[1] == &marks[0]; words++)
        if (queue[words + 1] == &marks[1])
            pitch = words * sizeof *queue;
    take_out(queue, first);
    take_out(queue, second);
    wg_ucx.ucs_callbackq_cleanup((ucs_callbackq_t *)queue);
    return pitch;
}

/* Gives the handle of libucp, through which the others' functions are found too. */
static int open_libraries(const char *prefix, void **handle, struct wg_error *error)
{
    static const char *const libraries[] = {"libucs.so.0", "libucm.so.0", "libuct.so.0", "libucp.so.0"};
    /* libucs and libucm need each other. Loading libucm first keeps the loader
     * from taking the system's; in a build that binds at once that fails, and
     * libucs must find it by its own run path. */
    opened |= wg_dlopen(prefix, "libucm.so.0", PACKAGE, handle, error) == WG_OK;
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) {
        int status = wg_dlopen(prefix, libraries[i], PACKAGE, handle, error);
        if (status != WG_OK)
            return status;
        opened = true;
        if (dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD) != *handle)
            return wg_fail(error, WG_FAILED, "the loader took %s from outside %s; put that build's library folder "
                           "first in LD_LIBRARY_PATH, and check LD_PRELOAD", libraries[i], prefix);
    }
    return WG_OK;
}

static int load(const char *prefix, struct wg_error *error)
{
    if (opened && strcmp(prefix, opened_prefix) != 0)
        return wg_fail(error, WG_FAILED, "this process has already loaded another UCX; use one --prefix a run");
    if (ready)
        return WG_OK;
    snprintf(opened_prefix, sizeof opened_prefix, "%s", prefix);
    struct setting settings[] = {
        /* Its handlers would replace the Go runtime's. */
        {.name = "UCX_HANDLE_ERRORS", .value = "none", .forced = true},
        {.name = "UCX_DEBUG_SIGNO", .value = "0", .forced = true},
        /* It logs to standard output, which is for results. */
        {.name = "UCX_LOG_FILE", .value = "stderr"},
        /* From 1.21 it waits 50 ms for other threads to leave each of the eight
         * functions of libc that it patches. Ours are idle now. */
        {.name = "UCX_MEM_BISTRO_GRACE_DURATION", .value = "20us"},
        /* These are slow to load, and would find nothing. */
        {.name = "UCX_MODULES", .value = has_rdma_adapter() ? NULL : "^ib,rdmacm"},
    };
    void *handle;
    apply_settings(settings, sizeof settings / sizeof *settings);
    int status = open_libraries(prefix, &handle, error);
    withdraw_settings(settings, sizeof settings / sizeof *settings);
    if (status != WG_OK)
        return status;
    if ((status = read_version(handle, error)) != WG_OK || (status = find_calls(handle, error)) != WG_OK)
        return status;
    wg_ucx.callback_pitch = measure_callback_pitch(handle);
    ready = true;
    return WG_OK;
}

int wg_ucx_load(const char *prefix, struct wg_error *error)
{
    pthread_mutex_lock(&loading);
    int status = load(prefix, error);
    pthread_mutex_unlock(&loading);
    return status;
}
