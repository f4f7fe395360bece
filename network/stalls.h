/* Follows, from one look to the next, the sockets of our descendants that make no progress. */
#pragma once

#include "network/kernel_tables.h"

#include <sys/types.h>

enum { MOST_STALLS = 256 };

struct stall {
    struct stuck_socket socket;
    double first_seen;
    bool is_lasting; /* for STUCK_SOCKET_TIME or more */
    /* Our child that holds the socket, or whose descendant does. 0 if none does, or if it has not
     * been looked for. */
    pid_t child;
};

/* Starts zeroed. */
struct stalls {
    struct stall *each;
    size_t count;
    uint64_t losses;
};

/* Looks at the sockets. Returns whether a stall of a child has become lasting. */
bool stalls_look(struct stalls *stalls);
/* Finds the children for the stalls that are not lasting yet, too. */
void stalls_find_children(struct stalls *stalls);
/* The part of a look that only computes. Returns whether any stall has become lasting. */
bool stalls_update(struct stalls *stalls, const struct stuck_socket *sockets, size_t count,
                   double now);
