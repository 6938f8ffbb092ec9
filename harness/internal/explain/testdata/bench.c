#include <stdio.h>
#include <time.h>

void encode(size_t size);

/* This clock stands still while other programs have the CPU. */
static double now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
	return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}

int main(void)
{
	const int count = 1000;
	double began = now();

	for (int i = 0; i < count; i++)
		encode(8192);
	printf("{\"test\": \"t\", \"size\": 8192, \"metric\": \"latency\", \"unit\": \"s\", \"value\": %g}\n", (now() - began) / count);
	return 0;
}
