/* Starting and ending tasks the way PBS does. */
#include "tests/lab/tm/task.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"

#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXEC_FAILED = 254, SIGNAL_BASE = 256, SPARSE_ID_BASE = 0x40000001, SPARSE_ID_STEP = 0x1003 };

struct task *task_add(struct job *job, uint32_t line)
{
    if (job->task_count == MOST_TASKS)
        errx(STATUS_OWN_FAILURE, "too many tasks");
    const uint32_t index = (uint32_t)job->task_count++;
    const uint32_t id = index == 0 ? SCRIPT_TASK : SPARSE_ID_BASE + index * SPARSE_ID_STEP;
    job->tasks[index] = (struct task){.id = id, .line = line};
    return &job->tasks[index];
}

struct task *task_find(struct job *job, uint32_t id)
{
    for (size_t i = 0; i < job->task_count; i++)
        if (job->tasks[i].id == id)
            return &job->tasks[i];
    return NULL;
}

size_t task_host(const struct job *job, const struct task *task)
{
    struct list hosts = {0};
    for (size_t i = 0; !list_contains(&hosts, job->nodes.items[task->line]); i++)
        list_add_unique(&hosts, job->nodes.items[i]);
    const size_t number = hosts.count - 1;
    list_clear(&hosts);
    return number;
}

/* Returns true in the child, which leads a session on the task's node. */
static bool fork_to_node(const struct job *job, struct task *task)
{
    task->pid = fork();
    if (task->pid < 0)
        err(STATUS_OWN_FAILURE, "fork");
    if (task->pid > 0)
        return false;

    static const char *const namespaces[] = {"uts", "ipc", "net", "mnt"};
    const char *node = job->nodes.items[task->line];
    const char *init = file_field(text_format("/run/cluster/%s.init", node), "");
    for (size_t i = 0; i < COUNT_OF(namespaces); i++) {
        const char *path = text_format("/proc/%s/ns/%s", init, namespaces[i]);
        if (setns(open(path, O_RDONLY | O_CLOEXEC), 0) < 0)
            err(STATUS_OWN_FAILURE, "cannot enter %s", node);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    return true;
}

static _Noreturn void execute(const char *directory, char **argv, const struct list *environment)
{
    environ = environment->items; /* so that the task's own PATH is searched */
    if (directory && chdir(directory) == 0)
        execvp(argv[0], argv);
    err(EXEC_FAILED, "%s", argv[0]);
}

static void set_identity(struct list *environment, const struct job *job, const struct task *task)
{
    environment_set(environment, "PBS_NODENUM", "%zu", task_host(job, task));
    environment_set(environment, "PBS_TASKNUM", "%u", task->id);
}

void task_start_script(struct job *job, char **argv)
{
    struct task *task = task_add(job, 0);
    char *directory = getcwd(NULL, 0);
    if (fork_to_node(job, task)) {
        struct list environment = {0};
        list_extend(&environment, environ);
        environment_remove_matching(&job->base_environment, "PATH");
        environment_overlay(&environment, &job->base_environment);
        set_identity(&environment, job, task);
        execute(directory, argv, &environment);
    }
    free(directory);
}

/* `envp` can replace the task's identity, but not what the MOM sets after it. */
static struct list make_environment(const struct job *job, const struct task *task,
                                    const struct list *envp)
{
    const struct list *base = &job->base_environment;
    struct list environment = {0};
    environment_overlay(&environment, base);
    set_identity(&environment, job, task);
    if (job->torque)
        environment_set(&environment, "HOSTNAME", "%s", job->nodes.items[task->line]);
    if (job->torque && task_host(job, task) > 0)
        environment_unset(&environment, "PBS_NODEFILE");
    for (size_t i = 0; i < envp->count && *envp->items[i]; i++)
        environment_put(&environment, envp->items[i]);
    if (job->torque)
        environment_set(&environment, "PBS_VNODENUM", "%u", task->line);
    for (size_t i = 0; i < base->count; i++)
        if (environment_matches(base->items[i], "TMPDIR PBS_JOBDIR"))
            environment_put(&environment, base->items[i]);
    return environment;
}

void task_start(const struct job *job, struct task *task, char **argv, const struct list *envp)
{
    if (!fork_to_node(job, task))
        return;
    const char *id = environment_get(&job->base_environment, "PBS_JOBID");
    const int input = open("/dev/null", O_RDONLY | O_CLOEXEC);
    const int output =
        open(text_format("/run/cluster/pbs/%s/output", id), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (dup2(input, STDIN_FILENO) < 0 || dup2(output, STDOUT_FILENO) < 0 ||
        dup2(output, STDERR_FILENO) < 0)
        err(STATUS_OWN_FAILURE, "cannot open the job's output");
    closefrom(STDERR_FILENO + 1);
    umask(077);
    signal(job->torque ? SIGPIPE : SIGHUP, SIG_IGN);
    const struct list environment = make_environment(job, task, envp);
    execute(environment_get(&job->base_environment, "HOME"), argv, &environment);
}

void task_signal(const struct task *task, int signal_number)
{
    struct list processes = {0};
    if (task->pid > 0)
        file_glob("/proc", "[1-9]*", &processes);
    for (size_t i = 0; i < processes.count; i++) {
        const pid_t pid = (pid_t)strtol(text_base_name(processes.items[i]), NULL, 10);
        if (getsid(pid) == task->pid)
            kill(pid, signal_number);
    }
    list_clear(&processes);
}

void task_reap(struct job *job)
{
    for (struct task *task = job->tasks; task < job->tasks + job->task_count; task++) {
        int status = 0;
        if (task->pid == 0 || waitpid(task->pid, &status, WNOHANG) <= 0)
            continue;
        task_signal(task, SIGKILL);
        task->pid = 0;
        task->status = WIFSIGNALED(status) ? SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
    }
}
