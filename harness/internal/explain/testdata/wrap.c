/* Stands between the engine's tcp driver and the C library. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *volatile note;

__attribute__((noinline)) void audit(void)
{
    pthread_mutex_lock(&lock);
    free(note = malloc(8));
    getppid();
    pthread_mutex_unlock(&lock);
    note = NULL;
}

ssize_t send(int fd, const void *bytes, size_t length, int flags)
{
    note = NULL;
    return sendto(fd, bytes, length, flags, NULL, 0);
}
