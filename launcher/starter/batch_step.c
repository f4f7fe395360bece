/* A step's helper process: starting it, serving its streams, and letting go of each of its nodes
 * exactly once. */
#include "launcher/starter/batch_step.h"

#include "common/child.h"
#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/plan/allocation.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KEPT_ERRORS = 64 * 1024 };

/* Steps are never freed. This keeps them from counting as leaks. */
static SLIST_HEAD(, batch_step) batch_steps;

static void run(struct batch_step *step)
{
    struct list environment = {0};
    if (step->has_loader_variables)
        list_extend(&environment, step->job->environment.items);
    else
        environment = keeper_starter_environment(step->job);
    step->handlers->run(step, &environment);
    list_clear(&environment);
}

void batch_step_start(struct batch_step *step, const struct batch_step_handlers *handlers,
                      struct node *const *nodes, size_t count)
{
    *step = (struct batch_step){.handlers = handlers,
                                .job = nodes[0]->job,
                                .nodes = memory_new(count, sizeof(struct node *)),
                                .count = count,
                                .awaited = count,
                                .stage = nodes[0]->starter->stage};
    SLIST_INSERT_HEAD(&batch_steps, step, others);
    for (size_t i = 0; i < count; i++) {
        step->nodes[i] = nodes[i];
        nodes[i]->starter_data = step;
    }
    if (step->job->plan.batch == handlers->system)
        run(step);
    else
        batch_step_release_all(step, batch_step_explain_wrong_job(nodes[0], handlers->system));
}

bool batch_step_try_loader_variables(struct batch_step *step)
{
    if (step->has_loader_variables || step->awaited == 0 ||
        !environment_get(&step->job->environment, "LD_LIBRARY_PATH"))
        return false;
    step->has_loader_variables = true;
    run(step);
    return true;
}

void batch_step_feed(struct batch_step *step)
{
    if (!step->helper || child_input(step->helper) < 0)
        return;
    struct buffer input = {0};
    step->handlers->feed(step, &input);
    if (input.length > 0)
        child_write(step->helper, &input);
    else
        close(child_take_input(step->helper));
    buffer_clear(&input);
}

static void on_drained(void *step)
{
    batch_step_feed(step);
}

static void on_printed(void *context, int stream, const char *bytes, size_t length)
{
    struct batch_step *step = context;
    if (stream == (step->handlers->speaks_on_stderr ? STDERR_FILENO : STDOUT_FILENO)) {
        buffer_add(&step->output, bytes, length);
        step->handlers->hear(step, &step->output);
    } else if (stream == STDERR_FILENO) {
        buffer_add_tail(&step->errors, bytes, length, KEPT_ERRORS);
    }
}

static void end(struct batch_step *step, const char *how)
{
    buffer_clear(&step->output);
    struct finding *finding = finding_create(step->stage, FINDING_STARTER_FAILED, step->program,
                                             "%s %s", step->program, how);
    finding_quote(finding, buffer_text(&step->errors));
    buffer_clear(&step->errors);
    step->handlers->ended(step, finding);
}

static void on_ended(void *context, int wait_status)
{
    struct batch_step *step = context;
    step->helper = NULL;
    char *how = spawn_describe_end(wait_status);
    end(step, how);
    free(how);
}

/* It gets pipes, not one socket for both ways: srun tests its output by reading a byte from it. */
void batch_step_spawn(struct batch_step *step, const struct list *argv,
                      const struct list *environment)
{
    text_replace(&step->program, text_copy(text_base_name(argv->items[0])));
    static const struct child_handlers handlers = {on_printed, on_drained, on_ended};
    char *path = spawn_find_program(argv->items[0], environment, "/");
    const struct spawn helper = {.path = path,
                                 .argv = argv->items,
                                 .environment = environment->items,
                                 .new_session = true, /* Ctrl-C is for the launcher to act on */
                                 .outlives_parent = step->handlers->stop_signal != SIGKILL};
    step->helper = path ? child_start(helper, CHILD_PIPES, &handlers, step) : NULL;
    if (!step->helper) {
        char *how = path ? text_format("cannot be run: %s: %s", path, strerror(errno))
                         : text_copy("was not found on the PATH");
        end(step, how);
        free(how);
    }
    free(path);
}

bool batch_step_awaits(const struct batch_step *step, const struct node *node)
{
    return node->starter_data == step;
}

void batch_step_release(struct batch_step *step, struct node *node, struct finding *reason)
{
    if (!batch_step_awaits(step, node)) {
        finding_destroy(reason);
        return;
    }
    node->starter_data = NULL;
    step->awaited--;
    node_keeper_gone(node, reason);
}

void batch_step_release_all(struct batch_step *step, struct finding *reason)
{
    for (size_t i = 0; i < step->count; i++)
        batch_step_release(step, step->nodes[i], finding_copy(reason));
    finding_destroy(reason);
}

void batch_step_hand_over(struct batch_step *step, const struct starter *other)
{
    for (size_t i = 0; i < step->count; i++) {
        if (batch_step_awaits(step, step->nodes[i])) {
            step->nodes[i]->starter_data = NULL;
            step->awaited--;
            node_hand_over(step->nodes[i], other);
        }
    }
}

void batch_step_abandon(struct node *node)
{
    struct batch_step *step = node->starter_data;
    if (!step)
        return;
    batch_step_release(step, node, NULL);
    if (step->awaited == 0 && step->helper)
        kill(child_pid(step->helper), step->handlers->stop_signal);
}

struct finding *batch_step_explain_wrong_job(const struct node *node, enum batch_system needed)
{
    return finding_create(STAGE_USAGE, FINDING_USAGE, "",
                          "--launcher %s works only inside %s %s job",
                          finding_stage_name(node->starter->stage),
                          needed == BATCH_LSF ? "an" : "a", allocation_system_name(needed));
}

struct finding *batch_step_explain_missing_keeper(const struct node *node)
{
    char *path = keeper_path(node->job);
    struct finding *finding = finding_create(node->starter->stage, FINDING_NOT_INSTALLED, path,
                                             "minirun is not installed there: cannot run %s", path);
    finding_detail(finding, DETAIL_TRY, "install it there, or say where it is with --node-install");
    free(path);
    return finding;
}

struct finding *batch_step_explain_other_version(const struct node *node)
{
    const char *version = node->keeper_report.version;
    struct finding *finding =
        finding_create(STAGE_DAEMON, FINDING_VERSION_MISMATCH, version ? version : "",
                       "minirun is version " PROTOCOL_VERSION " here, but %s there",
                       version ? version : "another");
    finding_detail(finding, DETAIL_TRY,
                   "install this version there, or name it with --node-install");
    return finding;
}
