/* minirun-tm: starts tasks through PBS for the launcher, and says what became of them.
 *
 * It is a process of its own because TM does not fit into an event loop. Torque drops its
 * connection when it is polled without waiting or a signal is caught, and any call may block for
 * minutes. So this program simply blocks, and the launcher keeps the deadlines. */
#include "common/file.h"
#include "common/memory.h"
#include "common/pack.h"
#include "common/text.h"
#include "protocol/tm.h"
#include "tm/tm_library.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

enum { MOST_STRAY_EVENTS = 10000 };

/* An obit is TM's notice that a task has ended. If an earlier launcher of the job did not wait for
 * one, Torque gives it to the next launcher as if it were its own. So an obit counts only when a
 * second request brings the same status. PBS answers at once for a task that has really ended. */
enum task_state { TASK_STARTING, TASK_RUNNING, TASK_MAYBE_ENDED, TASK_DONE };

struct task {
    LIST_ENTRY(task) others;
    uint32_t node;
    enum task_state state;
    int event; /* the one that it waits for */
    int unconfirmed_status;
    /* The library writes these: */
    unsigned id;
    int status;
};

struct session {
    struct tm_library tm;
    int launcher_fd;
    int *node_ids; /* one for each line of the node file */
    int line_count;
    LIST_HEAD(, task) tasks;
    size_t unfinished;
    struct error error;
};

/* `task` is NULL for a message about the whole session. */
static void send_news(const struct session *session, enum tm_news kind, const struct task *task,
                      const char *text)
{
    struct buffer message = {0};
    pack_u32(&message, kind);
    pack_u32(&message, task ? task->node : 0);
    pack_u32(&message, task ? (uint32_t)task->status : 0);
    pack_text(&message, text);
    if (file_write_block(session->launcher_fd, &message) < 0)
        _exit(STATUS_OWN_FAILURE); /* the launcher is gone */
    buffer_clear(&message);
}

static int check(struct session *session, const char *call, int code)
{
    return code == 0 ? 0 : tm_library_explain(&session->error, call, code);
}

/* TM knows a node only by its line in the node file that PBS wrote. With a file of the user's in
 * its place, tasks would start on the wrong nodes. */
static int check_node_file(struct session *session)
{
    const char *path = getenv("PBS_NODEFILE");
    struct buffer text = {0};
    struct list lines = {0};
    if (path)
        file_read(path, TM_REQUEST_LIMIT, &text);
    list_split(&lines, buffer_text(&text), "\n");
    const size_t count = lines.count;
    list_clear(&lines);
    buffer_clear(&text);
    if (count == (size_t)session->line_count)
        return 0;
    return error_set(&session->error,
                     "$PBS_NODEFILE has %zu line%s, but PBS wrote %d; leave that variable alone, "
                     "and give a file of your own with -hostfile",
                     count, text_plural(count), session->line_count);
}

static int join_job(struct session *session, const char *library)
{
    struct tm_library *tm = &session->tm;
    struct tm_roots roots;
    if (tm_library_open(tm, library, &session->error) < 0)
        return -1;
    if (check(session, "tm_init", tm->init(NULL, &roots)) < 0 ||
        check(session, "tm_nodeinfo", tm->nodeinfo(&session->node_ids, &session->line_count)) < 0)
        return error_prefix(&session->error, "%s", tm->path);
    return check_node_file(session);
}

static void finish_task(struct session *session, struct task *task, enum tm_news kind,
                        const char *text)
{
    send_news(session, kind, task, text);
    task->state = TASK_DONE;
    task->event = TM_NO_EVENT;
    session->unfinished--;
}

static void refuse(struct session *session, struct task *task, int code)
{
    struct error why;
    tm_library_explain(&why, "tm_spawn", code);
    finish_task(session, task, TM_REFUSED, why.text);
}

/* An empty string makes Torque hang if it is in argv, and cuts envp short everywhere. */
static bool can_be_sent(const struct list *argv, const struct list *envp)
{
    return argv->count > 0 && !list_contains(argv, "") && !list_contains(envp, "");
}

static int start_task(struct session *session, struct unpack request)
{
    struct list argv = {0};
    struct list envp = {0};
    const uint32_t node = unpack_u32(&request);
    const uint32_t line = unpack_below(&request, (size_t)session->line_count);
    unpack_list(&request, &argv);
    unpack_list(&request, &envp);
    const bool valid = !request.failed && can_be_sent(&argv, &envp);
    if (valid) {
        struct task *task = memory_new(1, sizeof *task);
        *task = (struct task){.node = node, .state = TASK_STARTING};
        LIST_INSERT_HEAD(&session->tasks, task, others);
        session->unfinished++;
        const int code = session->tm.spawn((int)argv.count, argv.items, envp.items,
                                           session->node_ids[line], &task->id, &task->event);
        if (code != 0)
            refuse(session, task, code);
    }
    list_clear(&argv);
    list_clear(&envp);
    return valid ? 0 : error_set(&session->error, "the launcher's request is not valid");
}

/* No spawn waits for the one before it, which makes a start several times faster. */
static int start_tasks(struct session *session)
{
    struct buffer request = {0};
    int result = 0;
    while (result == 0 && file_read_block(STDIN_FILENO, TM_REQUEST_LIMIT, &request) == 0) {
        result = start_task(session, unpack_buffer(&request));
        buffer_clear(&request);
    }
    if (result == 0 && errno != EPIPE)
        result = error_set(&session->error, "cannot read the launcher's request: %m");
    buffer_clear(&request);
    return result;
}

static void ask_for_obit(struct session *session, struct task *task, enum task_state state)
{
    task->state = state;
    if (session->tm.obit(task->id, &task->status, &task->event) != 0)
        finish_task(session, task, TM_UNWATCHED, "");
}

static void take_answer(struct session *session, struct task *task, int code)
{
    if (task->state == TASK_STARTING && code != 0) {
        refuse(session, task, code);
    } else if (task->state == TASK_STARTING) {
        ask_for_obit(session, task, TASK_RUNNING);
    } else if (code != 0) {
        finish_task(session, task, TM_UNWATCHED, "");
    } else if (task->state == TASK_MAYBE_ENDED && task->status == task->unconfirmed_status) {
        finish_task(session, task, TM_ENDED, "");
    } else {
        task->unconfirmed_status = task->status;
        ask_for_obit(session, task, TASK_MAYBE_ENDED);
    }
}

/* A stale obit that matches none of our requests makes the library disconnect, and pending answers
 * are lost. Repeating the requests also reconnects. */
static void repeat_obit_requests(struct session *session)
{
    struct task *task = NULL;
    LIST_FOREACH (task, &session->tasks, others)
        if (task->state == TASK_RUNNING || task->state == TASK_MAYBE_ENDED)
            ask_for_obit(session, task, task->state);
}

static struct task *find_task(const struct session *session, int event)
{
    struct task *task = NULL;
    LIST_FOREACH (task, &session->tasks, others)
        if (event != TM_NO_EVENT && task->event == event)
            break;
    return task;
}

static int watch_tasks(struct session *session)
{
    for (int strays = 0; session->unfinished > 0;) {
        int event = TM_NO_EVENT;
        int event_error = 0;
        const int code = session->tm.poll(TM_NO_EVENT, &event, true, &event_error);
        struct task *task = code == 0 ? find_task(session, event) : NULL;
        if (task) {
            strays = 0;
            take_answer(session, task, event_error);
        } else if (++strays > MOST_STRAY_EVENTS) {
            return error_set(&session->error, "tm_poll keeps returning without an answer");
        } else if (code == TM_ERROR_UNKNOWN_EVENT) {
            repeat_obit_requests(session);
        } else if (code != 0) {
            return check(session, "tm_poll", code);
        }
    }
    return 0;
}

static void leave_job(struct session *session)
{
    if (session->tm.path)
        session->tm.finalize();
    for (struct task *task = LIST_FIRST(&session->tasks), *next = NULL; task; task = next) {
        next = LIST_NEXT(task, others);
        free(task);
    }
    free(session->node_ids);
    free(session->tm.path);
}

int main(int argc, char **argv)
{
    /* The library raises SIGPIPE when PBS dies. The launcher handles all other signals. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);

    /* Keep whatever the library prints out of the stream to the launcher. */
    struct session session = {.launcher_fd =
                                  fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)};
    dup2(STDERR_FILENO, STDOUT_FILENO);

    int result = join_job(&session, argc > 1 ? argv[1] : NULL);
    if (result < 0) {
        send_news(&session, TM_UNUSABLE, NULL, session.error.text);
    } else {
        send_news(&session, TM_READY, NULL, "");
        result = start_tasks(&session) < 0 ? -1 : watch_tasks(&session);
        if (result < 0)
            send_news(&session, TM_LOST, NULL, session.error.text);
    }
    leave_job(&session);
    return result < 0 ? STATUS_OWN_FAILURE : 0;
}
