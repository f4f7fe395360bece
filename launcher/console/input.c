/* Reads the launcher's stdin, on a thread: it is shared with other processes, so we may not make it
 * non-blocking. */
#include "launcher/console/input.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/thread.h"

enum { READ_SIZE = 128 * 1024, BACKGROUND_RETRY_MS = 250 };

struct input {
    const struct input_handlers *handlers;
    void *context;
    uint32_t node;
    struct worker *reader; /* NULL until it starts */
    struct buffer bytes;
    int error;
    int64_t credit;
    bool reading;
    bool ended;
};

static bool is_dev_null(void)
{
    struct stat ours;
    struct stat null;
    return fstat(STDIN_FILENO, &ours) == 0 && S_ISCHR(ours.st_mode) &&
           stat("/dev/null", &null) == 0 && ours.st_rdev == null.st_rdev;
}

uint32_t input_rank(const struct options *options)
{
    return is_dev_null() ? START_NO_RANK : options->stdin_rank;
}

bool input_can_be_inherited(const struct options *options)
{
    return input_rank(options) != START_NO_RANK && !isatty(STDIN_FILENO);
}

struct input *input_create(const struct input_handlers *handlers, void *context)
{
    struct input *input = memory_new(1, sizeof *input);
    *input = (struct input){.handlers = handlers, .context = context, .credit = INPUT_WINDOW};
    return input;
}

/* With SIGTTIN blocked, a job in the background gets EIO from its terminal instead of being
 * stopped. No signal says when it is back in the foreground. */
static void read_some(void *context)
{
    struct input *input = context;
    for (;;) {
        const ssize_t got = read(STDIN_FILENO, buffer_reserve(&input->bytes, READ_SIZE), READ_SIZE);
        input->error = got < 0 ? errno : 0;
        buffer_commit(&input->bytes, got > 0 ? (size_t)got : 0);
        if (input->error == EIO && tcgetpgrp(STDIN_FILENO) > 0)
            poll(NULL, 0, BACKGROUND_RETRY_MS);
        else if (input->error == EAGAIN || input->error == EINTR)
            poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1);
        else
            return;
    }
}

static void read_while_there_is_credit(struct input *input)
{
    if (input->reading || input->ended || input->credit < READ_SIZE)
        return;
    input->reading = true;
    worker_run(input->reader);
}

static void on_read(void *context)
{
    struct input *input = context;
    /* nohup leaves stdin open for writing only, which is no mistake. */
    if (input->error && input->error != EBADF)
        input->handlers->warn(
            input->context,
            finding_as_warning(finding_create(STAGE_RUN, FINDING_INPUT_LOST, "",
                                              "cannot read stdin: %s", strerror(input->error))));
    input->reading = false;
    input->ended = input->bytes.length == 0;
    input->credit -= (int64_t)input->bytes.length;
    input->handlers->send(input->context, input->node, input->bytes);
    input->bytes = (struct buffer){0};
    read_while_there_is_credit(input);
}

void input_start(struct input *input, uint32_t node)
{
    input->node = node;
    input->reader = worker_create(read_some, on_read, input);
    if (input->reader) {
        read_while_there_is_credit(input);
    } else {
        input->error = errno;
        on_read(input);
    }
}

int input_add_credit(struct input *input, uint32_t node, uint32_t length)
{
    if (!input->reader || node != input->node)
        return -1;
    input->credit += length;
    read_while_there_is_credit(input);
    return 0;
}
