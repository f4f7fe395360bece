/* A group's helper process: starting it, pumping its streams, and letting go of each of its nodes
 * exactly once. */
#include "launcher/starter/starter_group.h"

#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/plan/allocation.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { READ_SIZE = 16 * 1024, MOST_COMPLAINTS = 1024 * 1024 };

/* Groups are never freed. This keeps them from counting as leaks. */
static SLIST_HEAD(, group) groups;

static void run(struct group *group)
{
    struct list environment = {0};
    if (group->has_loader_variables)
        list_extend(&environment, group->job->environment.items);
    else
        environment = starter_environment(group->job);
    group->handlers->run(group, &environment);
    list_clear(&environment);
}

void group_start(struct group *group, const struct group_handlers *handlers,
                 struct node *const *nodes, size_t count)
{
    *group = (struct group){.handlers = handlers,
                            .job = nodes[0]->job,
                            .nodes = memory_new(count, sizeof(struct node *)),
                            .count = count,
                            .awaited = count,
                            .stage = nodes[0]->starter->name};
    SLIST_INSERT_HEAD(&groups, group, others);
    for (size_t i = 0; i < count; i++) {
        group->nodes[i] = nodes[i];
        nodes[i]->starter_data = group;
    }
    if (group->job->plan.batch == handlers->system)
        run(group);
    else
        group_release_all(
            group, finding_create("usage", "usage", "", "--launcher %s works only inside a %s job",
                                  group->stage, allocation_system_name(handlers->system)));
}

bool group_try_loader_variables(struct group *group)
{
    if (group->has_loader_variables || group->awaited == 0 ||
        !environment_get(&group->job->environment, "LD_LIBRARY_PATH"))
        return false;
    group->has_loader_variables = true;
    run(group);
    return true;
}

static void write_input(void *context)
{
    struct group *group = context;
    struct buffer *input = &group->input;
    if (input->length == 0)
        group->handlers->feed(group, input);
    const ssize_t sent = write(group->input_fd, buffer_text(input), input->length);
    if (sent > 0) {
        buffer_drop(input, (size_t)sent);
    } else if (sent == 0 || errno != EAGAIN) {
        loop_destroy(&group->writable);
        file_close(&group->input_fd);
    }
}

/* Returns whether there may be more. */
static bool read_output(struct group *group)
{
    char *space = buffer_reserve(&group->output, READ_SIZE);
    const ssize_t got = read(group->output_fd, space, READ_SIZE);
    if (got > 0) {
        buffer_commit(&group->output, (size_t)got);
        group->handlers->hear(group, &group->output);
    } else if (got == 0 || errno != EAGAIN) {
        loop_stop(group->readable);
    }
    return got > 0;
}

static void on_readable(void *group)
{
    read_output(group);
}

static void close_streams(struct group *group)
{
    if (group->errors_fd >= 0 && lseek(group->errors_fd, 0, SEEK_SET) == 0)
        file_read_to_end(group->errors_fd, MOST_COMPLAINTS, &group->complaints);
    loop_destroy(&group->readable);
    loop_destroy(&group->writable);
    file_close(&group->input_fd);
    file_close(&group->output_fd);
    file_close(&group->errors_fd);
    buffer_clear(&group->input);
    buffer_clear(&group->output);
}

static void end(struct group *group, const char *how)
{
    close_streams(group);
    struct finding *finding = finding_create(group->stage, "starter-failed", group->program,
                                             "%s %s", group->program, how);
    finding_quote(finding, buffer_text(&group->complaints));
    buffer_clear(&group->complaints);
    group->handlers->ended(group, finding);
}

static void on_helper_end(void *context, int wait_status)
{
    struct group *group = context;
    group->pid = 0;
    while (read_output(group))
        continue;
    char *how = spawn_describe_end(wait_status);
    end(group, how);
    free(how);
}

/* One socket for both ways would not do: srun tests its output by reading a byte from it.
 * Returns 0, or an errno. */
static int start_helper(struct group *group, struct spawn helper)
{
    int input[2] = {-1, -1};
    int output[2] = {-1, -1};
    struct spawn_failure failure = {0};
    if (pipe2(input, O_CLOEXEC) < 0 || pipe2(output, O_CLOEXEC) < 0) {
        failure.code = errno;
    } else {
        const bool on_stderr = group->handlers->speaks_on_stderr;
        group->errors_fd = on_stderr ? -1 : memfd_create("minirun", MFD_CLOEXEC);
        helper.descriptors[STDIN_FILENO] = input[0];
        helper.descriptors[STDOUT_FILENO] = on_stderr ? SPAWN_DEV_NULL : output[1];
        helper.descriptors[STDERR_FILENO] = on_stderr ? output[1] : group->errors_fd;
        helper.descriptor_count = 3;
        const pid_t pid = spawn_start(&helper, &failure);
        group->pid = pid < 0 ? 0 : pid;
        file_set_nonblocking(input[1]);
        file_set_nonblocking(output[0]);
    }
    group->input_fd = input[1];
    group->output_fd = output[0];
    file_close(&input[0]);
    file_close(&output[1]);
    return failure.code;
}

void group_spawn(struct group *group, const struct list *argv, const struct list *environment)
{
    text_replace(&group->program, text_copy(text_base_name(argv->items[0])));
    group->input_fd = group->output_fd = group->errors_fd = -1;
    char *path = spawn_find_program(argv->items[0], environment, "/");
    const struct spawn helper = {.path = path,
                                 .argv = argv->items,
                                 .environment = environment->items,
                                 .new_session = true, /* Ctrl-C is for the launcher to act on */
                                 .outlives_parent = group->handlers->stop_signal != SIGKILL};
    const int cause = path ? start_helper(group, helper) : ENOENT;
    if (cause == 0) {
        group->readable = loop_on_readable(group->output_fd, on_readable, group);
        group->writable = loop_on_writable(group->input_fd, write_input, group);
        loop_on_child(group->pid, on_helper_end, group);
    } else {
        char *how = path ? text_format("cannot be run: %s: %s", path, strerror(cause))
                         : text_copy("was not found on the PATH");
        end(group, how);
        free(how);
    }
    free(path);
}

void group_feed(struct group *group)
{
    if (group->writable)
        loop_start(group->writable);
}

bool group_awaits(const struct group *group, const struct node *node)
{
    return node->starter_data == group;
}

void group_release(struct group *group, struct node *node, struct finding *reason)
{
    if (!group_awaits(group, node)) {
        finding_destroy(reason);
        return;
    }
    node->starter_data = NULL;
    group->awaited--;
    node_keeper_gone(node, reason);
}

void group_release_all(struct group *group, struct finding *reason)
{
    for (size_t i = 0; i < group->count; i++)
        group_release(group, group->nodes[i], finding_copy(reason));
    finding_destroy(reason);
}

void group_abandon(struct node *node)
{
    struct group *group = node->starter_data;
    if (!group)
        return;
    group_release(group, node, NULL);
    if (group->awaited == 0 && group->pid)
        kill(group->pid, group->handlers->stop_signal);
}

struct finding *group_explain_missing_keeper(const struct node *node)
{
    char *path = starter_keeper_path(node->job);
    struct finding *finding = finding_create(node->starter->name, "not-installed", path,
                                             "minirun is not installed there: cannot run %s", path);
    finding_detail(finding, "try", "install it there, or say where it is with --node-install");
    free(path);
    return finding;
}

struct finding *group_explain_other_version(const struct node *node)
{
    const char *version = node->bulletin.version;
    struct finding *finding =
        finding_create("daemon", "version-mismatch", version ? version : "",
                       "minirun is version " PROTOCOL_VERSION " here, but %s there",
                       version ? version : "another");
    finding_detail(finding, "try", "install this version there, or name it with --node-install");
    return finding;
}
