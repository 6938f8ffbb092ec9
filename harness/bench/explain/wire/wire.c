/*
 * A message is cut into fragments, each with a checksum, and its tag is looked
 * up on arrival. Each FAULT_ macro plants a slowdown of a kind that such
 * libraries really suffer.
 */
#define _GNU_SOURCE
#include "wire.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))
#define MAX_FRAGMENTS (WIRE_MAX_MESSAGE / 8)
#define HISTORY_WORDS (1u << 21)

struct channel {
	_Alignas(64) atomic_uint sequence;
	uint32_t tag;
	size_t size;
	_Alignas(64) uint64_t sums[MAX_FRAGMENTS];
	_Alignas(64) unsigned char data[WIRE_MAX_MESSAGE];
};

struct route {
	uint32_t tag;
	uint64_t delivered;
};

struct wire {
	struct channel *channels, *in, *out;
	unsigned sent, received, recorded;
	size_t fragment;
	pthread_mutex_t lock;
	struct route routes[WIRE_TAGS];
	uint64_t *history;
	void *volatile request;
	char trace[128];
	unsigned char staging[2][WIRE_MAX_MESSAGE];
};

struct wire *wire_open(void)
{
	struct wire *w = calloc(1, sizeof *w);
	const char *fragment = getenv("WIRE_FRAGMENT");

	if (!w)
		return NULL;
	w->channels = mmap(NULL, 2 * sizeof *w->channels, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	w->history = calloc(HISTORY_WORDS, sizeof *w->history);
	w->fragment = fragment ? strtoul(fragment, NULL, 10) : 256;
	if (w->channels == MAP_FAILED || !w->history || w->fragment == 0 || w->fragment % 8)
		return NULL;
	pthread_mutex_init(&w->lock, NULL);
	for (uint32_t tag = 0; tag < WIRE_TAGS; tag++)
		w->routes[tag].tag = tag;
	return w;
}

void wire_join(struct wire *w, int end)
{
	w->out = &w->channels[end];
	w->in = &w->channels[!end];
	memset(w->history, 1, HISTORY_WORDS * sizeof *w->history);
}

static SEPARATE uint64_t checksum(const unsigned char *data, size_t size)
{
	uint64_t sum = 0, word;

	for (size_t i = 0; i + sizeof word <= size; i += sizeof word) {
		memcpy(&word, data + i, sizeof word);
		sum += word;
	}
	return sum;
}

static SEPARATE void record_fragment(struct wire *w, uint64_t sum)
{
#ifdef FAULT_STRIDE
	w->recorded = (w->recorded + 4099 * 8 + (w->history[w->recorded] & 8)) % HISTORY_WORDS;
#else
	w->recorded = (w->recorded + 1) % 64;
#endif
	w->history[w->recorded] += sum;
}

static SEPARATE void put_fragment(struct wire *w, size_t index, const unsigned char *data, size_t size)
{
#ifdef FAULT_LOCK
	pthread_mutex_lock(&w->lock);
#endif
#ifdef FAULT_ALLOCATION
	w->request = calloc(1, 2048);
	free(w->request);
#endif
	w->out->sums[index] = checksum(data, size);
	memcpy(w->out->data + index * w->fragment, data, size);
	record_fragment(w, index);
#ifdef FAULT_LOCK
	pthread_mutex_unlock(&w->lock);
#endif
}

static SEPARATE const unsigned char *prepare(struct wire *w, uint32_t tag, const unsigned char *data, size_t size)
{
#ifdef FAULT_SYSCALL
	tag += (uint32_t)getpid();
#endif
#ifdef FAULT_COPY
	for (int layer = 0; layer < 4; layer++)
		data = memcpy(w->staging[layer % 2], data, size);
#endif
#ifdef FAULT_SLEEP
	usleep(1);
#endif
#ifdef FAULT_LOGGING
	snprintf(w->trace, sizeof w->trace, "send %u: tag %u, %zu bytes at %p", w->sent, tag, size, (const void *)data);
#endif
#ifdef FAULT_MAPPING
	volatile char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	*page = 1;
	munmap((void *)page, 4096);
#endif
	w->trace[0] = (char)(tag + size);
	return data;
}

/* Both sending and polling ask this, so a waiting end calls it over and over. */
static unsigned peer_sequence(struct wire *w)
{
#ifdef FAULT_SHARED_LOCK
	for (int layer = 0; layer < 4; layer++) {
		pthread_mutex_lock(&w->lock);
		pthread_mutex_unlock(&w->lock);
	}
#endif
	return atomic_load_explicit(&w->in->sequence, memory_order_acquire);
}

void wire_send(struct wire *w, uint32_t tag, const void *message, size_t size)
{
	const unsigned char *data = prepare(w, tag, message, size);

	if (peer_sequence(w) > w->sent + 1)
		abort();
	for (size_t index = 0, at = 0; at < size; index++, at += w->fragment)
		put_fragment(w, index, data + at, size - at < w->fragment ? size - at : w->fragment);
	w->out->tag = tag;
	w->out->size = size;
	atomic_store_explicit(&w->out->sequence, ++w->sent, memory_order_release);
}

static SEPARATE struct route *find_route(struct wire *w, uint32_t tag)
{
#ifdef FAULT_SEARCH
	for (size_t i = 0; i < WIRE_TAGS; i++)
		if (w->routes[i].tag == tag)
			return &w->routes[i];
#endif
	return &w->routes[tag % WIRE_TAGS];
}

static SEPARATE size_t deliver(struct wire *w, unsigned char *data)
{
	size_t size = w->in->size;

	memcpy(data, w->in->data, size);
	for (size_t index = 0, at = 0; at < size; index++, at += w->fragment)
		if (checksum(data + at, size - at < w->fragment ? size - at : w->fragment) != w->in->sums[index])
			abort();
	find_route(w, w->in->tag)->delivered++;
	w->received++;
	return size;
}

size_t wire_receive(struct wire *w, void *data)
{
	if (peer_sequence(w) == w->received)
		return 0;
	return deliver(w, data);
}
