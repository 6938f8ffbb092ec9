#include "segment.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define NAME "wiregauge"
#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW)

/* The key follows the data in the file, and is not mapped. */

static int map(struct wg_segment *s, int fd, size_t bytes, struct wg_error *error)
{
    void *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
    if (data == MAP_FAILED)
        return wg_fail(error, WG_UNAVAILABLE, "cannot map %zu bytes of shared memory: %s", bytes, strerror(errno));
    s->data = data;
    s->bytes = bytes;
    return WG_OK;
}

int wg_segment_create(struct wg_segment *s, size_t bytes, const uint8_t key[WG_KEY_BYTES], struct wg_error *error)
{
    int fd = memfd_create(NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return wg_fail(error, WG_UNAVAILABLE, "cannot make shared memory: %s", strerror(errno));
    s->address = (struct wg_segment_address){getpid(), fd};
    if (pwrite(fd, key, WG_KEY_BYTES, (off_t)bytes) != WG_KEY_BYTES || fcntl(fd, F_ADD_SEALS, SEALS) != 0)
        return wg_fail(error, WG_UNAVAILABLE, "cannot make %zu bytes of shared memory: %s", bytes, strerror(errno));
    return map(s, fd, bytes, error);
}

/* Merely opening a device or a pipe has effects, so its name is read first. */
static int open_segment(const struct wg_segment_address *at)
{
    static const char want[] = "/memfd:" NAME " ";
    char path[64], target[sizeof want - 1];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", at->pid, at->fd);
    ssize_t n = readlink(path, target, sizeof target);
    if (n < 0)
        return -1;
    if ((size_t)n != sizeof target || memcmp(target, want, sizeof target) != 0) {
        errno = ENOENT;
        return -1;
    }
    return open(path, O_RDWR | O_CLOEXEC);
}

static bool is_ours(int fd, size_t bytes, const uint8_t key[WG_KEY_BYTES])
{
    uint8_t found[WG_KEY_BYTES];
    int seals = fcntl(fd, F_GET_SEALS);
    return seals >= 0 && (seals & SEALS) == SEALS && pread(fd, found, sizeof found, (off_t)bytes) == sizeof found &&
           memcmp(found, key, sizeof found) == 0;
}

int wg_segment_attach(struct wg_segment *s, size_t bytes, const uint8_t key[WG_KEY_BYTES], const void *address,
                      size_t len, struct wg_error *error)
{
    struct wg_segment_address at;
    if (len != sizeof at)
        return wg_fail(error, WG_FAILED, "the peer sent a malformed address");
    memcpy(&at, address, sizeof at);
    int fd = open_segment(&at);
    if (fd < 0)
        return wg_fail(error, WG_UNAVAILABLE,
                       "cannot open the peer's shared memory (%s): both ends must be one user's, on one host; "
                       "otherwise use -x tcp",
                       strerror(errno));
    int status = is_ours(fd, bytes, key) ? map(s, fd, bytes, error)
                                         : wg_fail(error, WG_FAILED, "the peer named memory that is not this test's");
    close(fd);
    return status;
}

void wg_segment_release(struct wg_segment *s)
{
    if (s->data)
        munmap(s->data, s->bytes);
    if (s->address.pid)
        close(s->address.fd);
    *s = (struct wg_segment){0};
}
