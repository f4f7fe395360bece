/* The shared objects that a failed process may have opened. It is gone, so they can be known only
 * from where their names appear. */
#ifndef DIAGNOSE_MENTION_H
#define DIAGNOSE_MENTION_H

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

/* Also adds to the inquiry's objects any file whose neighbours are worth a look. */
struct mentions mention_gather(struct inquiry *inquiry, const struct command *command,
                               const struct verdict *verdict);

#endif
