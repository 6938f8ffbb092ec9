/* Which libraries are really in this process. */
#ifndef WG_LIBRARY_H
#define WG_LIBRARY_H

#include "driver.h"

struct wg_library {
    char path[WG_PATH_MAX];
    char build_id[WG_NAME_MAX]; /* in hexadecimal, or "" */
};

/* Fills in at most max of the driver's loaded libraries, and gives their number. */
int wg_libraries(const struct wg_driver *, struct wg_library *, int max);

#endif
