/* The launcher's side of the handshake. */
#include "transport/door.h"

#include "common/file.h"
#include "common/loop.h"
#include "common/memory.h"
#include "transport/bulletin.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

#define VISIT_TIMEOUT 30.0
#define PAUSE_WITHOUT_DESCRIPTORS 0.1

/* Few enough are let in at a time that each is heard before later ones can crowd it out. */
enum { MOST_STRANGERS = 256, ACCEPTS_PER_TURN = 64 };

struct visitor {
    TAILQ_ENTRY(visitor) others;
    struct door *door;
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

struct entrance {
    struct door *door;
    int fd;
    enum transport transport;
    struct watch *readable;
    struct watch *pause;
};

struct door {
    const struct key_pair *keys;
    const struct door_handlers *handlers;
    void *context;
    TAILQ_HEAD(, visitor) visitors;
    size_t network_visitors;
    size_t capacity;
    struct entrance entrances[TRANSPORT_COUNT];
};

struct door *door_create(const struct key_pair *keys, uint32_t node_count,
                         const struct door_handlers *handlers, void *context)
{
    struct door *door = memory_new(1, sizeof *door);
    *door = (struct door){.keys = keys,
                          .handlers = handlers,
                          .context = context,
                          .capacity = node_count + MOST_STRANGERS};
    TAILQ_INIT(&door->visitors);
    return door;
}

/* Forgets the visitor, and returns a copy whose descriptor is still open. */
static struct visitor let_go(struct visitor *visitor)
{
    loop_destroy(&visitor->readable);
    loop_destroy(&visitor->deadline);
    TAILQ_REMOVE(&visitor->door->visitors, visitor, others);
    visitor->door->network_visitors -= visitor->transport != TRANSPORT_STDIO;
    const struct visitor copy = *visitor;
    free(visitor);
    return copy;
}

static void turn_away(void *visitor)
{
    close(let_go(visitor).fd);
}

static void answer_hello(struct visitor *visitor)
{
    const struct door *door = visitor->door;
    const uint32_t node = handshake_node(&visitor->hello);
    if (memcmp(visitor->hello.magic, BULLETIN_MAGIC, MAGIC_SIZE) == 0) {
        const struct visitor keeper = let_go(visitor);
        if (!door->handlers->admit_keeper(door->context, node, keeper.hello.public_key, keeper.fd))
            close(keeper.fd);
        return;
    }
    if (!handshake_is_hello(&visitor->hello)) {
        turn_away(visitor);
        return;
    }
    const uint8_t *token = door->handlers->token(door->context, node);
    if (token && visitor->transport == TRANSPORT_STDIO) {
        door->handlers->admit(door->context, node, TRANSPORT_STDIO, let_go(visitor).fd, NULL);
        return;
    }
    struct welcome welcome = handshake_refusal();
    visitor->welcomed = token && handshake_welcome(door->keys, token, &visitor->hello,
                                                   &visitor->keys, &welcome) == 0;
    visitor->received = 0;
    if (write(visitor->fd, &welcome, sizeof welcome) != sizeof welcome || !visitor->welcomed)
        turn_away(visitor);
}

static void check_confirmation(struct visitor *visitor)
{
    const struct visitor daemon = let_go(visitor);
    const struct door *door = daemon.door;
    const uint32_t node = handshake_node(&daemon.hello);
    if (handshake_is_confirmed(&daemon.keys, &daemon.confirm) &&
        door->handlers->token(door->context, node))
        door->handlers->admit(door->context, node, daemon.transport, daemon.fd, &daemon.keys);
    else
        close(daemon.fd);
}

static void on_visitor_readable(void *context)
{
    struct visitor *visitor = context;
    char *expected = visitor->welcomed ? (char *)&visitor->confirm : (char *)&visitor->hello;
    const size_t size = visitor->welcomed ? sizeof visitor->confirm : sizeof visitor->hello;
    const ssize_t got = read(visitor->fd, expected + visitor->received, size - visitor->received);
    if (got < 0 && errno == EAGAIN)
        return;
    if (got <= 0) {
        turn_away(visitor);
        return;
    }
    visitor->received += (size_t)got;
    if (visitor->received == size && visitor->welcomed)
        check_confirmation(visitor);
    else if (visitor->received == size)
        answer_hello(visitor);
}

/* A daemon says hello at once, so the visitor that has been silent longest goes first. */
static void make_room(struct door *door)
{
    struct visitor *oldest = NULL;
    struct visitor *visitor = NULL;
    TAILQ_FOREACH (visitor, &door->visitors, others) {
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow TAILQ_REMOVE
        if (visitor->transport != TRANSPORT_STDIO &&
            (!oldest || (oldest->welcomed && !visitor->welcomed)))
            oldest = visitor;
    }
    if (oldest)
        turn_away(oldest);
}

void door_receive(struct door *door, int fd, enum transport transport)
{
    struct visitor *visitor = memory_new(1, sizeof *visitor);
    *visitor = (struct visitor){.door = door, .fd = fd, .transport = transport};
    visitor->readable = loop_on_readable(fd, on_visitor_readable, visitor);
    /* A node's stdio stays here, unused, for as long as a better transport serves it. */
    if (transport != TRANSPORT_STDIO) {
        if (door->network_visitors >= door->capacity)
            make_room(door);
        door->network_visitors++;
        visitor->deadline = loop_timer(turn_away, visitor);
        loop_start_after(visitor->deadline, VISIT_TIMEOUT);
    }
    TAILQ_INSERT_TAIL(&door->visitors, visitor, others);
}

static bool accept_one(struct entrance *entrance)
{
    const int fd = accept4(entrance->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        door_receive(entrance->door, file_move_up(fd), entrance->transport);
    } else if ((errno == EMFILE || errno == ENFILE) && entrance->door->network_visitors > 0) {
        make_room(entrance->door);
    } else if (errno == EMFILE || errno == ENFILE) {
        loop_stop(entrance->readable);
        loop_start_after(entrance->pause, PAUSE_WITHOUT_DESCRIPTORS);
    }
    return fd >= 0;
}

static void on_knock(void *entrance)
{
    for (int i = 0; i < ACCEPTS_PER_TURN && accept_one(entrance); i++)
        continue;
}

static void end_pause(void *context)
{
    const struct entrance *entrance = context;
    loop_start(entrance->readable);
}

void door_listen(struct door *door, int fd, enum transport transport)
{
    struct entrance *entrance = &door->entrances[transport];
    *entrance = (struct entrance){.door = door, .fd = fd, .transport = transport};
    entrance->readable = loop_on_readable(fd, on_knock, entrance);
    entrance->pause = loop_timer(end_pause, entrance);
}
