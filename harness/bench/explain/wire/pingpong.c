/* pingpong SIZE COUNT prints libwire's one-way latency, between two processes that spin. */
#define _GNU_SOURCE
#include "wire.h"

#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static unsigned char message[WIRE_MAX_MESSAGE];

static double now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}

/* Each end takes one of the CPUs that the process may use. */
static void take_cpu(int end)
{
	cpu_set_t allowed, one;

	sched_getaffinity(0, sizeof allowed, &allowed);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed) && end-- == 0) {
			CPU_ZERO(&one);
			CPU_SET(cpu, &one);
			sched_setaffinity(0, sizeof one, &one);
		}
}

static void exchange(struct wire *w, int end, size_t size, long count)
{
	for (long i = 0; i < count; i++) {
		if (end == 0)
			wire_send(w, (uint32_t)i % WIRE_TAGS, message, size);
		while (!wire_receive(w, message))
			continue;
		if (end == 1)
			wire_send(w, (uint32_t)i % WIRE_TAGS, message, size);
	}
}

int main(int argc, char **argv)
{
	size_t size = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;
	long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
	struct wire *w = wire_open();

	if (size == 0 || size > sizeof message || count <= 0)
		errx(2, "usage: pingpong SIZE COUNT");
	if (!w)
		errx(1, "cannot open the wire");

	pid_t peer = fork();
	int end = peer == 0;

	if (peer < 0)
		err(1, "fork");
	take_cpu(end);
	wire_join(w, end);
	exchange(w, end, size, 100);

	double began = now();

	exchange(w, end, size, count);
	if (end == 0) {
		printf("{\"test\": \"wire\", \"size\": %zu, \"metric\": \"latency\", \"unit\": \"s\", \"value\": %g}\n", size,
		       (now() - began) / (double)count / 2);
		waitpid(peer, NULL, 0);
	}
	return 0;
}
