/*
 * Rails that are network interfaces: a TCP connection between the peers'
 * addresses on each. The sockets are not tied to a device, so packets take the
 * route that any other program's would, and a wrong route shows.
 *
 * A frame starts with a word. That is a message's number, with the payload
 * behind it, or else one of the two words of a flush.
 */
#include <errno.h>
#include <linux/sockios.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "loops.h"
#include "rails.h"
#include "tcp.h"

#define FLUSH UINT64_MAX
#define FLUSHED (UINT64_MAX - 1)
#define QUEUE (2 * WG_RAIL_DEPTH) /* leaves room for one of each of those */

struct tcp_lane {
    struct wg_tcp link; /* used only to connect and to close */
    uint64_t queue[QUEUE];
    unsigned head, tail;
    size_t written, read; /* of the frames now under way */
    uint64_t incoming;    /* the word of the one being read */
};

struct tcp_card {
    char host[WG_NAME_MAX];
    uint16_t port;
};

struct tcp_rails {
    struct wg_rails rails;
    uint64_t arrived;
    uint64_t flushing;   /* the count of messages that the last flush was for */
    unsigned unanswered; /* of its requests */
    int unsent;          /* bytes that the kernel last held */
    unsigned opened;
    struct tcp_card own[WG_RAILS_MAX];
    struct tcp_lane lanes[WG_RAILS_MAX];
};

WG_INLINE int socket_of(const struct tcp_lane *lane)
{
    return lane->link.fd[WG_TCP_DATA];
}

static int lane_stopped(struct tcp_rails *t, unsigned rail, ssize_t n)
{
    if (n < 0 && (errno == EAGAIN || errno == EINTR))
        return WG_AGAIN;
    if (n == 0 || errno == EPIPE || errno == ECONNRESET)
        return WG_HANGUP;
    return wg_fail(&t->rails.ep.error, WG_FAILED, "the rail from %s: %m", t->own[rail].host);
}

/* Writes the queued frames until the socket is full. Gives WG_AGAIN or an error. */
static int push(struct tcp_rails *t, unsigned rail)
{
    struct wg_endpoint *ep = &t->rails.ep;
    struct tcp_lane *lane = &t->lanes[rail];
    while (lane->head != lane->tail) {
        const uint64_t word = lane->queue[lane->head % QUEUE], wire = htole64(word);
        const size_t size = word < FLUSHED ? ep->params.size : 0;
        const size_t of_word = lane->written < sizeof wire ? lane->written : sizeof wire;
        const size_t of_payload = lane->written - of_word;
        struct iovec rest[] = {
            {(char *)&wire + of_word, sizeof wire - of_word},
            {wg_send_slot(ep, word) + of_payload, size - of_payload},
        };
        ssize_t n = sendmsg(socket_of(lane), &(struct msghdr){.msg_iov = rest, .msg_iovlen = 2}, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (n <= 0)
            return lane_stopped(t, rail, n);
        ep->activity++;
        if ((lane->written += (size_t)n) < sizeof wire + size)
            break;
        t->rails.issued[rail] += word < FLUSHED;
        lane->written = 0;
        lane->head++;
    }
    return WG_AGAIN;
}

static int enqueue(struct tcp_rails *t, unsigned rail, uint64_t word)
{
    struct tcp_lane *lane = &t->lanes[rail];
    if (lane->tail - lane->head == QUEUE)
        return wg_fail(&t->rails.ep.error, WG_FAILED, "the peer asks for receipts and does not read them");
    lane->queue[lane->tail++ % QUEUE] = word;
    return push(t, rail);
}

/* Reads towards the end of one frame. Any word is safe, since slots wrap. */
static int pull(struct tcp_rails *t, unsigned rail)
{
    struct wg_endpoint *ep = &t->rails.ep;
    struct tcp_lane *lane = &t->lanes[rail];
    const size_t header = sizeof lane->incoming;
    if (lane->read < header) {
        ssize_t n = recv(socket_of(lane), (char *)&lane->incoming + lane->read, header - lane->read, MSG_DONTWAIT);
        if (n <= 0)
            return lane_stopped(t, rail, n);
        if ((lane->read += (size_t)n) < header)
            return WG_AGAIN;
    }
    const uint64_t word = le64toh(lane->incoming);
    const size_t size = word < FLUSHED ? ep->params.size : 0, got = lane->read - header;
    if (got < size) {
        ssize_t n = recv(socket_of(lane), wg_recv_slot(ep, word) + got, size - got, MSG_DONTWAIT);
        if (n <= 0)
            return lane_stopped(t, rail, n);
        ep->activity++;
        if ((lane->read += (size_t)n) < header + size)
            return WG_AGAIN;
    }
    lane->read = 0;
    if (word == FLUSH)
        return enqueue(t, rail, FLUSHED);
    if (word != FLUSHED)
        t->arrived++;
    else if (t->unanswered)
        t->unanswered--;
    return WG_AGAIN;
}

static int progress_every_rail(struct tcp_rails *t)
{
    int status = WG_AGAIN;
    for (unsigned rail = 0; status == WG_AGAIN && rail < t->opened; rail++)
        if ((status = push(t, rail)) == WG_AGAIN)
            status = pull(t, rail);
    return status;
}

WG_INLINE int send_on_a_rail(struct wg_endpoint *ep, uint64_t seq)
{
    struct tcp_rails *t = (struct tcp_rails *)ep;
    const unsigned rail = wg_select_rail(&t->rails, seq);
    const struct tcp_lane *lane = &t->lanes[rail];
    int status;
    if (lane->tail - lane->head >= WG_RAIL_DEPTH &&
        ((status = progress_every_rail(t)) != WG_AGAIN || lane->tail - lane->head >= WG_RAIL_DEPTH))
        return status;
    status = enqueue(t, rail, seq);
    return status == WG_AGAIN ? WG_OK : status;
}

/* Messages overtake each other, so this waits for their number and not for seq itself. */
WG_INLINE int receive_on_any_rail(struct wg_endpoint *ep, uint64_t seq)
{
    struct tcp_rails *t = (struct tcp_rails *)ep;
    int status = t->arrived > seq ? WG_AGAIN : progress_every_rail(t);
    return status == WG_AGAIN && t->arrived > seq ? WG_OK : status;
}

WG_INLINE int flush_every_rail(struct wg_endpoint *ep, uint64_t n)
{
    struct tcp_rails *t = (struct tcp_rails *)ep;
    int status = WG_AGAIN;
    if (t->flushing != n) {
        t->flushing = n;
        t->unanswered = t->opened;
        for (unsigned rail = 0; status == WG_AGAIN && rail < t->opened; rail++)
            status = enqueue(t, rail, FLUSH);
    }
    if (status == WG_AGAIN)
        status = progress_every_rail(t);
    return status == WG_AGAIN && t->unanswered == 0 ? WG_OK : status;
}

WG_STREAM_LOOP(tcp_rails_loop, send_on_a_rail, receive_on_any_rail, flush_every_rail)

static int tcp_rails_sleep(struct wg_endpoint *ep)
{
    struct tcp_rails *t = (struct tcp_rails *)ep;
    struct pollfd fds[1 + WG_RAILS_MAX] = {{ep->control_fd, POLLIN, 0}};
    int unsent = 0;
    for (unsigned rail = 0; rail < t->opened; rail++) {
        const struct tcp_lane *lane = &t->lanes[rail];
        fds[1 + rail] = (struct pollfd){socket_of(lane), lane->head == lane->tail ? POLLIN : POLLIN | POLLOUT, 0};
        int held;
        if (ioctl(socket_of(lane), SIOCOUTQ, &held) == 0)
            unsent += held;
    }
    ep->activity += unsent != t->unsent; /* a slow rail is not a dead one */
    t->unsent = unsent;
    poll(fds, 1 + t->opened, 5);
    return WG_OK;
}

static int lane_status(struct tcp_rails *t, unsigned rail, int status)
{
    if (status == WG_OK)
        return WG_OK;
    return wg_fail(&t->rails.ep.error, status, "the rail from %s: %.800s", t->own[rail].host, t->lanes[rail].link.ep.error.text);
}

static int open_link(struct tcp_rails *t, unsigned rail)
{
    const struct wg_endpoint *ep = &t->rails.ep;
    struct wg_tcp *link = &t->lanes[rail].link;
    struct wg_params *p = &link->ep.params;
    link->listener = link->fd[WG_TCP_DATA] = link->fd[WG_TCP_RECEIPTS] = -1;
    link->dial_from_local_host = true;
    link->ep.control_fd = ep->control_fd;
    p->initiator = ep->params.initiator;
    p->ping_pong = true; /* which asks for one connection only */
    memcpy(p->key, ep->params.key, sizeof p->key);
    memcpy(p->local_host, ep->params.rails.names[rail], WG_NAME_MAX);
    memcpy(t->own[rail].host, p->local_host, WG_NAME_MAX);
    int status = p->initiator ? WG_OK : wg_tcp_listen(link);
    t->own[rail].port = link->port;
    return lane_status(t, rail, status);
}

static int tcp_rails_open(struct wg_endpoint *ep)
{
    struct tcp_rails *t = (struct tcp_rails *)ep;
    int status = wg_rails_open(&t->rails);
    while (status == WG_OK && t->opened < ep->params.rails.count)
        status = open_link(t, t->opened++);
    ep->loop = tcp_rails_loop;
    ep->sleep = tcp_rails_sleep;
    ep->address = t->own;
    ep->address_len = t->opened * sizeof *t->own;
    return status;
}

static int tcp_rails_connect(struct wg_endpoint *ep, const void *address, size_t len)
{
    struct tcp_rails *t = (struct tcp_rails *)ep;
    const struct tcp_card *peer = address;
    if (len != ep->address_len)
        return wg_fail(&ep->error, WG_FAILED, "the peer's rails differ in number or in kind");
    int status = WG_OK;
    for (unsigned rail = 0; status == WG_OK && rail < t->opened; rail++) {
        struct wg_endpoint *link = &t->lanes[rail].link.ep;
        snprintf(link->params.peer_host, WG_NAME_MAX, "%.*s", WG_NAME_MAX - 1, peer[rail].host);
        status = lane_status(t, rail, wg_tcp_connect(link, &peer[rail].port, sizeof peer[rail].port));
    }
    return status;
}

static void tcp_rails_close(struct wg_endpoint *ep)
{
    struct tcp_rails *t = (struct tcp_rails *)ep;
    for (unsigned rail = 0; rail < t->opened; rail++)
        wg_tcp_close(&t->lanes[rail].link.ep);
    wg_free_areas(ep);
}

const struct wg_driver wg_tcp_rails_driver = {
    .abi = WG_DRIVER_ABI,
    .name = "tcp-rails",
    .summary = "TCP, spread over several interfaces",
    .ops = {[WG_UCT] = WG_BIT(WG_PUT) | WG_BIT(WG_AM)},
    .can_sleep = true,
    .yields = true,
    .endpoint_size = sizeof(struct tcp_rails),
    .open = tcp_rails_open,
    .connect = tcp_rails_connect,
    .close = tcp_rails_close,
};
