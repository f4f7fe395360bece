/* A line on the terminal that counts nodes as they start. */
#include "launcher/progress.h"

#include "common/environment.h"
#include "common/text.h"

#include <stdlib.h>
#include <unistd.h>

#define QUIET_TIME 2.0
#define QUIET_TIME_OF_A_CHECK 0.2
#define REDRAW_INTERVAL 0.25
#define ERASE_LINE "\r\033[K"

static void draw(void *context)
{
    struct progress *progress = context;
    const struct job *job = progress->job;
    const uint32_t *in = job->nodes_in;
    const uint32_t total = job->node_count - in[NODE_UNUSED];
    const char *next = job->nodes_preparing ? "; shipping files" : "; examining them";
    char *line =
        text_format(ERASE_LINE "minirun: %u of %u nodes started, %u failed%s", in[NODE_READY],
                    total, in[NODE_FAILED], job->phase == JOB_STARTING ? "" : next);
    /* In the background, the line would land in whatever the user is typing. */
    if (tcgetpgrp(STDERR_FILENO) == getpgrp()) {
        console_say(job->parts.console, line);
        progress->shown = true;
    }
    free(line);
    loop_start_after(progress->timer, REDRAW_INTERVAL);
}

void progress_update(struct progress *progress, const struct job *job)
{
    progress->job = job;
    if (job->phase > JOB_PREPARING) {
        loop_destroy(&progress->timer);
        if (progress->shown)
            console_say(job->parts.console, ERASE_LINE);
        progress->shown = false;
    } else if (!progress->timer && !job->options.trace && isatty(STDERR_FILENO) &&
               !text_equal(environment_get(&job->environment, "TERM"), "dumb")) {
        progress->timer = loop_timer(draw, progress);
        loop_start_after(progress->timer,
                         job->options.mode == MODE_CHECK ? QUIET_TIME_OF_A_CHECK : QUIET_TIME);
    }
}
