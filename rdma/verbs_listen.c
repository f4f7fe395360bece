/* The launch host's end of the RDMA relay. Anyone may connect: the launcher checks the tickets. An
 * error on one connection ends only that one. */
#include "rdma/verbs_listen.h"

#include "common/file.h"
#include "common/memory.h"
#include "protocol/timeouts.h"
#include "rdma/verbs_events.h"
#include "rdma/verbs_queue.h"
#include "rdma/verbs_stream.h"
#include "transport/address.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/un.h>
#include <unistd.h>

#define GREETING_TIMEOUT 30.0

enum { PORT_ATTEMPTS = 8 };

struct connection {
    LIST_ENTRY(connection) others;
    struct listener *listener;
    struct rdma_cm_id *id;
    int fd;
    struct verbs_stream *stream;
    struct watch *deadline;
};

struct listener {
    const char *name;
    uint32_t expected;
    double node_timeout;
    struct verbs_events events;
    LIST_HEAD(, connection) connections;
    struct watch *launcher;
    struct watch *closing;
};

static void drop(struct connection *connection)
{
    const struct listener *listener = connection->listener;
    LIST_REMOVE(connection, others);
    loop_destroy(&connection->deadline);
    verbs_stream_destroy(connection->stream);
    rdma_destroy_id(connection->id);
    file_close(&connection->fd);
    free(connection);
    if (loop_is_started(listener->closing) && LIST_EMPTY(&listener->connections))
        loop_quit();
}

/* The launcher sees its socket close, and reports the node. */
static void on_stream_ended(void *connection, const char *failure)
{
    (void)failure;
    drop(connection);
}

static void drop_if_silent(void *context)
{
    struct connection *connection = context;
    if (!verbs_stream_is_open(connection->stream))
        drop(connection);
}

static int join_launcher(struct connection *connection, struct error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const size_t length = strnlen(connection->listener->name, sizeof address.sun_path - 1);
    memcpy(address.sun_path + 1, connection->listener->name, length);
    const socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
    connection->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (connection->fd < 0 || connect(connection->fd, (struct sockaddr *)&address, size) < 0)
        return error_set(error, "cannot reach the launcher: %s", strerror(errno));
    return 0;
}

static int admit(struct connection *connection, struct error *error)
{
    if (join_launcher(connection, error) < 0)
        return -1;
    connection->stream =
        verbs_stream_create(connection->id, connection->fd, connection->listener->expected,
                            on_stream_ended, connection, error);
    if (!connection->stream)
        return -1;
    verbs_stream_send_beats(connection->stream);
    struct rdma_conn_param parameters =
        verbs_queue_prepare(connection->id, connection->listener->node_timeout);
    if (rdma_accept(connection->id, &parameters) < 0)
        return error_set(error, "cannot accept a connection: %s", strerror(errno));
    connection->deadline = loop_timer(drop_if_silent, connection);
    loop_start_after(connection->deadline, GREETING_TIMEOUT);
    return 0;
}

static void on_request(struct listener *listener, struct rdma_cm_id *id)
{
    struct connection *connection = memory_new(1, sizeof *connection);
    *connection = (struct connection){.listener = listener, .id = id, .fd = -1};
    LIST_INSERT_HEAD(&listener->connections, connection, others);
    id->context = connection;
    struct error error;
    if (admit(connection, &error) < 0) {
        rdma_reject(id, error.text, (uint8_t)strnlen(error.text, REFUSAL_SIZE));
        drop(connection);
    }
}

static void on_event(void *context, const struct verbs_event *event)
{
    const struct connection *connection = event->id->context;
    if (event->type == RDMA_CM_EVENT_CONNECT_REQUEST)
        on_request(context, event->id);
    else if (connection && event->type != RDMA_CM_EVENT_ESTABLISHED &&
             event->type != RDMA_CM_EVENT_ADDR_CHANGE)
        verbs_stream_disconnected(connection->stream);
}

static void quit(void *unused)
{
    (void)unused;
    loop_quit();
}

/* The launcher's last messages may still be on their way to the nodes. */
static void on_launcher_readable(void *context)
{
    const struct listener *listener = context;
    char ignored = 0;
    if (read(STDIN_FILENO, &ignored, 1) > 0)
        return;
    loop_stop(listener->launcher);
    loop_start_after(listener->closing, LIST_EMPTY(&listener->connections) ? 0 : RDMA_CLOSE_TIME);
}

/* Each family has an id of its own, because iWARP devices do not map IPv4 into IPv6. */
static struct rdma_cm_id *listen_at(struct listener *listener, const char *wildcard, uint32_t port)
{
    union address address;
    address_parse(wildcard, port, &address);
    struct rdma_cm_id *id = NULL;
    if (rdma_create_id(listener->events.channel, &id, NULL, RDMA_PS_TCP) < 0)
        return NULL;
    rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &(int){1}, sizeof(int));
    if (rdma_bind_addr(id, &address.any) == 0 && rdma_listen(id, SOMAXCONN) == 0)
        return id;
    const int code = errno;
    rdma_destroy_id(id);
    errno = code;
    return NULL;
}

static void serve(struct listener *listener, uint32_t port)
{
    listener->launcher = loop_on_readable(STDIN_FILENO, on_launcher_readable, listener);
    listener->closing = loop_timer(quit, NULL);
    puts("carrying the links");
    dprintf(STDIN_FILENO, "%u\n", port);
    loop_run();
    for (struct connection *next = LIST_FIRST(&listener->connections); next;) {
        struct connection *connection = next;
        next = LIST_NEXT(connection, others);
        drop(connection);
    }
    loop_destroy(&listener->closing);
    loop_destroy(&listener->launcher);
}

int verbs_listen_run(const char *name, uint32_t expected, double node_timeout, struct error *error)
{
    struct listener listener = {.name = name,
                                .expected = expected,
                                .node_timeout = node_timeout,
                                .events = {.handle = on_event, .context = &listener}};
    puts("starting to listen");
    if (verbs_events_open(&listener.events, error) < 0)
        return -1;
    /* iWARP shares its ports with TCP, so the one that is picked may turn out to be taken. */
    struct rdma_cm_id *v4 = NULL;
    for (int attempt = 0; !v4 && attempt < PORT_ATTEMPTS; attempt++)
        v4 = listen_at(&listener, "0.0.0.0", 0);
    const int result = v4 ? 0 : error_set(error, "cannot listen: %s", strerror(errno));
    if (v4) {
        const uint32_t port = ntohs(rdma_get_src_port(v4));
        struct rdma_cm_id *v6 = listen_at(&listener, "::", port);
        serve(&listener, port);
        if (v6)
            rdma_destroy_id(v6);
        rdma_destroy_id(v4);
    }
    verbs_events_close(&listener.events);
    return result;
}
