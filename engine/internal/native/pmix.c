#include "pmix.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* The few types and constants of the PMIx ABI that are used here, which have
 * been the same since version 2. */
enum { TYPE_BOOL = 1, TYPE_STRING = 3, TYPE_UINT32 = 14, SCOPE_GLOBAL = 3 };
#define EVERY_RANK (UINT32_MAX - 1)

struct proc {
    char job[256];
    uint32_t rank;
};

struct value {
    uint16_t type;
    union {
        bool flag;
        char *string;
        uint32_t uint32;
        char room[64]; /* the real union grows with each version, so never pass an array */
    } data;
};

struct info {
    char key[512];
    uint32_t flags;
    struct value value;
};

static struct {
    int (*init)(struct proc *, struct info *, size_t);
    int (*put)(uint8_t, const char *, struct value *);
    int (*commit)(void);
    int (*fence)(const struct proc *, size_t, const struct info *, size_t);
    int (*get)(const struct proc *, const char *, const struct info *, size_t, struct value **);
    int (*finalize)(const struct info *, size_t);
    const char *(*error_string)(int);
} pmix;

static struct proc self;
static char message[512];

static const char *failure(const char *call, int status)
{
    if (status == 0)
        return NULL;
    snprintf(message, sizeof message, "%s: %s", call, pmix.error_string(status));
    return message;
}

const char *wg_pmix_load(const char *library)
{
    /* Global, because its plugins may take their symbols from it. */
    void *handle = dlopen(library, RTLD_NOW | RTLD_GLOBAL);
    if (handle && (pmix.init = dlsym(handle, "PMIx_Init")) && (pmix.put = dlsym(handle, "PMIx_Put")) &&
        (pmix.commit = dlsym(handle, "PMIx_Commit")) && (pmix.fence = dlsym(handle, "PMIx_Fence")) &&
        (pmix.get = dlsym(handle, "PMIx_Get")) && (pmix.finalize = dlsym(handle, "PMIx_Finalize")) &&
        (pmix.error_string = dlsym(handle, "PMIx_Error_string")))
        return NULL;
    snprintf(message, sizeof message, "%s", dlerror());
    return message;
}

static const char *get(uint32_t rank, const char *key, uint16_t type, struct value **value)
{
    struct proc owner = self;
    owner.rank = rank;
    const char *error = failure("PMIx_Get", pmix.get(&owner, key, NULL, 0, value));
    if (error || (*value)->type == type)
        return error;
    free(*value);
    return "PMIx_Get: a value of the wrong type";
}

const char *wg_pmix_init(uint32_t *rank, uint32_t *size)
{
    struct value *value;
    const char *error = failure("PMIx_Init", pmix.init(&self, NULL, 0));
    if (error || (error = get(EVERY_RANK, "pmix.job.size", TYPE_UINT32, &value)))
        return error;
    *rank = self.rank;
    *size = value->data.uint32;
    free(value);
    return NULL;
}

const char *wg_pmix_put(const char *key, const char *text)
{
    struct value value = {.type = TYPE_STRING, .data.string = (char *)text};
    const char *error = failure("PMIx_Put", pmix.put(SCOPE_GLOBAL, key, &value));
    return error ? error : failure("PMIx_Commit", pmix.commit());
}

const char *wg_pmix_fence(void)
{
    struct info collect = {.key = "pmix.collect", .value = {.type = TYPE_BOOL, .data.flag = true}};
    struct proc all = self;
    all.rank = EVERY_RANK;
    return failure("PMIx_Fence", pmix.fence(&all, 1, &collect, 1));
}

const char *wg_pmix_get(uint32_t rank, const char *key, char **text)
{
    struct value *value;
    const char *error = get(rank, key, TYPE_STRING, &value);
    if (error)
        return error;
    *text = value->data.string;
    free(value);
    return NULL;
}

const char *wg_pmix_finalize(void)
{
    return failure("PMIx_Finalize", pmix.finalize(NULL, 0));
}
