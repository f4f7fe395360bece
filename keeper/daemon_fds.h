/* The descriptors and names that the keeper and the daemon share. */
#pragma once

/* The daemon's descriptors. Its stdin is /dev/null, and the keeper reads its stdout and stderr. */
enum {
    /* In: one block, with a struct oom_kills and the completed bootstrap. Out: blocks of findings;
     * an empty one says that the link is up (link_watch.h). One more byte comes in if the keeper
     * has lost the launcher. Its end tells either side that the other has died. */
    KEEPER_FD = 3,
    STDIO_LINK_IN_FD,
    STDIO_LINK_OUT_FD,
    USER_STDIN_FD,
    DAEMON_FD_COUNT,
};

/* The keeper has got the signal whose number is queued with this one. */
#define KEEPER_RELAY_SIGNAL SIGRTMIN

/* Below the private directory: where shipped files go. */
#define SHIPPED_DIRECTORY "ship"

/* Before it has a link, the daemon prints its lines for --trace, after this. */
#define DAEMON_TRACE_MARK "#trace "
