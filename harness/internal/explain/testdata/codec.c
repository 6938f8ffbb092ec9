#include <stddef.h>
#include <unistd.h>

static volatile unsigned state;

static __attribute__((noinline)) void mix(size_t size)
{
	for (size_t i = 0; i < size; i++)
		state = state * 31 + 1;
}

static __attribute__((noinline, unused)) void audit(size_t size)
{
	for (size_t i = 0; i < 2 * size; i++)
		state ^= state >> 3;
}

static __attribute__((noinline, unused)) void verify(size_t size)
{
	audit(size);
	state++;
}

static inline void note_parent(void)
{
	state += (unsigned)getppid();
}

void encode(size_t size)
{
	mix(size);
	state++;
}
