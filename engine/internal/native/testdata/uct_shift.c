/*
 * Found before libuct, this makes UCT look like a version with another table of functions:
 *
 *   ADD_FUNCTION_AT=N  one more member, in place N
 *   SWAP_FUNCTIONS=N   members N and N + 1 change places
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define MEMBERS 50

static void change(void **table)
{
    const char *added = getenv("ADD_FUNCTION_AT"), *swapped = getenv("SWAP_FUNCTIONS");
    if (added)
        memmove(table + atoi(added) + 1, table + atoi(added), (MEMBERS - 1 - (size_t)atoi(added)) * sizeof *table);
    if (swapped) {
        void **pair = table + atoi(swapped), *first = pair[0];
        pair[0] = pair[1];
        pair[1] = first;
    }
}

/* UCT's own functions go on seeing the table that they were compiled for. */
static void *original[MEMBERS];

static void *real(const char *name)
{
    return dlsym(dlopen("libuct.so.0", RTLD_LAZY | RTLD_NOLOAD), name);
}

#define WITH_ORIGINAL(name, table)                                       \
    signed char name(void **first, void *second)                         \
    {                                                                    \
        void **members = table;                                          \
        if (!original[0])                                                \
            memcpy(original, members, sizeof original);                  \
        memcpy(members, original, sizeof original);                      \
        signed char (*function)(void *, void *) = real(#name);           \
        const signed char status = function(first, second);              \
        change(members);                                                 \
        return status;                                                   \
    }

WITH_ORIGINAL(uct_iface_query, first)
WITH_ORIGINAL(uct_iface_get_address, first)
WITH_ORIGINAL(uct_ep_create, first[1])
