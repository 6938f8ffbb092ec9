#include "gpu.h"

#include <dlfcn.h>
#include <pthread.h>

/* Each gives a CUresult, which is 0 for success. A device is an int, and a pointer to its memory has 64 bits. */
#define CALLS(X)                                        \
    X(cuInit, (unsigned))                               \
    X(cuGetErrorString, (int, const char **))           \
    X(cuDeviceGetCount, (int *))                        \
    X(cuDeviceGet, (int *, int))                        \
    X(cuDeviceGetName, (char *, int, int))              \
    X(cuDevicePrimaryCtxRetain, (void **, int))         \
    X(cuCtxSetCurrent, (void *))                        \
    X(cuMemGetInfo_v2, (size_t *, size_t *))            \
    X(cuMemcpy, (uint64_t, uint64_t, size_t))           \
    X(cuMemsetD8_v2, (uint64_t, unsigned char, size_t)) \
    X(cuStreamSynchronize, (void *))

static struct {
#define MEMBER(name, parameters) int(*name) parameters;
    CALLS(MEMBER)
#undef MEMBER
} cuda;

static int check(struct wg_error *error, int status, const char *doing, int result)
{
    const char *text = NULL;
    if (result == 0)
        return WG_OK;
    cuda.cuGetErrorString(result, &text);
    return wg_fail(error, status, "CUDA cannot %s: %s (error %d)", doing, text ? text : "no reason given", result);
}

static int load_once(struct wg_error *error)
{
    if (cuda.cuStreamSynchronize)
        return WG_OK;
    void *library = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!library)
        return wg_fail(error, WG_UNAVAILABLE, "needs cuda memory, and this machine has no NVIDIA driver (%s)", dlerror());
#define RESOLVE(name, parameters)             \
    if (!(cuda.name = dlsym(library, #name))) \
        return wg_fail(error, WG_FAILED, "%s", dlerror());
    CALLS(RESOLVE)
#undef RESOLVE
    return WG_OK;
}

static int load(struct wg_error *error)
{
    static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&loading);
    const int status = load_once(error);
    pthread_mutex_unlock(&loading);
    return status;
}

/*
 * As in ucx_perftest, the server takes the first GPU and the client the second,
 * if it sees one. The context is never released: making it takes a good part of
 * a second, and the next test of this process would only make it again.
 */
static int take_device(struct wg_gpu *gpu, bool initiator)
{
    int count, device, result;
    if ((result = cuda.cuInit(0)) != 0 || (result = cuda.cuDeviceGetCount(&count)) != 0 ||
        (result = cuda.cuDeviceGet(&device, initiator && count > 1)) != 0 ||
        (result = cuda.cuDeviceGetName(gpu->name, sizeof gpu->name, device)) != 0 ||
        (result = cuda.cuDevicePrimaryCtxRetain(&gpu->context, device)) != 0)
        return result;
    return cuda.cuCtxSetCurrent(gpu->context);
}

int wg_gpu_open(struct wg_gpu *gpu, const struct wg_params *p, struct wg_error *error)
{
    size_t available, total;
    int status;
    if ((status = load(error)) != WG_OK ||
        (status = check(error, WG_UNAVAILABLE, "use a GPU here", take_device(gpu, p->initiator))) != WG_OK ||
        (status = check(error, WG_FAILED, "query the GPU", cuda.cuMemGetInfo_v2(&available, &total))) != WG_OK)
        return status;
    /* CUDA grants more managed memory than the GPU has, and then pages it. The peer may be on this GPU too. */
    const size_t need = 2 * (p->send.bytes + p->recv.bytes) * p->threads;
    if (need > available)
        return wg_fail(error, WG_UNAVAILABLE, "needs about %zu MiB of the GPU's memory, and %s has %zu MiB free", need >> 20,
                       gpu->name, available >> 20);
    return WG_OK;
}

void wg_gpu_enter(const struct wg_gpu *gpu)
{
    if (gpu->context)
        cuda.cuCtxSetCurrent(gpu->context);
}

/* A copy to the GPU may return while it is still on its way. */
static int finish(struct wg_error *error, const char *doing, int result)
{
    return check(error, WG_FAILED, doing, result ? result : cuda.cuStreamSynchronize(NULL));
}

int wg_gpu_copy(void *to, const void *from, size_t bytes, struct wg_error *error)
{
    return finish(error, "copy a message", cuda.cuMemcpy((uintptr_t)to, (uintptr_t)from, bytes));
}

int wg_gpu_zero(void *memory, size_t bytes, struct wg_error *error)
{
    return finish(error, "clear the buffers", cuda.cuMemsetD8_v2((uintptr_t)memory, 0, bytes));
}
