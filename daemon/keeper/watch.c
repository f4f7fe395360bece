/* Starts the daemon, and waits. */
#include "daemon/keeper/watch.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/spawn.h"
#include "daemon/keeper.h"
#include "daemon/keeper/setup.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long a daemon may take to end its ranks gently, once the job is over. */
#define DAEMON_GRACE 3.0

enum { OUTPUT_TAIL = 8192, INHERITED_STDIN_FD = 3, SOCKET_TIMEOUT = 30 };
enum { WATCH_SIGNALS, WATCH_SOCKET, WATCH_OUTPUT, WATCH_LAUNCHER, WATCH_COUNT };

static sigset_t held_signals(void)
{
    static const int numbers[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&set, numbers[i]);
    return set;
}

void watch_hold_signals(void)
{
    const sigset_t set = held_signals();
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

static pid_t start_daemon(const struct orders *orders, const struct list *environment,
                          struct pollfd *watched, int *exec_errno)
{
    int sockets[2] = {-1, -1};
    int output[2] = {-1, -1};
    struct spawn_failure failure = {0};
    char *path = file_beside_self("minirund");
    pid_t pid = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0 ||
        pipe2(output, O_CLOEXEC) < 0) {
        failure.code = errno;
    } else {
        const int user_stdin =
            orders->flags & ORDER_USER_STDIN ? INHERITED_STDIN_FD : SPAWN_DEV_NULL;
        const struct spawn daemon = {
            .path = path,
            .argv = (char *[]){path, NULL},
            .environment = environment->items,
            .descriptors = {SPAWN_DEV_NULL, output[1], output[1], sockets[1], STDIN_FILENO,
                            STDOUT_FILENO, user_stdin},
            .descriptor_count = DAEMON_FD_COUNT,
            .outlives_parent = true, /* if we are killed, it cleans up in our place */
        };
        pid = spawn_start(&daemon, &failure);
    }
    *exec_errno = failure.code;
    watched[WATCH_SOCKET].fd = sockets[0];
    watched[WATCH_OUTPUT].fd = output[0];
    file_close(&sockets[1]);
    file_close(&output[1]);
    free(path);
    return pid;
}

static void send_orders(int fd, const struct orders *orders, struct oom_kills oom_kills)
{
    const struct timeval timeout = {.tv_sec = SOCKET_TIMEOUT};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    struct buffer packed = {0};
    struct buffer block = {0};
    pack_bytes(&packed, &oom_kills, sizeof oom_kills);
    orders_pack(&packed, orders);
    pack_bytes(&block, packed.bytes, packed.length);
    if (send(fd, block.bytes, block.length, 0) != (ssize_t)block.length)
        shutdown(fd, SHUT_WR);
    buffer_clear(&block);
    buffer_clear(&packed);
}

static void read_socket(int *fd, struct daemon_end *end)
{
    struct buffer block = {0};
    if (file_read_block(*fd, ORDERS_LIMIT, &block) < 0) {
        file_close(fd);
    } else if (block.length == 0) {
        end->was_linked = true;
    } else {
        struct unpack in = unpack_buffer(&block);
        finding_append(&end->findings, finding_unpack(&in));
    }
    buffer_clear(&block);
}

static void read_output(int *fd, struct daemon_end *end)
{
    char bytes[OUTPUT_TAIL];
    const ssize_t got = read(*fd, bytes, sizeof bytes);
    if (got > 0)
        buffer_add_tail(&end->output, bytes, (size_t)got, OUTPUT_TAIL);
    else
        file_close(fd);
}

/* Returns whether the daemon has ended. */
static bool read_signal(int fd, pid_t daemon, struct daemon_end *end)
{
    struct signalfd_siginfo info;
    if (read(fd, &info, sizeof info) != sizeof info)
        return false;
    /* A batch system may signal every process of a job; these two are meant for the ranks. */
    if (info.ssi_signo == SIGUSR1 || info.ssi_signo == SIGUSR2)
        return false;
    if (info.ssi_signo != SIGCHLD) {
        end->keeper_signal = (int)info.ssi_signo;
        return false;
    }
    bool ended = false;
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == daemon) {
            end->wait_status = status;
            ended = true;
        }
    }
    return ended;
}

static void wait_for_daemon(pid_t daemon, struct pollfd *watched, struct daemon_end *end)
{
    bool ended = false;
    double deadline = 0;
    /* After the daemon's end, go on only for as long as there is something left to read. */
    for (int ready = 1; !ended || ready > 0;) {
        ready = poll(watched, WATCH_COUNT, ended ? 0 : deadline > 0 ? 100 : -1);
        if (watched[WATCH_SOCKET].revents)
            read_socket(&watched[WATCH_SOCKET].fd, end);
        if (watched[WATCH_OUTPUT].revents)
            read_output(&watched[WATCH_OUTPUT].fd, end);
        if (watched[WATCH_SIGNALS].revents)
            ended |= read_signal(watched[WATCH_SIGNALS].fd, daemon, end);
        if (watched[WATCH_LAUNCHER].revents) {
            end->abandoned = true;
            watched[WATCH_LAUNCHER].fd = -1;
        }
        if (!ended && (end->abandoned || end->keeper_signal) && deadline == 0) {
            deadline = clock_now() + DAEMON_GRACE;
            kill(daemon, SIGTERM);
            kill(daemon, SIGCONT);
        }
        if (!ended && deadline > 0 && clock_now() > deadline)
            kill(daemon, SIGKILL);
    }
}

struct daemon_end watch_daemon(struct orders *orders, const struct list *environment)
{
    const sigset_t signals = held_signals();
    struct pollfd watched[WATCH_COUNT] = {
        [WATCH_SIGNALS] = {.fd = signalfd(-1, &signals, SFD_CLOEXEC), .events = POLLIN},
        [WATCH_SOCKET] = {.events = POLLIN},
        [WATCH_OUTPUT] = {.events = POLLIN},
        /* Only for its end: the daemon may be reading it. */
        [WATCH_LAUNCHER] = {.fd = orders->flags & ORDER_STDIO_IS_OURS ? STDIN_FILENO : -1,
                            .events = POLLRDHUP},
    };
    struct daemon_end end = {0};
    const pid_t daemon = start_daemon(orders, environment, watched, &end.exec_errno);
    if (daemon > 0) {
        /* These two cost no time now, while the daemon loads its libraries. */
        setup_private_directories(orders);
        end.oom_kills_at_start = evidence_oom_kills();
        send_orders(watched[WATCH_SOCKET].fd, orders, end.oom_kills_at_start);
        wait_for_daemon(daemon, watched, &end);
    }
    for (int i = 0; i < WATCH_LAUNCHER; i++)
        file_close(&watched[i].fd);
    return end;
}

void watch_clear(struct daemon_end *end)
{
    finding_destroy(end->findings);
    buffer_clear(&end->output);
}
