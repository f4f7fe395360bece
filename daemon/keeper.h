/* What the keeper and the daemon have agreed on. */
#ifndef DAEMON_KEEPER_H
#define DAEMON_KEEPER_H

/* The daemon's descriptors. Its stdin is /dev/null, and the keeper reads its stdout and stderr. */
enum {
    /* In: one block, with a struct oom_kills and the completed orders. Out: blocks of findings; an
     * empty one says that the link is up. Its end tells either side that the other has died. */
    KEEPER_FD = 3,
    STDIO_LINK_IN_FD,
    STDIO_LINK_OUT_FD,
    USER_STDIN_FD,
    DAEMON_FD_COUNT,
};

/* Below the private directory: where shipped files go. */
#define CARGO_DIRECTORY "ship"

#endif
