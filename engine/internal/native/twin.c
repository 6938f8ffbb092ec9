#include "twin.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

struct wg_twin wg_twin = {-1, 0};

/* Only glibc gives a constructor the arguments. */
#ifdef __GLIBC__
#include <malloc.h>

/* A guess will do: a twin that is not needed ends, and one that is missing is started later. */
static bool will_loop_back(int argc, char **argv)
{
    if (strcmp(program_invocation_short_name, "wiregauge-engine") != 0)
        return false;
    /* The ranks of an MPI job are started by its launcher. */
    if (argc > 1 && strcmp(argv[1], "--mpi-library") == 0)
        return false;
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "-l") == 0 || strcmp(argv[i], "--probe-only") == 0)
            return true;
    return false;
}

__attribute__((constructor)) static void fork_twin(int argc, char **argv)
{
    int fds[2];
    if (!will_loop_back(argc, argv) || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, fds) != 0)
        return;
    mallopt(M_ARENA_MAX, 1); /* or each of Go's threads would begin by mapping a heap of its own */
    /* With a standard stream closed, the connection would have taken its place. */
    const pid_t pid = fds[0] > STDERR_FILENO ? fork() : -1;
    if (pid < 0) {
        close(fds[0]);
        close(fds[1]);
        return;
    }
    const bool child = pid == 0;
    close(fds[!child]);
    wg_twin = (struct wg_twin){fds[child], pid};
    if (child) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(STDERR_FILENO, STDOUT_FILENO);
    }
}

#endif
