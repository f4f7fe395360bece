/* Merges many byte streams into one without tearing their lines, in bounded memory.
 *
 * Whole lines pass in the order in which they come. An unfinished line is held back until it is
 * long or has waited a moment, as a prompt or a progress bar will. It then passes too and its
 * source has the floor: the others wait until that line ends. The line is cut only if it grows
 * past MERGE_LONGEST_LINE, or stays unfinished while others have been waiting for seconds.
 *
 * Daemons merge their ranks' streams, and the launcher merges the results again. */
#ifndef COMMON_MERGE_H
#define COMMON_MERGE_H

#include "common/buffer.h"
#include "common/loop.h"

#include <sys/queue.h>

enum { MERGE_LONGEST_LINE = 1024 * 1024 };

enum merge_cut {
    MERGE_NOT_CUT,
    MERGE_ENDED,       /* the stream ended in mid-line, or is not made of lines at all */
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
    struct merge_source *floor;
    size_t floor_length;
    bool floor_redraws;
    struct watch *patience;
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
/* Lets all that the source holds pass, and keeps nobody waiting for the rest of its line. */
void merge_cut(struct merge_source *source, enum merge_cut cut);
/* Call when the sink has room again. */
void merge_resume(struct merge *merge);
bool merge_is_empty(const struct merge *merge);

#endif
