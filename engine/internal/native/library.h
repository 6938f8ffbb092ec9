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

/* One mapped run of a file's code. */
struct wg_code {
    struct wg_library file;
    uintptr_t start, end;
    uint64_t offset; /* of start, in the file */
    bool engine;     /* the file is this program */
};

/* Finds the code that holds an address. Gives false for code that came from no file. */
bool wg_find_code(uintptr_t address, struct wg_code *);

#endif
