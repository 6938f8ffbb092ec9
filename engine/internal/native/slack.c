/* Without privileges a thread can set only its own slack, so it is asked to by a signal. */
#include "slack.h"

#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Real-time signals arrive in the order in which they were sent. Libraries take theirs from either end. */
#define SLACK_SIGNAL (SIGRTMIN + 11)

static void take_slack(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)context;
    if (info->si_code == SI_QUEUE && info->si_pid == getpid())
        prctl(PR_SET_TIMERSLACK, (unsigned long)info->si_value.sival_int);
}

static void install_handler(void)
{
    sigaction(SLACK_SIGNAL, &(struct sigaction){.sa_sigaction = take_slack, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART}, NULL);
}

void wg_set_slack(pid_t thread, int nanoseconds)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handler);
    siginfo_t info = {.si_signo = SLACK_SIGNAL, .si_code = SI_QUEUE};
    info.si_pid = getpid();
    info.si_value.sival_int = nanoseconds;
    syscall(SYS_rt_tgsigqueueinfo, getpid(), thread, SLACK_SIGNAL, &info);
}
