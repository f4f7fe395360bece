/* Checks connections to the PMIx port, and hands those of clients over to libpmix.
 *
 * libpmix has no call that takes a socket. It gets its clients from accept(), so the daemon defines
 * that function itself: it returns a checked connection, and closes any that came to libpmix's own
 * port. To make libpmix call it, we connect to that port. */
#include "pmi/pmix_proxy.h"

#include "common/file.h"
#include "common/loop.h"
#include "common/memory.h"
#include "common/text.h"
#include "transport/tcp_state.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#define RETRY_DELAY 0.1

enum { MOST_STRAYS = 8, FREE_DESCRIPTORS = 8, FIRST_MESSAGE_SIZE = 4096 };

struct connection {
    TAILQ_ENTRY(connection) others;
    int fd;
    struct watch *readable;
};
TAILQ_HEAD(connections, connection);

static struct {
    int listener;
    struct watch *readable;
    struct watch *retry;
    pmix_proxy_opener *start_server;
    const struct pmi_callbacks *callbacks;
    char *secret;
    uint32_t server_port;
    bool has_failed;
    size_t expected; /* ranks that have not connected yet */
    struct connections unchecked;
    size_t unchecked_count;
    pthread_mutex_t lock; /* for `checked`, which libpmix's thread empties */
    struct connections checked;
} proxy = {.unchecked = TAILQ_HEAD_INITIALIZER(proxy.unchecked),
           .lock = PTHREAD_MUTEX_INITIALIZER,
           .checked = TAILQ_HEAD_INITIALIZER(proxy.checked)};

static struct sockaddr_in loopback(uint32_t port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

/* Under another name in C, because each C library declares it in its own way. */
int pmix_proxy_accept(int listener, struct sockaddr *address, socklen_t *size) __asm__("accept");

/* A connection stays queued on `listener` until all clients are taken, so libpmix keeps calling. */
int pmix_proxy_accept(int listener, struct sockaddr *address, socklen_t *size)
{
    int fd = -1;
    pthread_mutex_lock(&proxy.lock);
    struct connection *client = TAILQ_FIRST(&proxy.checked);
    if (client) {
        TAILQ_REMOVE(&proxy.checked, client, others);
        fd = client->fd;
        getpeername(fd, address, size);
    } else {
        file_set_nonblocking(listener);
        int unwanted = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        file_close(&unwanted);
    }
    pthread_mutex_unlock(&proxy.lock);
    free(client);
    errno = EAGAIN;
    return fd;
}

static int wake_server(struct error *error)
{
    const struct sockaddr_in address = loopback(proxy.server_port);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    /* If this runs out, its queue is full, and it is awake anyway. */
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_usec = 100000},
               sizeof(struct timeval));
    int result = 0;
    if (fd < 0 || (connect(fd, (const struct sockaddr *)&address, sizeof address) < 0 &&
                   errno != EINPROGRESS && errno != EINTR))
        result = error_set(error, "cannot connect a rank to the PMIx server: %s", strerror(errno));
    file_close(&fd);
    return result;
}

/* libpmix leaves Nagle's algorithm on, at both ends, so a small message waits 40 ms for the one
 * before it to be acknowledged. We can turn it off at our end. For the client's, Linux 6.15 lets us
 * acknowledge sooner, though not in less than two of its ticks. */
static void hasten_small_messages(int fd)
{
    enum { LONGEST_ACK_DELAY = 46 /* TCP_DELACK_MAX_US */ };
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    for (int microseconds = 2000; microseconds <= 8000; microseconds *= 2)
        if (setsockopt(fd, IPPROTO_TCP, LONGEST_ACK_DELAY, &microseconds, sizeof microseconds) == 0)
            break;
}

/* After a failure the clients are left waiting, so that they do not fail first. */
static void hand_over(struct connection *client)
{
    struct error error;
    proxy.expected -= proxy.expected > 0;
    proxy.has_failed =
        proxy.has_failed || !proxy.callbacks->has_room_for_pmix(proxy.callbacks->context);
    if (!proxy.has_failed && !proxy.server_port &&
        proxy.start_server(&proxy.server_port, &error) < 0) {
        proxy.has_failed = true;
        proxy.callbacks->failed(proxy.callbacks->context, error.text);
    }
    if (proxy.has_failed) {
        loop_stop(proxy.readable);
        free(client);
        return;
    }
    hasten_small_messages(client->fd);
    pthread_mutex_lock(&proxy.lock);
    const bool is_first = TAILQ_EMPTY(&proxy.checked);
    TAILQ_INSERT_TAIL(&proxy.checked, client, others);
    pthread_mutex_unlock(&proxy.lock);
    if (is_first && wake_server(&error) < 0)
        proxy.callbacks->failed(proxy.callbacks->context, error.text);
}

/* A client sends its first message in one piece, with the name of its world in it. A connection
 * that has sent anything else, or nothing, is closed. */
static void check(void *context)
{
    struct connection *connection = context;
    TAILQ_REMOVE(&proxy.unchecked, connection, others);
    proxy.unchecked_count--;
    loop_destroy(&connection->readable);
    char bytes[FIRST_MESSAGE_SIZE];
    const ssize_t got = recv(connection->fd, bytes, sizeof bytes, MSG_PEEK | MSG_DONTWAIT);
    if (got > 0 && memmem(bytes, (size_t)got, proxy.secret, strlen(proxy.secret))) {
        hand_over(connection);
        return;
    }
    close(connection->fd);
    free(connection);
}

static void listen_again(void *unused)
{
    (void)unused;
    loop_start(proxy.readable);
}

static void on_connection(void *unused)
{
    (void)unused;
    int fd = accept4(proxy.listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED) {
        loop_stop(proxy.readable);
        loop_start_after(proxy.retry, RETRY_DELAY);
    }
    if (fd < 0 || tcp_state_peer_is_other_user(fd)) {
        file_close(&fd);
        return;
    }
    /* A new descriptor gets the lowest free number, so a high one means that few are left. */
    const bool is_crowded = proxy.unchecked_count >= proxy.expected + MOST_STRAYS ||
                            fd >= sysconf(_SC_OPEN_MAX) - FREE_DESCRIPTORS;
    if (is_crowded && proxy.unchecked_count > 0)
        check(TAILQ_FIRST(&proxy.unchecked));
    struct connection *connection = memory_new(1, sizeof *connection);
    *connection =
        (struct connection){.fd = fd, .readable = loop_on_readable(fd, check, connection)};
    TAILQ_INSERT_TAIL(&proxy.unchecked, connection, others);
    proxy.unchecked_count++;
}

void pmix_proxy_expect_client(void)
{
    proxy.expected++;
}

int pmix_proxy_open(pmix_proxy_opener *start_server, const struct pmi_callbacks *callbacks,
                    const char *secret, uint32_t *port, struct error *error)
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
    proxy.listener = fd;
    proxy.start_server = start_server;
    proxy.callbacks = callbacks;
    proxy.secret = text_copy(secret);
    proxy.readable = loop_on_readable(fd, on_connection, NULL);
    proxy.retry = loop_timer(listen_again, NULL);
    *port = ntohs(address.sin_port);
    return 0;
}
