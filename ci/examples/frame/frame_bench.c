/*
 * frame_bench SIZE: the latency of libframe between two processes, printed as
 * a record that wiregauge reads.
 */
#define _GNU_SOURCE
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "frame.h"

/* Few, because many short launches tell more than a few long ones. */
enum { ROUND_TRIPS = 24 };

static unsigned char message[1 << 20];

static double now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec * 1e-9;
}

/* The peers take turns, so one CPU will do, and no time goes on waking another. */
static void stay_on_this_cpu(void)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(sched_getcpu(), &set);
	if (sched_setaffinity(0, sizeof set, &set))
		err(1, "sched_setaffinity");
}

static void echo(int fd)
{
	for (int i = 0; i < ROUND_TRIPS; i++) {
		ssize_t size = frame_recv(fd, message, sizeof message);

		if (size < 0 || frame_send(fd, message, size))
			err(1, "echo");
	}
}

/* The fastest is the one that nothing else on the machine interrupted. */
static double fastest_round_trip(int fd, size_t size)
{
	double fastest = 0;

	for (int i = 0; i < ROUND_TRIPS; i++) {
		double start = now();

		if (frame_send(fd, message, size) || frame_recv(fd, message, size) < 0)
			err(1, "round trip");

		double took = now() - start;

		if (i == 0 || took < fastest)
			fastest = took;
	}
	return fastest;
}

int main(int argc, char **argv)
{
	size_t size = argc == 2 ? strtoul(argv[1], NULL, 10) : argc == 1 ? 65536 : 0;
	int ends[2];

	if (size == 0 || size > sizeof message)
		errx(2, "usage: frame_bench [SIZE], from 1 to %zu bytes", sizeof message);
	stay_on_this_cpu();
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		err(1, "socketpair");

	pid_t peer = fork();

	if (peer < 0)
		err(1, "fork");
	if (peer == 0) {
		close(ends[0]);
		echo(ends[1]);
		return 0;
	}
	close(ends[1]);

	double latency = fastest_round_trip(ends[0], size) / 2;

	waitpid(peer, NULL, 0);
	printf("{\"test\": \"frame\", \"size\": %zu, \"metric\": \"latency\", \"unit\": \"s\", \"value\": %g}\n",
	       size, latency);
	return 0;
}
