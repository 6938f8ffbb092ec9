/* Lets the sleeps of other threads of this process last longer than they ask. */
#ifndef WG_SLACK_H
#define WG_SLACK_H

#include <sys/types.h>

/*
 * Gives a thread the timer slack of so many nanoseconds, or with 0 its own again.
 * It takes effect when the thread next runs. A thread that has ended is ignored.
 */
void wg_set_slack(pid_t thread, int nanoseconds);

#endif
