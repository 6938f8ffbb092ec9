/*
 * The responder listens on the address by which the peers found each other, and
 * the initiator connects there: only the port is taken from the peer.
 */
#include <errno.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"
#include "tcp.h"

#define CONNECT_SECONDS 10

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* What the initiator says first, so that a stray connection is told from it. */
struct greeting {
    uint8_t key[WG_KEY_BYTES];
    uint8_t connection;
};

static uint16_t *port_of(union socket_address *a)
{
    return a->any.sa_family == AF_INET6 ? &a->v6.sin6_port : &a->v4.sin_port;
}

static int failed(struct wg_tcp *t, const char *doing)
{
    return wg_fail(&t->ep.error, WG_FAILED, "tcp: %s: %s", doing, strerror(errno));
}

static void limit_waits(int fd, time_t seconds)
{
    struct timeval limit = {seconds, 0};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

/* Makes a socket of host's family, and gives host's address. */
static int new_socket(struct wg_tcp *t, const char *host, union socket_address *a, int *fd)
{
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM}, *found;
    int error = getaddrinfo(host, NULL, &hints, &found);
    if (error)
        return wg_fail(&t->ep.error, WG_FAILED, "tcp: address %s: %s", host, gai_strerror(error));
    memset(a, 0, sizeof *a);
    memcpy(a, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);

    if ((*fd = socket(a->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0)) < 0)
        return failed(t, "socket");
    const int on = 1;
    setsockopt(*fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    const char *device = t->ep.params.device;
    if (*device && setsockopt(*fd, SOL_SOCKET, SO_BINDTODEVICE, device, (socklen_t)strlen(device)) != 0)
        return wg_fail(&t->ep.error, WG_UNAVAILABLE, "tcp: cannot use interface %s: %s", device, strerror(errno));
    return WG_OK;
}

int wg_tcp_listen(struct wg_tcp *t)
{
    union socket_address a;
    socklen_t len = sizeof a;
    int status = new_socket(t, t->ep.params.local_host, &a, &t->listener);
    if (status != WG_OK)
        return status;
    if (bind(t->listener, &a.any, len) != 0 || listen(t->listener, 16) != 0 ||
        getsockname(t->listener, &a.any, &len) != 0)
        return failed(t, "listen");
    t->port = *port_of(&a);
    t->ep.address = &t->port;
    t->ep.address_len = sizeof t->port;
    return WG_OK;
}

static int wait_for(struct wg_tcp *t, int fd, short events, uint64_t deadline)
{
    struct pollfd fds[] = {{fd, events, 0}, {t->ep.control_fd, POLLRDHUP, 0}};
    while (wg_nanoseconds() < deadline) {
        if (poll(fds, 2, 100) > 0)
            return fds[0].revents ? WG_OK : WG_HANGUP;
    }
    return wg_fail(&t->ep.error, WG_FAILED,
                   "tcp: no data connection with %s in %d s; a firewall must let it reach a port of the server "
                   "that the kernel picks",
                   t->ep.params.peer_host, CONNECT_SECONDS);
}

static int bind_source(struct wg_tcp *t, int fd, int family)
{
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_family = family}, *found;
    if (getaddrinfo(t->ep.params.local_host, NULL, &hints, &found) != 0)
        return wg_fail(&t->ep.error, WG_FAILED, "tcp: one end has an IPv4 address and the other only IPv6");
    int status = bind(fd, found->ai_addr, found->ai_addrlen) == 0 ? WG_OK : failed(t, "bind");
    freeaddrinfo(found);
    return status;
}

static int dial(struct wg_tcp *t, uint8_t connection, uint16_t port, uint64_t deadline)
{
    union socket_address a;
    int *fd = &t->fd[connection], error = 0;
    int status = new_socket(t, t->ep.params.peer_host, &a, fd);
    if (status != WG_OK || (t->dial_from_local_host && (status = bind_source(t, *fd, a.any.sa_family)) != WG_OK))
        return status;
    *port_of(&a) = port;
    limit_waits(*fd, 1);
    if (connect(*fd, &a.any, sizeof a) != 0 && errno != EINPROGRESS && errno != EINTR)
        return failed(t, "connect");
    if ((status = wait_for(t, *fd, POLLOUT, deadline)) != WG_OK)
        return status;
    struct greeting greeting = {.connection = connection};
    memcpy(greeting.key, t->ep.params.key, sizeof greeting.key);
    getsockopt(*fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if ((errno = error) || send(*fd, &greeting, sizeof greeting, MSG_NOSIGNAL) != sizeof greeting)
        return failed(t, "connect");
    return WG_OK;
}

static bool greets(struct wg_tcp *t, int fd, uint8_t connection)
{
    struct greeting greeting;
    ssize_t n;
    limit_waits(fd, 3);
    do
        n = recv(fd, &greeting, sizeof greeting, MSG_WAITALL);
    while (n < 0 && errno == EINTR);
    return n == sizeof greeting && greeting.connection == connection &&
           memcmp(greeting.key, t->ep.params.key, sizeof greeting.key) == 0;
}

static int admit(struct wg_tcp *t, uint8_t connection, uint64_t deadline)
{
    for (;;) {
        int status = wait_for(t, t->listener, POLLIN, deadline);
        if (status != WG_OK)
            return status;
        int fd = accept4(t->listener, NULL, NULL, SOCK_CLOEXEC);
        if (fd < 0 && errno != EINTR && errno != ECONNABORTED)
            return failed(t, "accept");
        if (fd >= 0 && greets(t, fd, connection)) {
            t->fd[connection] = fd;
            return WG_OK;
        }
        if (fd >= 0)
            close(fd);
    }
}

int wg_tcp_connect(struct wg_endpoint *ep, const void *address, size_t len)
{
    struct wg_tcp *t = (struct wg_tcp *)ep;
    const uint64_t deadline = wg_nanoseconds() + CONNECT_SECONDS * UINT64_C(1000000000);
    uint16_t port = 0;
    if (ep->params.initiator) {
        if (len != sizeof port)
            return wg_fail(&ep->error, WG_FAILED, "the peer sent a malformed address");
        memcpy(&port, address, sizeof port);
    }
    int status = WG_OK;
    for (uint8_t i = 0; status == WG_OK && i < (ep->params.ping_pong ? 1 : WG_TCP_CONNECTIONS); i++)
        status = ep->params.initiator ? dial(t, i, port, deadline) : admit(t, i, deadline);
    return status;
}

void wg_tcp_close(struct wg_endpoint *ep)
{
    struct wg_tcp *t = (struct wg_tcp *)ep;
    /* A reset leaves no port in TIME_WAIT, of which thousands of launches would run out. */
    const struct linger reset = {1, 0};
    for (int i = 0; i < WG_TCP_CONNECTIONS; i++) {
        if (t->fd[i] >= 0) {
            setsockopt(t->fd[i], SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
            close(t->fd[i]);
        }
    }
    if (t->listener >= 0)
        close(t->listener);
    wg_free_areas(ep);
}

int wg_tcp_list(const char *prefix, struct wg_device *devices, int max, struct wg_error *error)
{
    struct if_nameindex *interfaces = if_nameindex();
    if (!interfaces)
        return wg_fail(error, WG_UNAVAILABLE, "cannot list the network interfaces: %s", strerror(errno));
    int n = 0;
    for (; n < max && interfaces[n].if_name; n++)
        snprintf(devices[n].device, sizeof devices[n].device, "%s", interfaces[n].if_name);
    if_freenameindex(interfaces);
    return n;
}
