/* The shared objects that a failed process may have opened. The process is gone, so they can only
 * be guessed from the places where their names appear. */
#pragma once

#include "diagnose/command.h"

enum mention_kind {
    MENTION_IN_BACKTRACE, /* so it did load */
    MENTION_IN_ERROR,     /* on a line of stderr that tells of a failure */
    MENTION_IN_STDERR,
    MENTION_IN_COMMAND, /* in an argument, a variable, a script or the program's own text */
};

enum { MOST_MENTIONS = 16 };

/* Each object once, under the first kind that applies. */
struct mentions {
    struct list paths;
    enum mention_kind kinds[MOST_MENTIONS];
};

/* Also adds to the request's `objects` each file whose directory should be searched. */
struct mentions mention_gather(struct diagnose_request *request, const struct command *command,
                               const struct diagnosis *diagnosis);
