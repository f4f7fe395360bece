/* A stand-in port for the PMIx server. */
#include "pmi/gate.h"

#include "common/file.h"
#include "common/loop.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

enum { RELAY_BUFFER = 256 * 1024 };

static struct {
    int listener;
    struct watch *readable;
    gate_opener *start_server;
    const struct wireup_host *host;
    uint32_t server_port;
} gate;

static struct sockaddr_in loopback(uint32_t port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

/* In the relay's callbacks, the context is the other end, or NULL once that has gone. */
static void on_bytes(struct bufferevent *end, void *other)
{
    /* libpmix leaves Nagle's algorithm on, so a delayed acknowledgement would stall it for 40 ms.
     */
    setsockopt(bufferevent_getfd(end), IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
    bufferevent_write_buffer(other, bufferevent_get_input(end));
    if (evbuffer_get_length(bufferevent_get_output(other)) > RELAY_BUFFER)
        bufferevent_disable(end, EV_READ);
}

static void on_drained(struct bufferevent *end, void *other)
{
    if (other)
        bufferevent_enable(other, EV_READ);
    else
        bufferevent_free(end);
}

static void on_closed(struct bufferevent *end, short what, void *other)
{
    (void)what;
    bufferevent_free(end);
    if (other && evbuffer_get_length(bufferevent_get_output(other)) == 0) {
        bufferevent_free(other);
    } else if (other) {
        bufferevent_disable(other, EV_READ);
        bufferevent_setcb(other, NULL, on_drained, on_closed, NULL);
    }
}

static void relay(int client, int server)
{
    const int fds[] = {client, server};
    struct bufferevent *ends[2];
    for (int i = 0; i < 2; i++) {
        file_set_nonblocking(fds[i]);
        setsockopt(fds[i], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        ends[i] = bufferevent_socket_new(loop_base(), fds[i], BEV_OPT_CLOSE_ON_FREE);
    }
    for (int i = 0; i < 2; i++) {
        bufferevent_setcb(ends[i], on_bytes, on_drained, on_closed, ends[1 - i]);
        bufferevent_enable(ends[i], EV_READ);
    }
}

static int admit_client(struct error *error)
{
    if (!gate.server_port && gate.start_server(&gate.server_port, error) < 0)
        return -1;
    int client = accept4(gate.listener, NULL, NULL, SOCK_CLOEXEC);
    if (client < 0 && (errno == EAGAIN || errno == ECONNABORTED))
        return 0;
    int server = client < 0 ? -1 : socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const struct sockaddr_in address = loopback(gate.server_port);
    if (server >= 0 && connect(server, (const struct sockaddr *)&address, sizeof address) == 0) {
        relay(client, server);
        return 0;
    }
    error_set(error, "cannot connect a rank to the PMIx server: %s", strerror(errno));
    file_close(&client);
    file_close(&server);
    return -1;
}

static void on_client(void *unused)
{
    (void)unused;
    struct error error;
    const bool has_room = gate.host->may_relay(gate.host->context);
    if (has_room && admit_client(&error) == 0)
        return;
    loop_stop(gate.readable); /* the clients wait, so that they do not fail first */
    if (has_room)
        gate.host->failed(gate.host->context, error.text);
}

int gate_open(gate_opener *start_server, const struct wireup_host *host, uint32_t *port,
              struct error *error)
{
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) < 0) {
        error_set(error, "cannot listen on 127.0.0.1 for PMIx clients: %s", strerror(errno));
        file_close(&fd);
        return -1;
    }
    gate.listener = fd;
    gate.start_server = start_server;
    gate.host = host;
    gate.readable = loop_on_readable(fd, on_client, NULL);
    *port = ntohs(address.sin_port);
    return 0;
}
