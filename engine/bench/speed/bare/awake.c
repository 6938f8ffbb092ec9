/*
 * Keeps a CPU from going idle. Even at the lowest priority a busy loop is given the
 * CPU now and then, and would keep it for milliseconds, so this one gives it back.
 */
#include <sched.h>

int main(void)
{
    for (;;)
        sched_yield();
}
