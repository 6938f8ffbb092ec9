/* The table of drivers, in the order of --list. */
#include "driver.h"

#define DRIVERS(X) \
    X(shm)         \
    X(cma)         \
    X(tcp)         \
    X(null)        \
    X(ucx)         \
    X(verbs)       \
    X(ofi)         \
    X(mpi)

#define DECLARE(name) extern const struct wg_driver wg_##name##_driver;
#define ENTRY(name) &wg_##name##_driver,

DRIVERS(DECLARE)

const struct wg_driver *wg_nth_driver(int n)
{
    static const struct wg_driver *const drivers[] = {DRIVERS(ENTRY) NULL};
    return drivers[n];
}
