/* mom openpbs|torque JOB_DIRECTORY FAULTS COMMAND...
 *
 * A stand-in for all the MOMs of one job. It runs the job script, answers the stand-in library,
 * and injects the faults that tests/lab/pbs describes. SIGTERM is qdel. */
#include "common/environment.h"
#include "common/file.h"
#include "common/pack.h"
#include "common/text.h"
#include "tests/lab/tm/task.h"
#include "tests/lab/tm/wire.h"

#include <err.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { SIGNALS, LISTENER, FIRST_CLIENT, MOST_SOCKETS = 64 };
enum { MOST_PROMISES = 4096, LARGEST_QUESTION = 16 * 1024 * 1024, NOBODY = -1 };
enum { ANSWER_DELAY_MS = 5, KILL_DELAY_SECONDS = 10, STALE_STATUS = 99, STRAY_EVENT = 4000 };

/* An answer that is still to be sent. */
struct promise {
    int client;
    struct answer answer;
    const struct task *awaited; /* the answer is this task's obit */
};

static struct job job;
static struct list faults;
static struct pollfd sockets[MOST_SOCKETS];
static struct promise promises[MOST_PROMISES];
static size_t promise_count;

static void promise(int client, struct answer answer, const struct task *awaited)
{
    if (promise_count == MOST_PROMISES)
        errx(STATUS_OWN_FAILURE, "too many questions");
    answer.torque = job.torque;
    promises[promise_count++] = (struct promise){client, answer, awaited};
}

static void disconnect(int client)
{
    file_close(&sockets[client].fd);
    for (size_t i = promise_count; i-- > 0;) {
        if (promises[i].client == client && job.torque && promises[i].awaited)
            promises[i].client = NOBODY; /* for whoever next asks for an obit */
        else if (promises[i].client == client)
            promises[i] = promises[--promise_count];
    }
}

/* The newest goes first, so that answers come out of order. */
static void keep_promises(void)
{
    for (size_t i = promise_count; i-- > 0;) {
        struct promise *due = &promises[i];
        if (due->client == NOBODY || (due->awaited && due->awaited->pid))
            continue;
        if (due->awaited)
            due->answer.value = due->awaited->status;
        send(sockets[due->client].fd, &due->answer, sizeof due->answer, MSG_NOSIGNAL);
        *due = promises[--promise_count];
    }
}

/* Each fault strikes once. */
static bool strikes(const char *fault, const struct task *task)
{
    char *wanted = text_format("%s:%s", fault, job.nodes.items[task->line]);
    size_t at = 0;
    while (at < faults.count && !text_equal(faults.items[at], wanted))
        at++;
    free(wanted);
    if (at == faults.count)
        return false;
    list_remove(&faults, at);
    return true;
}

static void answer_init(int client, int event, struct unpack *in)
{
    const char *cookie = unpack_text(in);
    const uint32_t host = unpack_u32(in);
    const struct task *task = task_find(&job, unpack_u32(in));
    const int error = task && task_host(&job, task) == host ? 0 : TM_ENOTFOUND;
    if (text_equal(cookie, environment_get(&job.base_environment, "PBS_JOBCOOKIE")))
        promise(client, (struct answer){event, error, .value = (uint32_t)job.nodes.count}, NULL);
    else
        disconnect(client);
}

static void spawn(int client, int event, struct task *task, const struct list *argv,
                  const struct list *envp)
{
    const bool hangs = job.torque && task_host(&job, task) > 0 && list_contains(argv, "");
    if (hangs || strikes("silent", task))
        return;
    if (strikes("refuse", task)) {
        promise(client, (struct answer){event, .error = PBSE_SYSTEM}, NULL);
        return;
    }
    if (strikes("crash", task)) {
        for (int each = LISTENER; each < MOST_SOCKETS; each++)
            disconnect(each);
        return;
    }
    if (!strikes("phantom", task))
        task_start(&job, task, argv->items, envp);
    if (list_contains(envp, ""))
        disconnect(client);
    else if (!strikes("mute", task))
        promise(client, (struct answer){event, .value = task->id}, NULL);
}

static void answer_spawn(int client, int event, struct unpack *in)
{
    struct list argv = {0};
    struct list envp = {0};
    const uint32_t line = unpack_below(in, job.nodes.count);
    unpack_list(in, &argv);
    unpack_list(in, &envp);
    if (in->failed || argv.count == 0)
        promise(client, (struct answer){event, .error = TM_ENOTFOUND}, NULL);
    else
        spawn(client, event, task_add(&job, line), &argv, &envp);
    list_clear(&argv);
    list_clear(&envp);
}

static void answer_obit(int client, int event, const struct task *task)
{
    for (size_t i = 0; i < promise_count; i++)
        if (promises[i].client == NOBODY)
            promises[i].client = client;
    if (strikes("stale", task))
        promise(client, (struct answer){event, .value = STALE_STATUS}, NULL);
    if (strikes("stray", task))
        promise(client, (struct answer){STRAY_EVENT, .value = STALE_STATUS}, NULL);
    promise(client, (struct answer){.event = event}, task);
}

static void answer(int client, struct unpack in)
{
    const enum question kind = unpack_below(&in, QUESTION_COUNT);
    const int event = (int)unpack_u32(&in);
    const struct task *task = NULL;
    if (kind == QUESTION_INIT) {
        answer_init(client, event, &in);
    } else if (kind == QUESTION_SPAWN) {
        answer_spawn(client, event, &in);
    } else if (!(task = task_find(&job, unpack_u32(&in)))) {
        promise(client, (struct answer){event, .error = TM_ENOTFOUND}, NULL);
    } else if (kind == QUESTION_OBIT) {
        answer_obit(client, event, task);
    } else {
        task_signal(task, (int)unpack_u32(&in));
        promise(client, (struct answer){.event = event}, NULL);
    }
}

static void serve_client(int client)
{
    struct buffer question = {0};
    if (file_read_block(sockets[client].fd, LARGEST_QUESTION, &question) < 0)
        disconnect(client);
    else
        answer(client, unpack_buffer(&question));
    buffer_clear(&question);
}

static void accept_client(void)
{
    int client = FIRST_CLIENT;
    while (sockets[client].fd >= 0)
        if (++client == MOST_SOCKETS)
            errx(STATUS_OWN_FAILURE, "too many clients");
    sockets[client].fd = accept4(sockets[LISTENER].fd, NULL, NULL, SOCK_CLOEXEC);
}

static void signal_tasks(int signal_number, bool everywhere)
{
    for (size_t i = 0; i < job.task_count; i++)
        if (everywhere || task_host(&job, &job.tasks[i]) == 0)
            task_signal(&job.tasks[i], signal_number);
}

static void take_signal(void)
{
    struct signalfd_siginfo caught;
    if (read(sockets[SIGNALS].fd, &caught, sizeof caught) != sizeof caught)
        err(STATUS_OWN_FAILURE, "signalfd");
    if (caught.ssi_signo == SIGTERM) {
        signal_tasks(SIGTERM, false);
        alarm(job.torque ? 1 : KILL_DELAY_SECONDS);
    } else if (caught.ssi_signo == SIGALRM) {
        signal_tasks(SIGKILL, true);
    }
    task_reap(&job);
}

static void open_sockets(void)
{
    for (int i = 0; i < MOST_SOCKETS; i++)
        sockets[i] = (struct pollfd){.fd = -1, .events = POLLIN};
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    sigaddset(&wanted, SIGTERM);
    sigaddset(&wanted, SIGALRM);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    sockets[SIGNALS].fd = signalfd(-1, &wanted, SFD_CLOEXEC);

    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, WIRE_SOCKET,
             environment_get(&job.base_environment, "PBS_JOBID"));
    const int fd = sockets[LISTENER].fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, MOST_SOCKETS) < 0)
        err(STATUS_OWN_FAILURE, "%s", address.sun_path);
}

static void read_lines(const char *directory, const char *name, struct list *lines)
{
    char *path = text_join_path(directory, name);
    struct buffer text = {0};
    if (file_read(path, LARGEST_QUESTION, &text) < 0)
        err(STATUS_OWN_FAILURE, "%s", path);
    list_split(lines, buffer_text(&text), "\n");
    buffer_clear(&text);
    free(path);
}

int main(int argc, char **argv)
{
    if (argc < 5)
        errx(STATUS_OWN_FAILURE, "tests/lab/pbs runs this");
    job.torque = text_equal(argv[1], "torque");
    read_lines(argv[2], "nodes", &job.nodes);
    read_lines(argv[2], "environment", &job.base_environment);
    list_split(&faults, argv[3], " ");
    open_sockets();

    task_start_script(&job, argv + 4);
    const struct task *script = &job.tasks[0];
    while (script->pid) {
        if (poll(sockets, MOST_SOCKETS, promise_count ? ANSWER_DELAY_MS : -1) == 0)
            keep_promises();
        if (sockets[SIGNALS].revents)
            take_signal();
        if (sockets[LISTENER].revents)
            accept_client();
        for (int client = FIRST_CLIENT; client < MOST_SOCKETS; client++)
            if (sockets[client].revents && sockets[client].fd >= 0)
                serve_client(client);
    }
    signal_tasks(SIGKILL, true);
    return script->status > 255 ? STATUS_SIGNAL_BASE + (int)script->status % 256
                                : (int)script->status;
}
