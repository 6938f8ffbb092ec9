/* libframe: messages with a length and a checksum, over a stream socket. */
#ifndef FRAME_H
#define FRAME_H

#include <stddef.h>
#include <sys/types.h>

/* Sends one message. Gives 0, or -1 with errno set. */
int frame_send(int fd, const void *data, size_t size);

/* Receives one message. Gives its size, or -1 with errno set. */
ssize_t frame_recv(int fd, void *data, size_t capacity);

#endif
