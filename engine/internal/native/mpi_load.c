/* Starts and ends this process's part in an MPI job. */
#include "mpi_calls.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* MPI_MAX_LIBRARY_VERSION_STRING is 8,192 in MPICH, and less in Open MPI. */
#define VERSION_ROOM 8192

struct wg_mpi wg_mpi;

/* Names are looked up in the whole process, so that a preloaded tool sees the calls, as it would a program's. */
static int find_calls(const char *library, struct wg_error *error)
{
#define FIND(name, parameters)                                       \
    if (!(*(void **)&wg_mpi.name = dlsym(RTLD_DEFAULT, "MPI_" #name))) \
        return wg_fail(error, WG_FAILED, "%s has no MPI_" #name "; the engine needs MPI 3", library);
    WG_MPI_CALLS(FIND)
    return WG_OK;
}

static int find_constants(const char *library, void *handle, struct wg_error *error)
{
    const bool open_mpi = dlsym(handle, "ompi_mpi_comm_world");
    /* A library with MPI 5's own binary interface, or with a vendor's, has other handles. */
    if (!open_mpi && !dlsym(handle, "MPIR_Dup_fn"))
        return wg_fail(error, WG_FAILED, "%s has the binary interface of neither Open MPI nor MPICH", library);
#define SET(name, object, value) wg_mpi.name = open_mpi ? (wg_handle)dlsym(RTLD_DEFAULT, #object) : value;
    WG_MPI_CONSTANTS(SET)
    wg_mpi.no_status = open_mpi ? NULL : (void *)1;
    wg_mpi.request_size = open_mpi ? sizeof(void *) : sizeof(int);
    return WG_OK;
}

/* Makes "Open MPI 4.1.4" of "Open MPI v4.1.4, package: ...", and "MPICH 4.0.2" of "MPICH Version:\t4.0.2". */
static void read_version(void)
{
    char text[VERSION_ROOM + 1] = "";
    int len;
    wg_mpi.Get_library_version(text, &len);
    text[strcspn(text, ",\n")] = '\0';
    const char *number = text + strcspn(text, "0123456789");
    const char *family = strstr(text, "Open MPI") ? "Open MPI " : strstr(text, "MPICH") ? "MPICH " : NULL;
    snprintf(wg_mpi.version, sizeof wg_mpi.version, "%s%.100s", family ? family : "", family ? number : text);
}

int wg_mpi_start(const char *library, struct wg_error *error)
{
    /* The library may load UCX, which would replace Go's signal handlers. */
    setenv("UCX_HANDLE_ERRORS", "none", 1);
    setenv("UCX_DEBUG_SIGNO", "0", 1);
    void *handle = dlopen(library, RTLD_LAZY | RTLD_GLOBAL);
    if (!handle)
        return wg_fail(error, WG_FAILED, "%s", dlerror());
    int status = find_calls(library, error);
    if (status != WG_OK || (status = find_constants(library, handle, error)) != WG_OK)
        return status;
    read_version();
    if (wg_mpi.Init(NULL, NULL) != 0)
        return wg_fail(error, WG_FAILED, "MPI_Init of %s failed", library);
    wg_mpi.Comm_rank(wg_mpi.world, &wg_mpi.rank);
    wg_mpi.Comm_size(wg_mpi.world, &wg_mpi.ranks);
    wg_mpi.Comm_dup(wg_mpi.world, &wg_mpi.orders);
    wg_mpi.pair = wg_mpi.world;
    if (wg_mpi.ranks > 2) {
        wg_mpi.pair = 0;
        wg_mpi.Comm_split(wg_mpi.world, wg_mpi.rank > 0 && wg_mpi.rank < wg_mpi.ranks - 1, wg_mpi.rank, &wg_mpi.pair);
    }
    return WG_OK;
}

void wg_mpi_share(char *bytes, int len)
{
    wg_mpi.Bcast(bytes, len, wg_mpi.bytes, 0, wg_mpi.orders);
}

void wg_mpi_drop_window(void)
{
    if (!wg_mpi.window)
        return;
    wg_mpi.Win_unlock_all(wg_mpi.window);
    wg_mpi.Win_free(&wg_mpi.window);
    wg_mpi.window = 0;
}

/*
 * MPICH takes leave of its launcher in a handler of exit, which Go's own exit would
 * skip. The launcher would take that for a crash, and kill the ranks that are left.
 */
void wg_mpi_exit(int status)
{
    wg_mpi_drop_window();
    wg_mpi.Finalize();
    exit(status);
}
