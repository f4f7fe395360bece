/* The launcher's side of the handshake. A new connection is pending until it has sent a hello and
 * then a confirmation. Pending network connections have a deadline, and their number has a
 * limit. */
#include "transport/listener.h"

#include "common/file.h"
#include "common/loop.h"
#include "common/memory.h"
#include "protocol/keeper_report.h"
#include "protocol/timeouts.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

#define PAUSE_WITHOUT_DESCRIPTORS 0.1

/* Accept only a few in each turn, so that their hellos are read before newer ones can evict
 * them. */
enum { MOST_UNKNOWN_PEERS = 256, ACCEPTS_PER_TURN = 64 };

struct pending {
    TAILQ_ENTRY(pending) others;
    struct listener *listener;
    int fd;
    enum transport transport;
    struct watch *readable;
    struct watch *deadline;
    bool welcomed;
    size_t received; /* of the hello, or once welcomed of the confirmation */
    struct hello hello;
    struct proof confirm;
    struct link_keys keys;
};

struct listen_socket {
    struct listener *listener;
    int fd;
    enum transport transport;
    struct watch *readable;
    struct watch *pause;
};

struct listener {
    const struct key_pair *keys;
    const struct listener_handlers *handlers;
    void *context;
    TAILQ_HEAD(, pending) all_pending;
    size_t network_pending;
    size_t capacity;
    struct listen_socket sockets[TRANSPORT_COUNT];
};

struct listener *listener_create(const struct key_pair *keys, uint32_t node_count,
                                 const struct listener_handlers *handlers, void *context)
{
    struct listener *listener = memory_new(1, sizeof *listener);
    *listener = (struct listener){.keys = keys,
                                  .handlers = handlers,
                                  .context = context,
                                  .capacity = node_count + MOST_UNKNOWN_PEERS};
    TAILQ_INIT(&listener->all_pending);
    return listener;
}

/* Frees the pending connection, and returns a copy whose descriptor is still open. */
static struct pending detach(struct pending *pending)
{
    loop_destroy(&pending->readable);
    loop_destroy(&pending->deadline);
    TAILQ_REMOVE(&pending->listener->all_pending, pending, others);
    pending->listener->network_pending -= pending->transport != TRANSPORT_STDIO;
    const struct pending copy = *pending;
    free(pending);
    return copy;
}

static void reject(void *pending)
{
    close(detach(pending).fd);
}

static void answer_hello(struct pending *pending)
{
    const struct listener *listener = pending->listener;
    const uint32_t node = handshake_node(&pending->hello);
    if (memcmp(pending->hello.magic, KEEPER_REPORT_MAGIC, MAGIC_SIZE) == 0) {
        const struct pending keeper = detach(pending);
        if (!listener->handlers->admit_keeper(listener->context, node, keeper.hello.public_key,
                                              keeper.fd))
            close(keeper.fd);
        return;
    }
    if (!handshake_is_hello(&pending->hello)) {
        reject(pending);
        return;
    }
    const uint8_t *token = listener->handlers->token(listener->context, node);
    if (token && pending->transport == TRANSPORT_STDIO) {
        listener->handlers->admit(listener->context, node, TRANSPORT_STDIO, detach(pending).fd,
                                  NULL);
        return;
    }
    struct welcome welcome = handshake_refusal();
    pending->welcomed = token && handshake_welcome(listener->keys, token, &pending->hello,
                                                   &pending->keys, &welcome) == 0;
    pending->received = 0;
    if (write(pending->fd, &welcome, sizeof welcome) != sizeof welcome || !pending->welcomed)
        reject(pending);
}

static void check_confirmation(struct pending *pending)
{
    const struct pending daemon = detach(pending);
    const struct listener *listener = daemon.listener;
    const uint32_t node = handshake_node(&daemon.hello);
    if (handshake_is_confirmed(&daemon.keys, &daemon.confirm) &&
        listener->handlers->token(listener->context, node))
        listener->handlers->admit(listener->context, node, daemon.transport, daemon.fd,
                                  &daemon.keys);
    else
        close(daemon.fd);
}

static void on_pending_readable(void *context)
{
    struct pending *pending = context;
    char *expected = pending->welcomed ? (char *)&pending->confirm : (char *)&pending->hello;
    const size_t size = pending->welcomed ? sizeof pending->confirm : sizeof pending->hello;
    const ssize_t got = read(pending->fd, expected + pending->received, size - pending->received);
    if (got < 0 && errno == EAGAIN)
        return;
    if (got <= 0) {
        reject(pending);
        return;
    }
    pending->received += (size_t)got;
    if (pending->received == size && pending->welcomed)
        check_confirmation(pending);
    else if (pending->received == size)
        answer_hello(pending);
}

/* A daemon sends its hello at once, so evict the connection that has been silent longest. */
static void make_room(struct listener *listener)
{
    struct pending *oldest = NULL;
    struct pending *pending = NULL;
    TAILQ_FOREACH (pending, &listener->all_pending, others) {
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow TAILQ_REMOVE
        if (pending->transport != TRANSPORT_STDIO &&
            (!oldest || (oldest->welcomed && !pending->welcomed)))
            oldest = pending;
    }
    if (oldest)
        reject(oldest);
}

void listener_add_connection(struct listener *listener, int fd, enum transport transport)
{
    struct pending *pending = memory_new(1, sizeof *pending);
    *pending = (struct pending){.listener = listener, .fd = fd, .transport = transport};
    pending->readable = loop_on_readable(fd, on_pending_readable, pending);
    /* A node's stdio stays here, unused, for as long as a better transport serves it. */
    if (transport != TRANSPORT_STDIO) {
        if (listener->network_pending >= listener->capacity)
            make_room(listener);
        listener->network_pending++;
        pending->deadline = loop_timer(reject, pending);
        loop_start_after(pending->deadline, HANDSHAKE_TIMEOUT);
    }
    TAILQ_INSERT_TAIL(&listener->all_pending, pending, others);
}

static bool accept_one(struct listen_socket *listen_socket)
{
    const int fd = accept4(listen_socket->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        listener_add_connection(listen_socket->listener, file_move_up(fd),
                                listen_socket->transport);
    } else if ((errno == EMFILE || errno == ENFILE) &&
               listen_socket->listener->network_pending > 0) {
        make_room(listen_socket->listener);
    } else if (errno == EMFILE || errno == ENFILE) {
        loop_stop(listen_socket->readable);
        loop_start_after(listen_socket->pause, PAUSE_WITHOUT_DESCRIPTORS);
    }
    return fd >= 0;
}

static void on_connection(void *listen_socket)
{
    for (int i = 0; i < ACCEPTS_PER_TURN && accept_one(listen_socket); i++)
        continue;
}

static void end_pause(void *context)
{
    const struct listen_socket *listen_socket = context;
    loop_start(listen_socket->readable);
}

void listener_add_socket(struct listener *listener, int fd, enum transport transport)
{
    struct listen_socket *listen_socket = &listener->sockets[transport];
    *listen_socket = (struct listen_socket){.listener = listener, .fd = fd, .transport = transport};
    listen_socket->readable = loop_on_readable(fd, on_connection, listen_socket);
    listen_socket->pause = loop_timer(end_pause, listen_socket);
}
