/* Passes the launcher's stdin on to one rank, as far as its credit goes. */
#include "launcher/console/input.h"

#include "launcher/console/worker.h"
#include "launcher/starter/starter.h"
#include "transport/start.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_SIZE = 128 * 1024, BACKGROUND_RETRY_MS = 250 };

static struct {
    struct node *node;
    struct worker *reader;
    struct buffer bytes;
    int error;
    int64_t credit;
    bool reading;
    bool ended;
} input;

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

/* With SIGTTIN blocked, a job in the background gets EIO from its terminal instead of being
 * stopped. No signal says when it is back in the foreground. */
static void read_some(void *unused)
{
    (void)unused;
    for (;;) {
        const ssize_t got = read(STDIN_FILENO, buffer_reserve(&input.bytes, READ_SIZE), READ_SIZE);
        input.error = got < 0 ? errno : 0;
        buffer_commit(&input.bytes, got > 0 ? (size_t)got : 0);
        if (input.error == EIO && tcgetpgrp(STDIN_FILENO) > 0)
            poll(NULL, 0, BACKGROUND_RETRY_MS);
        else if (input.error == EAGAIN || input.error == EINTR)
            poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1);
        else
            return;
    }
}

static void read_while_there_is_credit(void)
{
    if (input.reading || input.ended || input.credit < READ_SIZE)
        return;
    input.reading = true;
    worker_run(input.reader);
}

static void on_read(void *unused)
{
    (void)unused;
    /* nohup leaves stdin open for writing only, which is no mistake. */
    if (input.error && input.error != EBADF)
        job_note(input.node->job, NULL,
                 finding_as_warning(finding_create("run", "input-lost", "", "cannot read stdin: %s",
                                                   strerror(input.error))));
    input.reading = false;
    input.ended = input.bytes.length == 0;
    input.credit -= (int64_t)input.bytes.length;
    link_send(input.node->link, MESSAGE_INPUT, &input.bytes);
    read_while_there_is_credit();
}

void input_start(struct job *job)
{
    const struct roster *roster = job->rosters[0];
    const uint32_t rank = input_rank(&job->options);
    if (rank >= roster->world.size)
        return;
    struct node *node = roster_node_of(&roster->members[rank]);
    if (node->starter == &starter_local && input_can_be_inherited(&job->options))
        return;
    input.node = node;
    input.credit = INPUT_WINDOW;
    input.reader = worker_create(read_some, on_read, NULL);
    if (input.reader) {
        read_while_there_is_credit();
    } else {
        input.error = errno;
        on_read(NULL);
    }
}

void input_receive_credit(struct node *node, struct message *message)
{
    message->body.failed |= node != input.node;
    input.credit += unpack_below(&message->body, INPUT_WINDOW + 1);
    if (!message->body.failed)
        read_while_there_is_credit();
}
