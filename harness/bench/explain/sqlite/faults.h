/*
 * The state of the faults that are planted in SQLite. It takes most of a minute
 * to compile, so one object holds all the faults, and the linker's value of
 * planted_fault switches one of them on.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

extern const int planted_fault __attribute__((visibility("hidden")));

#define PLANTED_WORDS (1u << 22)

static pthread_rwlock_t planted_lock = PTHREAD_RWLOCK_INITIALIZER;
static struct rusage planted_usage;
static struct timespec planted_time;
static sem_t planted_semaphore;
static unsigned planted_count;
static _Alignas(4096) unsigned planted_table[PLANTED_WORDS];
static volatile size_t planted_size = 16384;
static void *volatile planted_block;

static int planted_order(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/*
 * The table's pages are touched first, so that a walk over it misses only the
 * caches. This slower start is also a decoy: it is the cause of no fault.
 */
static __attribute__((constructor)) void planted_start(void)
{
	sem_init(&planted_semaphore, 0, 0);
	memset(planted_table, 0, sizeof planted_table);
}
