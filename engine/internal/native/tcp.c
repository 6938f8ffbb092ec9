/*
 * The tcp driver. A put and an active message are the same thing here: the
 * receiver reads each message from the socket into its slot.
 */
#include "tcp.h"

#include <errno.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "loops.h"

#define TCP(ep) ((struct wg_tcp *)(ep))

/* A word on the receipts connection is a count, with this bit in a request. */
#define REQUEST (UINT64_C(1) << 63)

/* Explains a call that moved nothing. */
static int stopped(struct wg_endpoint *ep, ssize_t n)
{
    if (n == 0 || errno == EPIPE || errno == ECONNRESET)
        return WG_HANGUP;
    if (errno == EAGAIN || errno == EINTR)
        return WG_AGAIN;
    return wg_fail(&ep->error, WG_FAILED, "tcp: %s", strerror(errno));
}

/* Accounts for n more bytes of a message, of which *done have been moved. */
WG_INLINE int advance(struct wg_endpoint *ep, size_t *done, ssize_t n)
{
    if (n <= 0)
        return stopped(ep, n);
    if ((*done += (size_t)n) < ep->params.size) {
        ep->activity++;
        return WG_AGAIN;
    }
    *done = 0;
    return WG_OK;
}

WG_INLINE int write_message(struct wg_endpoint *ep, uint64_t seq)
{
    struct wg_tcp *t = TCP(ep);
    ssize_t n = send(t->fd[WG_TCP_DATA], wg_send_slot(ep, seq) + t->written, ep->params.size - t->written,
                     MSG_DONTWAIT | MSG_NOSIGNAL);
    int status = advance(ep, &t->written, n);
    t->send_blocked = status == WG_AGAIN;
    return status;
}

WG_INLINE int read_message(struct wg_endpoint *ep, uint64_t seq)
{
    struct wg_tcp *t = TCP(ep);
    ssize_t n = recv(t->fd[WG_TCP_DATA], wg_recv_slot(ep, seq) + t->read, ep->params.size - t->read, MSG_DONTWAIT);
    return advance(ep, &t->read, n);
}

/* At most two words are ever in flight, so the socket always has room. */
static int tell(struct wg_tcp *t, uint64_t word)
{
    word = htole64(word);
    ssize_t n = send(t->fd[WG_TCP_RECEIPTS], &word, sizeof word, MSG_DONTWAIT | MSG_NOSIGNAL);
    return n == sizeof word ? WG_OK : WG_HANGUP;
}

static int hear(struct wg_tcp *t)
{
    uint64_t word;
    ssize_t n = recv(t->fd[WG_TCP_RECEIPTS], &word, sizeof word, MSG_DONTWAIT);
    if (n <= 0)
        return stopped(&t->ep, n);
    if (n != sizeof word)
        return wg_fail(&t->ep.error, WG_FAILED, "tcp: the peer sent a malformed receipt");
    word = le64toh(word);
    if (word & REQUEST)
        t->owed = word & ~REQUEST;
    else
        t->confirmed = word;
    return WG_OK;
}

/* Between messages, with count of them read: gives the receipt if it is due. */
static int settle(struct wg_tcp *t, uint64_t count)
{
    int status = t->owed ? WG_OK : hear(t);
    if (status == WG_OK && t->owed && t->owed <= count) {
        status = tell(t, t->owed);
        t->owed = 0;
    }
    return status < 0 ? status : WG_AGAIN;
}

WG_INLINE int stream_recv(struct wg_endpoint *ep, uint64_t seq)
{
    int status = read_message(ep, seq);
    return status == WG_AGAIN && TCP(ep)->read == 0 ? settle(TCP(ep), seq) : status;
}

WG_INLINE int stream_flush(struct wg_endpoint *ep, uint64_t n)
{
    struct wg_tcp *t = TCP(ep);
    int status = t->asked == n ? hear(t) : tell(t, (t->asked = n) | REQUEST);
    if (status < 0)
        return status;
    return t->confirmed == n ? WG_OK : WG_AGAIN;
}

WG_PING_PONG_LOOP(tcp_ping_pong, write_message, read_message)
WG_STREAM_LOOP(tcp_stream, write_message, stream_recv, stream_flush)

static int tcp_sleep(struct wg_endpoint *ep)
{
    struct wg_tcp *t = TCP(ep);
    /* A slow link may take long to drain the kernel's buffer, and is not dead. */
    int unsent;
    if (ioctl(t->fd[WG_TCP_DATA], SIOCOUTQ, &unsent) == 0 && unsent != t->unsent) {
        t->unsent = unsent;
        ep->activity++;
    }
    struct pollfd fds[] = {
        {t->fd[WG_TCP_DATA], t->send_blocked ? POLLIN | POLLOUT : POLLIN, 0},
        {t->read ? -1 : t->fd[WG_TCP_RECEIPTS], POLLIN, 0},
        {ep->control_fd, POLLIN, 0},
    };
    poll(fds, sizeof fds / sizeof *fds, 5);
    return WG_OK;
}

static int tcp_open(struct wg_endpoint *ep)
{
    struct wg_tcp *t = TCP(ep);
    t->listener = t->fd[WG_TCP_DATA] = t->fd[WG_TCP_RECEIPTS] = -1;
    int status;
    if ((status = wg_need_packed(ep)) != WG_OK || (status = wg_alloc_areas(ep)) != WG_OK)
        return status;
    ep->loop = ep->params.ping_pong ? tcp_ping_pong : tcp_stream;
    ep->sleep = tcp_sleep;
    ep->polls_kernel = true;
    return ep->params.initiator ? WG_OK : wg_tcp_listen(t);
}

const struct wg_driver wg_tcp_driver = {
    .abi = WG_DRIVER_ABI,
    .name = "tcp",
    .summary = "TCP over IPv4 or IPv6",
    .ops = {[WG_UCT] = WG_BIT(WG_PUT) | WG_BIT(WG_AM)},
    .can_sleep = true,
    .yields = true,
    .endpoint_size = sizeof(struct wg_tcp),
    .open = tcp_open,
    .connect = wg_tcp_connect,
    .close = wg_tcp_close,
    .list = wg_tcp_list,
};
