/* A stand-in for libpbs.so.0 and libtorque.so.2, as unforgiving as they are. It only passes
 * questions to the stand-in MOM, whose answers say which of the two to be. Its declarations are
 * its own, so that a mistake in the launcher's does not cancel out. */
#include "common/file.h"
#include "common/memory.h"
#include "common/pack.h"
#include "tests/lab/tm/wire.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

struct tm_roots {
    unsigned tm_me;
    unsigned tm_parent;
    int tm_nnodes;
    int tm_ntasks;
    int tm_taskpoolid;
    unsigned *tm_tasklist;
};

#pragma GCC visibility push(default)
int tm_init(void *info, struct tm_roots *roots);
int tm_nodeinfo(int **list, int *count);
int tm_spawn(int argc, char **argv, char **envp, int node, unsigned *task, int *event);
int tm_obit(unsigned task, int *status, int *event);
int tm_kill(unsigned task, int signal_number, int *event);
int tm_poll(int must_be_zero, int *event, int wait, int *tm_errno);
int tm_finalize(void);
#pragma GCC visibility pop

enum { MOST_EVENTS = 4096, RECONNECT_SECONDS = 5, TORQUE_PATIENCE_MS = 1000 };

static struct {
    bool pending;
    unsigned *result;
} events[MOST_EVENTS];

static int last_event;
static int pending_count;
static int connection = -1;
static bool initialized;
static bool torque;
static unsigned node_count;
static atomic_flag busy = ATOMIC_FLAG_INIT;

/* The real libraries have no lock, and corrupt their state in silence. */
static void enter(void)
{
    if (atomic_flag_test_and_set(&busy)) {
        fputs("stand-in TM library: two calls overlap\n", stderr);
        abort();
    }
}

static int leave(int code)
{
    atomic_flag_clear(&busy);
    return code;
}

static int hang_up(int code)
{
    file_close(&connection);
    return code;
}

static int connect_to_mom(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, WIRE_SOCKET, getenv("PBS_JOBID"));
    connection = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connection >= 0 && connect(connection, (struct sockaddr *)&address, sizeof address) == 0)
        return 0;
    sleep(RECONNECT_SECONDS);
    return hang_up(-1);
}

/* Takes over `details`. Writing to a MOM that has died raises SIGPIPE. */
static int ask(enum question kind, struct buffer details, unsigned *result, int *event)
{
    enter();
    struct buffer question = {0};
    *event = ++last_event;
    pack_u32(&question, kind);
    pack_u32(&question, (uint32_t)*event);
    buffer_add(&question, buffer_text(&details), details.length);
    int code = 0;
    if (!initialized)
        code = TM_BADINIT;
    else if (*event >= MOST_EVENTS)
        code = TM_ESYSTEM;
    else if ((connection < 0 && connect_to_mom() < 0) || file_write_block(connection, &question))
        code = hang_up(TM_ENOTCONNECTED);
    if (code == 0) {
        events[*event].pending = true;
        events[*event].result = result;
        pending_count++;
    }
    buffer_clear(&question);
    buffer_clear(&details);
    return leave(code);
}

static int take_answer(int *event, int wait, int *tm_errno)
{
    const int patience = wait ? -1 : torque ? TORQUE_PATIENCE_MS : 0;
    if (poll(&(struct pollfd){.fd = connection, .events = POLLIN}, 1, patience) <= 0) {
        *event = 0; /* nothing was ready, or a signal was caught */
        return torque ? hang_up(TM_ENOTCONNECTED) : 0;
    }
    struct answer answer;
    if (recv(connection, &answer, sizeof answer, MSG_WAITALL) != sizeof answer)
        return hang_up(TM_ENOTCONNECTED);
    torque = answer.torque;
    *event = answer.event;
    if (*event >= MOST_EVENTS || !events[*event].pending)
        return hang_up(TM_ENOEVENT);
    events[*event].pending = false;
    *tm_errno = answer.error;
    if (answer.error == 0 && events[*event].result)
        *events[*event].result = answer.value;
    return --pending_count == 0 ? hang_up(0) : 0;
}

int tm_poll(int must_be_zero, int *event, int wait, int *tm_errno)
{
    enter();
    *event = -1;
    if (!initialized)
        return leave(TM_BADINIT);
    if (must_be_zero != 0)
        return leave(TM_ENOTIMPLEMENTED);
    if (pending_count == 0)
        return leave(TM_ENOTFOUND);
    return leave(connection < 0 ? TM_ENOTCONNECTED : take_answer(event, wait, tm_errno));
}

int tm_init(void *info, struct tm_roots *roots)
{
    (void)info;
    const char *cookie = getenv("PBS_JOBCOOKIE");
    const char *node = getenv("PBS_NODENUM");
    const char *task = getenv("PBS_TASKNUM");
    if (initialized)
        return TM_BADINIT;
    if (!cookie || !node || !task || !getenv("PBS_JOBID") || !getenv("PBS_MOMPORT"))
        return TM_EBADENVIRONMENT;
    initialized = true; /* even if it fails from here on */

    struct buffer details = {0};
    const uint32_t self = (uint32_t)strtoul(task, NULL, 10);
    pack_text(&details, cookie);
    pack_u32(&details, (uint32_t)strtoul(node, NULL, 10));
    pack_u32(&details, self);
    int event = 0;
    int error = 0;
    int code = ask(QUESTION_INIT, details, &node_count, &event);
    if (code == 0)
        code = tm_poll(0, &event, true, &error);
    *roots = (struct tm_roots){.tm_me = self, .tm_nnodes = (int)node_count, .tm_taskpoolid = -1};
    return code ? code : error;
}

int tm_nodeinfo(int **list, int *count)
{
    if (!initialized)
        return TM_BADINIT;
    *count = (int)node_count;
    *list = memory_new(node_count, sizeof **list);
    for (int id = 0; id < *count; id++)
        (*list)[id] = id;
    return 0;
}

int tm_spawn(int argc, char **argv, char **envp, int node, unsigned *task, int *event)
{
    struct list environment = {0};
    list_extend(&environment, envp);
    struct buffer details = {0};
    pack_u32(&details, (uint32_t)node);
    pack_list(&details, &(struct list){argv, (size_t)argc});
    pack_list(&details, &environment);
    list_clear(&environment);
    return ask(QUESTION_SPAWN, details, task, event);
}

int tm_obit(unsigned task, int *status, int *event)
{
    struct buffer details = {0};
    pack_u32(&details, task);
    return ask(QUESTION_OBIT, details, (unsigned *)status, event);
}

int tm_kill(unsigned task, int signal_number, int *event)
{
    struct buffer details = {0};
    pack_u32(&details, task);
    pack_u32(&details, (uint32_t)signal_number);
    return ask(QUESTION_KILL, details, NULL, event);
}

int tm_finalize(void)
{
    if (!initialized)
        return TM_BADINIT;
    for (int event = 0; event < MOST_EVENTS; event++)
        events[event].pending = false;
    pending_count = 0;
    initialized = false;
    return hang_up(0);
}
