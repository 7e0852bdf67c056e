/* nng's REQ framing on a Unix socket; docs/protocol.md has the bytes. */
#include "client/lib/link.h"
#include "proto/messages.h"

#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { GREETING_SIZE = 8, FRAME_MARK = 1 };

static const uint8_t request_greeting[GREETING_SIZE] = {0, 'S', 'P', 0, 0, 0x30, 0, 0};
static const uint8_t reply_greeting[GREETING_SIZE] = {0, 'S', 'P', 0, 0, 0x31, 0, 0};

/* The numbers are big-endian, and the length counts the id too. */
typedef struct __attribute__((packed)) {
    uint8_t mark;
    uint64_t length;
    uint32_t id;
} FrameHeader;

typedef struct {
    Link link;
    int socket;
    /* The greetings travel with the first request and reply, which saves a round trip. */
    bool greeted, was_greeted;
} IpcLink;

static Status lost(void)
{
    return failure(STATUS_UNAVAILABLE, "the connection was lost");
}

static Status await_socket(const IpcLink *ipc, Waiter *waiter, short event)
{
    if (errno != EAGAIN && errno != EINTR)
        return lost();
    struct pollfd watch = {.fd = ipc->socket, .events = event};
    return poll(&watch, 1, TICK_MS) > 0 ? STATUS_OK : waiter->idle(waiter);
}

static void skip_bytes(struct msghdr *message, size_t count)
{
    while (message->msg_iovlen > 0 && count >= message->msg_iov->iov_len) {
        count -= message->msg_iov->iov_len;
        message->msg_iov++;
        message->msg_iovlen--;
    }
    if (message->msg_iovlen > 0) {
        message->msg_iov->iov_base = (char *)message->msg_iov->iov_base + count;
        message->msg_iov->iov_len -= count;
    }
}

static Status ipc_send(Link *link, Waiter *waiter, uint32_t id, Bytes body)
{
    IpcLink *ipc = (IpcLink *)link;
    FrameHeader header = {FRAME_MARK, htobe64(sizeof id + body.size), htobe32(id | REQUEST_ID_MARK)};
    struct iovec parts[] = {{(void *)request_greeting, ipc->greeted ? 0 : GREETING_SIZE},
                            {&header, sizeof header},
                            {(void *)body.data, body.size}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = sizeof parts / sizeof *parts};
    ipc->greeted = true;
    Status status = STATUS_OK;
    while (!status && message.msg_iovlen > 0) {
        ssize_t count = sendmsg(ipc->socket, &message, MSG_NOSIGNAL);
        if (count < 0) {
            status = await_socket(ipc, waiter, POLLOUT);
        } else {
            skip_bytes(&message, (size_t)count);
            waiter->last_activity = clock_ms();
        }
    }
    return status;
}

static Status receive_exactly(IpcLink *ipc, Waiter *waiter, void *data, size_t size)
{
    Status status = STATUS_OK;
    for (size_t done = 0; !status && done < size;) {
        ssize_t count = recv(ipc->socket, (char *)data + done, size - done, 0);
        if (count > 0) {
            done += (size_t)count;
            waiter->last_activity = clock_ms();
        } else {
            status = count == 0 ? lost() : await_socket(ipc, waiter, POLLIN);
        }
    }
    return status;
}

static Status receive_greeting(IpcLink *ipc, Waiter *waiter)
{
    uint8_t greeting[GREETING_SIZE];
    Status status = receive_exactly(ipc, waiter, greeting, sizeof greeting);
    if (!status && memcmp(greeting, reply_greeting, sizeof greeting) != 0)
        return failure(STATUS_INTERNAL, "the program at the other end of the socket is not smeltd");
    ipc->was_greeted = true;
    return status;
}

static Status ipc_receive(Link *link, Waiter *waiter, uint32_t *id, HeapBuffer *message)
{
    IpcLink *ipc = (IpcLink *)link;
    FrameHeader header;
    Status status = ipc->was_greeted ? STATUS_OK : receive_greeting(ipc, waiter);
    if (status || (status = receive_exactly(ipc, waiter, &header, sizeof header)))
        return status;
    uint64_t size = be64toh(header.length) - sizeof *id;
    if (header.mark != FRAME_MARK || size > MAX_MESSAGE_SIZE)
        return failure(STATUS_INTERNAL, "the daemon's reply is malformed or too large");
    *id = be32toh(header.id) & ~REQUEST_ID_MARK;
    heap_truncate(message, 0);
    void *body = heap_extend(message, size);
    return body ? receive_exactly(ipc, waiter, body, size) : failure_no_memory();
}

static void ipc_close(Link *link)
{
    IpcLink *ipc = (IpcLink *)link;
    if (ipc->socket >= 0)
        close(ipc->socket);
    free(ipc);
}

static const Transport ipc_transport = {ipc_send, ipc_receive, ipc_close};

static Status connect_socket(IpcLink *ipc, Waiter *waiter, const struct sockaddr_un *address)
{
    ipc->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (ipc->socket < 0)
        return failure(STATUS_STORAGE, "cannot open a socket: %m");
    while (connect(ipc->socket, (const struct sockaddr *)address, sizeof *address) != 0) {
        if (errno == ENOENT || errno == ECONNREFUSED)
            return failure(STATUS_UNAVAILABLE, "nobody listens there");
        if (errno != EAGAIN && errno != EINTR)
            return failure(STATUS_STORAGE, "cannot connect to '%s': %m", address->sun_path);
        /* The listener's backlog is full, and there is no event for its emptying. */
        poll(NULL, 0, 2);
        Status status = waiter->idle(waiter);
        if (status)
            return status;
    }
    struct ucred peer = {.uid = (uid_t)-1};
    getsockopt(ipc->socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    ipc->link.peer = peer.pid;
    ipc->link.peer_user = peer.uid;
    return STATUS_OK;
}

Status link_open_ipc(const char *path, Waiter *waiter, Link **link)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(path);
    if (length == 0 || length >= sizeof address.sun_path)
        return failure(STATUS_BAD_REQUEST, "a socket's path must have 1 to %zu bytes: 'ipc://%s'",
                       sizeof address.sun_path - 1, path);
    memcpy(address.sun_path, path, length);
    IpcLink *ipc = calloc(1, sizeof *ipc);
    if (!ipc)
        return failure_no_memory();
    ipc->link = (Link){.transport = &ipc_transport, .owner = getpid()};
    Status status = connect_socket(ipc, waiter, &address);
    if (status)
        ipc_close(&ipc->link);
    else
        *link = &ipc->link;
    return status;
}
