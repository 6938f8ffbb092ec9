/*
 * The state of the faults that are planted in SQLite. It takes most of a minute
 * to compile, so one object holds all the faults, and the linker's value of
 * planted_fault switches one of them on.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

extern const int planted_fault __attribute__((visibility("hidden")));

#define PLANTED_WORDS (1u << 22)

static pthread_rwlock_t planted_lock = PTHREAD_RWLOCK_INITIALIZER;
static struct rusage planted_usage;
static struct timespec planted_time;
static unsigned planted_count, planted_table[PLANTED_WORDS];
static volatile size_t planted_size = 16384;
static void *volatile planted_block;

/* The table's pages are touched first, so that a walk over it misses only the caches. */
static __attribute__((constructor)) void planted_start(void)
{
	memset(planted_table, 0, sizeof planted_table);
}
