/* Loads one build of UCX, and finds out whether the driver can be trusted with it. */
#include "ucx.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/*
 * UCP promises that its interface only grows. UCT makes no such promise, so it
 * is used only up to the last version whose headers ucx_abi.h was checked with.
 */
#define OLDEST_MINOR 13
#define NEWEST_UCT_MINOR 23
#define TRUST_VARIABLE "WIREGAUGE_TRUST_UCT"

#define PACKAGE "UCX (libucx0 on Debian and Ubuntu, ucx elsewhere)"

struct wg_ucx_library wg_ucx;

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
static bool opened, ready;
static char opened_prefix[WG_PATH_MAX];

/* UCX reads these as it is loaded. */
static void set_environment(void)
{
    /* Its handlers would replace the Go runtime's. */
    setenv("UCX_HANDLE_ERRORS", "none", 1);
    setenv("UCX_DEBUG_SIGNO", "0", 1);
    /* It logs to standard output, which is for results. */
    setenv("UCX_LOG_FILE", "stderr", 0);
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
    /* The last parameter chose the fast path, and is gone from later versions. */
    int (*add)(void *, unsigned (*)(void *), void *, unsigned) = dlsym(ucp, "ucs_callbackq_add");
    void *queue[256] = {0};
    char marks[2];
    if (!add || wg_ucx.ucs_callbackq_init((ucs_callbackq_t *)queue) != UCS_OK)
        return 0;
    int first = add(queue, no_progress, &marks[0], 1), second = add(queue, no_progress, &marks[1], 1);
    size_t pitch = 0;
    for (size_t words = 2; words < 16 && queue[1] == &marks[0]; words++)
        if (queue[words + 1] == &marks[1])
            pitch = words * sizeof *queue;
    wg_ucx.ucs_callbackq_remove((ucs_callbackq_t *)queue, first);
    wg_ucx.ucs_callbackq_remove((ucs_callbackq_t *)queue, second);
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
    set_environment();
    void *handle;
    int status = open_libraries(prefix, &handle, error);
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

int wg_ucx_vouch_for_uct(struct wg_error *error)
{
    if (!wg_ucx.callback_pitch)
        return wg_fail(error, WG_FAILED, "UCX %s has a progress queue that the ucx driver does not know; "
                       "use UCP tests, or its own ucx_perftest", wg_ucx.version);
    if (wg_ucx.minor <= NEWEST_UCT_MINOR || getenv(TRUST_VARIABLE))
        return WG_OK;
    return wg_fail(error, WG_FAILED,
                   "UCT has no stable interface, and the ucx driver knows it up to 1.%d, not %s; UCP tests work. "
                   "Check this version as docs/ucx.md says, then set " TRUST_VARIABLE "=1",
                   NEWEST_UCT_MINOR, wg_ucx.version);
}
