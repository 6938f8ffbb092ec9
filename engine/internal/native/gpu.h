/* An NVIDIA GPU, through the CUDA driver's library, which is loaded when a test first asks for its memory. */
#ifndef WG_GPU_H
#define WG_GPU_H

#include "driver.h"

struct wg_gpu {
    void *context; /* NULL where the endpoint uses no GPU */
    char name[WG_NAME_MAX];
};

/* Takes the GPU of this end, if it has room for both areas, and enters it. */
int wg_gpu_open(struct wg_gpu *, const struct wg_params *, struct wg_error *);

/* CUDA keeps its context by thread, and Go's threads change between calls, so every call from Go starts here. */
void wg_gpu_enter(const struct wg_gpu *);

/* These take any kind of memory that is the GPU's, and wg_gpu_copy the host's too. They return when it is done. */
int wg_gpu_copy(void *to, const void *from, size_t bytes, struct wg_error *);
int wg_gpu_zero(void *, size_t bytes, struct wg_error *);

#endif
