/* The job's variables say what it asked for and got at first. Only Slurm knows the rest. */
#include "launcher/starter/slurm_queue.h"

#include "common/child.h"
#include "common/environment.h"
#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>
#include <unistd.h>

enum { ANSWER_TIMEOUT = 5, LONGEST_ANSWER = 1024 * 1024 };

struct question {
    struct buffer answer;
    slurm_queue_callback *done;
    void *context;
};

static void on_printed(void *context, int stream, const char *bytes, size_t length)
{
    struct question *question = context;
    if (stream == STDOUT_FILENO)
        buffer_add_tail(&question->answer, bytes, length, LONGEST_ANSWER);
}

static void on_ended(void *context, int wait_status)
{
    struct question *question = context;
    question->done(question->context, wait_status == 0 ? buffer_text(&question->answer) : "");
    buffer_clear(&question->answer);
    free(question);
}

static void ask(const struct list *job_environment, const char *command, const char *before_id,
                slurm_queue_callback *done, void *context)
{
    static const struct child_handlers handlers = {on_printed, NULL, on_ended};
    struct question *question = memory_new(1, sizeof *question);
    *question = (struct question){.done = done, .context = context};
    const char *id = environment_get(job_environment, "SLURM_JOB_ID");
    struct list environment = {0};
    list_extend(&environment, job_environment->items);
    environment_remove_matching(&environment, "SQUEUE_* SCONTROL_*");
    struct list argv = {0};
    list_split(&argv, command, " ");
    list_format(&argv, "%s%s", before_id, id ? id : "");
    char *path = spawn_find_program(argv.items[0], &environment, "/");
    const struct spawn tool = {.path = path,
                               .argv = argv.items,
                               .environment = environment.items,
                               .time_limit = ANSWER_TIMEOUT};
    if (!id || !path || !child_start(tool, CHILD_PIPES, &handlers, question))
        on_ended(question, 0);
    free(path);
    list_clear(&argv);
    list_clear(&environment);
}

void slurm_queue_ask(const struct list *job_environment, const char *format,
                     slurm_queue_callback *done, void *context)
{
    char *command = text_format("squeue --noheader --format=%s", format);
    ask(job_environment, command, "--jobs=", done, context);
    free(command);
}

void slurm_queue_ask_details(const struct list *job_environment, slurm_queue_callback *done,
                             void *context)
{
    ask(job_environment, "scontrol --details show job", "", done, context);
}
