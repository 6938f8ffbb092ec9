#include "frame.h"

#include <errno.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/uio.h>

struct header {
	uint32_t size;
	uint32_t checksum;
};

/* FNV-1a. */
static uint32_t checksum(const unsigned char *data, size_t size)
{
	uint32_t hash = 2166136261u;

	for (size_t i = 0; i < size; i++)
		hash = (hash ^ data[i]) * 16777619u;
	return hash;
}

static int fail(int cause)
{
	errno = cause;
	return -1;
}

/* A blocking socket moves less than was asked only when it is broken. */
static int whole(ssize_t moved, size_t size)
{
	if (moved < 0)
		return -1;
	return (size_t)moved == size ? 0 : fail(ECONNRESET);
}

int frame_send(int fd, const void *data, size_t size)
{
	if (size > UINT32_MAX)
		return fail(EMSGSIZE);

	struct header header = {size, checksum(data, size)};
	struct iovec parts[] = {{&header, sizeof header}, {(void *)data, size}};

	return whole(writev(fd, parts, 2), sizeof header + size);
}

ssize_t frame_recv(int fd, void *data, size_t capacity)
{
	struct header header;

	if (whole(recv(fd, &header, sizeof header, MSG_WAITALL), sizeof header))
		return -1;
	if (header.size > capacity)
		return fail(EMSGSIZE);
	if (header.size && whole(recv(fd, data, header.size, MSG_WAITALL), header.size))
		return -1;
	if (checksum(data, header.size) != header.checksum)
		return fail(EBADMSG);
	return header.size;
}
