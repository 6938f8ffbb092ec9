/*
 * Memory that two processes share. It is an anonymous file that the peer opens
 * through /proc, so it has no name to leave behind, however a process ends.
 */
#ifndef WG_SEGMENT_H
#define WG_SEGMENT_H

#include "driver.h"

struct wg_segment_address {
    int32_t pid, fd;
};

struct wg_segment {
    char *data; /* NULL until it is created or attached */
    size_t bytes;
    struct wg_segment_address address; /* of a segment created here; pid is 0 otherwise */
};

/* Makes a segment that only the holder of key will attach. */
int wg_segment_create(struct wg_segment *, size_t bytes, const uint8_t key[WG_KEY_BYTES], struct wg_error *);

/* Maps the segment at address, if it has this size and key. */
int wg_segment_attach(struct wg_segment *, size_t bytes, const uint8_t key[WG_KEY_BYTES], const void *address,
                      size_t len, struct wg_error *);

void wg_segment_release(struct wg_segment *);

#endif
