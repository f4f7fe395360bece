/* Starts the daemon, and waits. */
#include "keeper/watch.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/spawn.h"
#include "common/text.h"
#include "keeper/daemon_fds.h"
#include "keeper/link_watch.h"
#include "keeper/private_directory.h"
#include "keeper/setup.h"
#include "keeper/uplink.h"
#include "protocol/timeouts.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OUTPUT_TAIL = 8192, INHERITED_STDIN_FD = 3, SOCKET_TIMEOUT = 30 };
enum { WATCH_SIGNALS, WATCH_SOCKET, WATCH_OUTPUT, WATCH_LAUNCHER, WATCH_COUNT };

static sigset_t held_signals(void)
{
    static const int numbers[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP,
                                  SIGUSR1, SIGUSR2, SIGURG, SIGXCPU};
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

static pid_t start_daemon(const struct bootstrap *bootstrap, const struct list *environment,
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
            bootstrap->flags & BOOTSTRAP_USER_STDIN ? INHERITED_STDIN_FD : SPAWN_DEV_NULL;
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
    if (pid > 0)
        uplink_trace(bootstrap, "its keeper has pid %d, and its daemon %d", getpid(), pid);
    *exec_errno = failure.code;
    watched[WATCH_SOCKET].fd = sockets[0];
    watched[WATCH_OUTPUT].fd = output[0];
    file_close(&sockets[1]);
    file_close(&output[1]);
    free(path);
    return pid;
}

static void send_bootstrap(int fd, const struct bootstrap *bootstrap, struct oom_kills oom_kills)
{
    const struct timeval timeout = {.tv_sec = SOCKET_TIMEOUT};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    struct buffer packed = {0};
    struct buffer block = {0};
    pack_bytes(&packed, &oom_kills, sizeof oom_kills);
    bootstrap_pack(&packed, bootstrap);
    pack_bytes(&block, packed.bytes, packed.length);
    if (send(fd, block.bytes, block.length, 0) != (ssize_t)block.length)
        shutdown(fd, SHUT_WR);
    buffer_clear(&block);
    buffer_clear(&packed);
}

static void read_socket(int *fd, int *link_watch, struct daemon_end *end)
{
    if (!end->was_linked)
        *link_watch = link_watch_receive(*fd);
    struct buffer block = {0};
    if (file_read_block(*fd, BOOTSTRAP_LIMIT, &block) < 0) {
        file_close(fd);
    } else if (block.length == 0) {
        end->was_linked = true;
    } else {
        struct unpack in = unpack_buffer(&block);
        finding_append(&end->findings, finding_unpack(&in));
    }
    buffer_clear(&block);
}

/* A line that comes in two reads is shown as two. */
static void trace_output(const struct bootstrap *bootstrap, const char *bytes, size_t length,
                         struct daemon_end *end)
{
    for (const char *at = bytes; at < bytes + length;) {
        const char *newline = memchr(at, '\n', (size_t)(bytes + length - at));
        const char *next = newline ? newline + 1 : bytes + length;
        char *line = text_copy_part(at, (size_t)((newline ? newline : next) - at));
        if (text_starts(line, DAEMON_TRACE_MARK)) {
            uplink_trace(bootstrap, "%s", line + strlen(DAEMON_TRACE_MARK));
        } else {
            uplink_trace(bootstrap, "its daemon prints: %s", line);
            buffer_add_tail(&end->output, at, (size_t)(next - at), OUTPUT_TAIL);
        }
        free(line);
        at = next;
    }
}

static void read_output(const struct bootstrap *bootstrap, int *fd, struct daemon_end *end)
{
    char bytes[OUTPUT_TAIL];
    const ssize_t got = read(*fd, bytes, sizeof bytes);
    if (got <= 0)
        file_close(fd);
    else if (bootstrap->flags & BOOTSTRAP_TRACE)
        trace_output(bootstrap, bytes, (size_t)got, end);
    else
        buffer_add_tail(&end->output, bytes, (size_t)got, OUTPUT_TAIL);
}

static void relay(pid_t daemon, int number)
{
    sigqueue(daemon, KEEPER_RELAY_SIGNAL, (union sigval){.sival_int = number});
}

/* Returns whether the daemon has ended. */
static bool read_signal(int fd, pid_t daemon, struct daemon_end *end)
{
    struct signalfd_siginfo info;
    if (read(fd, &info, sizeof info) != sizeof info)
        return false;
    const int number = (int)info.ssi_signo;
    if (number == SIGTERM || number == SIGINT || number == SIGHUP) {
        end->keeper_signal = number;
        return false;
    }
    /* The others are meant for the ranks, and a batch system may send them to its task alone. */
    if (number != SIGCHLD) {
        if (end->was_linked && daemon > 0)
            relay(daemon, number);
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

/* Our stdin also ends if only ssh is lost. A link by TCP or RDMA outlives that, so from then on we
 * watch the link. */
static void lose_launcher(struct pollfd *watched, int link_watch, struct daemon_end *end)
{
    if (link_watch >= 0 && watched[WATCH_LAUNCHER].fd != link_watch) {
        watched[WATCH_LAUNCHER] = (struct pollfd){.fd = link_watch, .events = POLLIN};
        return;
    }
    end->abandoned = true;
    watched[WATCH_LAUNCHER].fd = -1;
    send(watched[WATCH_SOCKET].fd, "", 1, MSG_DONTWAIT);
}

/* `scancel -s HUP` or `-s INT` reaches only the step, but is meant for the whole job. */
static void tell_to_end(const struct bootstrap *bootstrap, pid_t daemon,
                        const struct daemon_end *end)
{
    if ((bootstrap->flags & BOOTSTRAP_NODE_FROM_SLURM) && end->was_linked && !end->abandoned &&
        end->keeper_signal != SIGTERM)
        relay(daemon, end->keeper_signal);
    else
        kill(daemon, SIGTERM);
    kill(daemon, SIGCONT);
}

static void wait_for_daemon(const struct bootstrap *bootstrap, pid_t daemon, struct pollfd *watched,
                            struct daemon_end *end)
{
    bool ended = false;
    double deadline = 0;
    int link_watch = -1;
    /* After the daemon's end, go on only for as long as there is something left to read. */
    for (int ready = 1; !ended || ready > 0;) {
        ready = poll(watched, WATCH_COUNT, ended ? 0 : deadline > 0 ? 100 : -1);
        if (watched[WATCH_SOCKET].revents)
            read_socket(&watched[WATCH_SOCKET].fd, &link_watch, end);
        if (watched[WATCH_OUTPUT].revents)
            read_output(bootstrap, &watched[WATCH_OUTPUT].fd, end);
        if (watched[WATCH_SIGNALS].revents)
            ended |= read_signal(watched[WATCH_SIGNALS].fd, ended ? 0 : daemon, end);
        /* A daemon that gives up closes the link itself, which the watch does not show. */
        if (watched[WATCH_LAUNCHER].revents ||
            (end->findings && link_watch >= 0 && watched[WATCH_LAUNCHER].fd == link_watch))
            lose_launcher(watched, link_watch, end);
        if (!ended && (end->abandoned || end->keeper_signal) && deadline == 0) {
            deadline =
                clock_now() + bootstrap->kill_after_ms / 1000.0 + DAEMON_EXIT_GRACE - KILL_GRACE;
            tell_to_end(bootstrap, daemon, end);
        }
        if (!ended && deadline > 0 && clock_now() > deadline)
            kill(daemon, SIGKILL);
        /* A file system can hold one of its threads even so. */
        ended |= deadline > 0 && clock_now() > deadline + LEFTOVERS_TIMEOUT;
    }
    file_close(&link_watch);
}

struct daemon_end watch_daemon(struct bootstrap *bootstrap, const struct list *environment)
{
    const sigset_t signals = held_signals();
    struct pollfd watched[WATCH_COUNT] = {
        [WATCH_SIGNALS] = {.fd = signalfd(-1, &signals, SFD_CLOEXEC), .events = POLLIN},
        [WATCH_SOCKET] = {.events = POLLIN},
        [WATCH_OUTPUT] = {.events = POLLIN},
        /* Only for its end: the daemon may be reading it. */
        [WATCH_LAUNCHER] = {.fd = bootstrap->flags & BOOTSTRAP_STDIO_IS_OURS ? STDIN_FILENO : -1,
                            .events = POLLRDHUP},
    };
    struct daemon_end end = {0};
    const pid_t daemon = start_daemon(bootstrap, environment, watched, &end.exec_errno);
    if (daemon > 0) {
        /* These two cost no time now, while the daemon loads its libraries. */
        setup_private_directories(bootstrap);
        end.oom_kills_at_start = evidence_oom_kills();
        send_bootstrap(watched[WATCH_SOCKET].fd, bootstrap, end.oom_kills_at_start);
        private_directory_start_sweep(bootstrap);
        wait_for_daemon(bootstrap, daemon, watched, &end);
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
