/* libwire passes tagged messages between two processes through shared memory. */
#ifndef WIRE_H
#define WIRE_H

#include <stddef.h>
#include <stdint.h>

#define WIRE_MAX_MESSAGE 8192
#define WIRE_TAGS 512

struct wire;

/* Call wire_open, then fork, then wire_join with end 0 in one process and 1 in the other. */
struct wire *wire_open(void);
void wire_join(struct wire *w, int end);

void wire_send(struct wire *w, uint32_t tag, const void *data, size_t size);

/* Gives the size of the message that it delivered, or 0 if none has arrived. */
size_t wire_receive(struct wire *w, void *data);

#endif
