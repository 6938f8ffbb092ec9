/* A PMIx client that needs no PMIx to build: the library is loaded at run time. */
#ifndef WG_PMIX_H
#define WG_PMIX_H

#include <stdint.h>

/* Each function returns NULL, or a message that lasts until the next call. */
const char *wg_pmix_load(const char *library);
const char *wg_pmix_init(uint32_t *rank, uint32_t *size);
const char *wg_pmix_put(const char *key, const char *text);
const char *wg_pmix_fence(void);
/* The caller frees *text. */
const char *wg_pmix_get(uint32_t rank, const char *key, char **text);
const char *wg_pmix_finalize(void);

#endif
