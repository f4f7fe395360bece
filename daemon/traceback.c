/* A traceback proves nothing, since a program may catch an exception, print it and go on. It is
 * only a reason for the launcher to look at the rank's stack. */
#include "daemon/traceback.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/thread.h"
#include "diagnose/python.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Python flushes stdout after the traceback, as it exits. Later output shows that it goes on. */
#define EXIT_TIME 2.0
#define SILENCE 6.0

/* Bulk output is not searched, so that it costs nothing. */
enum { LARGEST_SEARCHED = 32 * 1024, KEPT = 32 * 1024, LONGEST_SCRIPT = 4 * 1024 * 1024 };

struct traceback {
    enum stream stream;
    double began;
    struct buffer tail;
    struct watch *silence;
};

/* The script is read on a thread, since its file system may hang. */
struct reading {
    struct daemon *daemon;
    struct python_traceback traceback;
    struct message_traceback news;
};

static void tell_launcher(void *context)
{
    struct reading *reading = context;
    link_send(reading->daemon->link, MESSAGE_TRACEBACK, message_traceback_pack(&reading->news));
    python_traceback_clear(&reading->traceback);
    free(reading);
}

static void *read_script(void *context)
{
    struct reading *reading = context;
    const struct python_traceback *traceback = &reading->traceback;
    pthread_detach(pthread_self());
    struct buffer source = {0};
    struct stat file;
    if (stat(traceback->script, &file) == 0 && S_ISREG(file.st_mode))
        file_read(traceback->script, LONGEST_SCRIPT, &source);
    reading->news.is_uncaught = python_line_is_unguarded(buffer_text(&source), traceback->line);
    buffer_clear(&source);
    mailbox_post(tell_launcher, reading);
    return NULL;
}

static void on_silence(void *context)
{
    const struct rank *rank = context;
    if (rank->state != RANK_RUNNING || rank->progress != PROGRESS_JOINED)
        return;
    struct reading *reading = memory_new(1, sizeof *reading);
    *reading = (struct reading){rank->local->daemon,
                                python_traceback_parse(buffer_text(&rank->traceback->tail)),
                                {.id = daemon_rank_id(rank)}};
    const char *script = reading->traceback.script;
    mailbox_open();
    /* A relative path may mean another file here. */
    if (!script || *script != '/' || thread_start(read_script, reading) != 0)
        tell_launcher(reading);
}

void traceback_forget(struct rank *rank)
{
    if (!rank->traceback)
        return;
    loop_destroy(&rank->traceback->silence);
    buffer_clear(&rank->traceback->tail);
    free(rank->traceback);
    rank->traceback = NULL;
}

void traceback_scan(struct rank *rank, enum stream stream, const char *bytes, size_t length)
{
    if (length <= LARGEST_SEARCHED &&
        memmem(bytes, length, PYTHON_HEADING, strlen(PYTHON_HEADING))) {
        /* What came before is kept: the members of an exception group have headings too. */
        if (!rank->traceback) {
            rank->traceback = memory_new(1, sizeof *rank->traceback);
            rank->traceback->silence = loop_timer(on_silence, rank);
        }
        rank->traceback->stream = stream;
        rank->traceback->began = clock_now();
        loop_start_after(rank->traceback->silence, SILENCE);
    }
    if (rank->traceback && clock_now() > rank->traceback->began + EXIT_TIME)
        traceback_forget(rank);
    if (rank->traceback && rank->traceback->stream == stream)
        buffer_add_tail(&rank->traceback->tail, bytes, length, KEPT);
}

bool traceback_is_last_output(const struct rank *rank)
{
    return rank->traceback && !loop_is_started(rank->traceback->silence);
}

char *traceback_exception(const struct rank *rank)
{
    struct python_traceback traceback = python_traceback_parse(
        traceback_is_last_output(rank) ? buffer_text(&rank->traceback->tail) : "");
    free(traceback.script);
    return traceback.exception;
}
