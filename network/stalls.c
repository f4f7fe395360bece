/* A look costs two small reads while the node loses no packet. Processes are searched only when
 * a socket has been stuck for long. */
#include "network/stalls.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "protocol/timeouts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { DEEPEST_WRAPPERS = 32 };

static pid_t parent_of(pid_t pid)
{
    char *path = text_format("/proc/%d/status", (int)pid);
    char *field = file_field(path, "PPid");
    const pid_t parent = (pid_t)strtol(field, NULL, 10);
    free(field);
    free(path);
    return parent;
}

/* Our child from which the process descends, or 0. */
static pid_t child_above(pid_t pid)
{
    for (int depth = 0; depth < DEEPEST_WRAPPERS && pid > 1; depth++) {
        const pid_t parent = parent_of(pid);
        if (parent == getpid())
            return pid;
        pid = parent;
    }
    return 0;
}

/* Only reads the links: to follow them could block on a file system that hangs. */
static void claim_sockets(struct stalls *stalls, const char *process, pid_t child)
{
    struct list descriptors = {0};
    char *directory = text_join_path(process, "fd");
    file_glob(directory, "*", &descriptors);
    free(directory);
    for (size_t i = 0; i < descriptors.count; i++) {
        char target[32] = "";
        if (readlink(descriptors.items[i], target, sizeof target - 1) < 0 ||
            !text_starts(target, "socket:["))
            continue;
        const unsigned long inode = strtoul(text_after(target, "["), NULL, 10);
        for (size_t k = 0; k < stalls->count; k++)
            if (stalls->each[k].socket.inode == inode)
                stalls->each[k].child = child;
    }
    list_clear(&descriptors);
}

void stalls_find_children(struct stalls *stalls)
{
    struct list processes = {0};
    if (stalls->count > 0)
        file_glob("/proc", "[0-9]*", &processes);
    for (size_t i = 0; i < processes.count; i++) {
        const pid_t child =
            child_above((pid_t)strtol(text_base_name(processes.items[i]), NULL, 10));
        if (child)
            claim_sockets(stalls, processes.items[i], child);
    }
    list_clear(&processes);
}

static struct stall carry_over(const struct stalls *stalls, const struct stuck_socket *socket,
                               double now)
{
    for (size_t i = 0; i < stalls->count; i++)
        if (stalls->each[i].socket.inode == socket->inode &&
            stalls->each[i].socket.bytes_acknowledged == socket->bytes_acknowledged)
            return stalls->each[i];
    return (struct stall){.socket = *socket, .first_seen = now};
}

bool stalls_update(struct stalls *stalls, const struct stuck_socket *sockets, size_t count,
                   double now)
{
    struct stall *current = memory_new(count, sizeof *current);
    bool has_news = false;
    for (size_t i = 0; i < count; i++) {
        current[i] = carry_over(stalls, &sockets[i], now);
        const double seconds = MAX(now - current[i].first_seen, sockets[i].refused_seconds);
        const bool is_lasting =
            seconds >= STUCK_SOCKET_TIME || sockets[i].refused_seconds >= REFUSED_SOCKET_TIME;
        current[i].socket.symptom.seconds = (uint32_t)seconds;
        has_news |= is_lasting && !current[i].is_lasting;
        current[i].is_lasting = is_lasting;
    }
    free(stalls->each);
    stalls->each = current;
    stalls->count = count;
    return has_news;
}

bool stalls_look(struct stalls *stalls)
{
    const uint64_t before = stalls->losses;
    stalls->losses = kernel_tables_losses();
    if (stalls->count == 0 && stalls->losses == before)
        return false;
    struct stuck_socket sockets[MOST_STALLS];
    const size_t count = kernel_tables_stuck_sockets(sockets, MOST_STALLS);
    if (!stalls_update(stalls, sockets, count, clock_now()))
        return false;
    stalls_find_children(stalls);
    for (size_t i = 0; i < stalls->count; i++)
        if (stalls->each[i].is_lasting && stalls->each[i].child)
            return true;
    return false;
}
