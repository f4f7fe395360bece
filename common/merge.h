/* Merges many byte streams into one without mixing their lines, in bounded memory.
 *
 * Whole lines are written in the order in which they arrive. An unfinished line, such as a prompt
 * or a progress bar, is held until it is long or has waited a moment. Then it is written too, and
 * its source owns the line: the others wait until that line ends. The line is cut only if it grows
 * past MERGE_LONGEST_LINE, or if others have been waiting for seconds.
 *
 * Daemons merge their ranks' streams, and the launcher merges the results again. */
#pragma once

#include "common/buffer.h"
#include "common/loop.h"

#include <sys/queue.h>

enum { MERGE_LONGEST_LINE = 1024 * 1024 };

enum merge_cut {
    MERGE_NOT_CUT,
    MERGE_ENDED,       /* the stream ended in mid-line */
    MERGE_TOO_LONG,    /* the stream may not be made of lines at all */
    MERGE_INTERRUPTED, /* others could wait no longer */
};

struct merge_source;

struct merge_sink {
    bool (*has_room)(void *context);
    /* Takes over `bytes`. With a cut, which may come without bytes, the source gives up its
     * unfinished line. */
    void (*write)(void *context, struct merge_source *source, struct buffer bytes,
                  enum merge_cut cut);
};

struct merge {
    const struct merge_sink *sink;
    void *context;
    size_t hold_limit; /* an unfinished line this long passes at once; 0 holds nothing back */
    TAILQ_HEAD(, merge_source) queue;
    struct merge_source *line_owner; /* the owner of the unfinished line, or NULL */
    size_t line_length;
    bool line_redraws;
    struct watch *cut_timer;
};

struct merge_source {
    struct merge *merge;
    const void *writer; /* a process's two streams never wait for each other */
    void *context;
    struct buffer held; /* the owner adds bytes here, then calls merge_offer */
    size_t complete;    /* how much of it ends in a newline */
    bool overdue;
    bool queued;
    enum merge_cut cut;
    TAILQ_ENTRY(merge_source) others;
    struct watch *delay;
};

void merge_init(struct merge *merge, const struct merge_sink *sink, void *context,
                size_t hold_limit);
/* Announces that `length` bytes were added to source->held. */
void merge_offer(struct merge_source *source, size_t length);
/* Writes all that the source holds, and stops others from waiting for the rest of its line. */
void merge_cut(struct merge_source *source, enum merge_cut cut);
/* Frees what a source holds, once it is no longer queued. */
void merge_forget(struct merge_source *source);
/* Call when the sink has room again. */
void merge_resume(struct merge *merge);
/* Moves the waiting sources to another merge. Nothing of them may have been written. */
void merge_move(struct merge *from, struct merge *to);
bool merge_is_empty(const struct merge *merge);
