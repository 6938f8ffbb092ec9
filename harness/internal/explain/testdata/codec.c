#include <stddef.h>
#include <unistd.h>

static volatile unsigned state;

static __attribute__((noinline)) void mix(size_t size)
{
	for (size_t i = 0; i < size; i++)
		state = state * 31 + 1;
}

void encode(size_t size)
{
	mix(size);
	state++;
}
