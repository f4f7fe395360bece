/* Starts the daemon, and waits until it has ended or the launcher has gone. */
#ifndef DAEMON_KEEPER_WATCH_H
#define DAEMON_KEEPER_WATCH_H

#include "diagnose/evidence.h"
#include "transport/orders.h"

struct daemon_end {
    int exec_errno;
    int wait_status;
    bool was_linked;
    bool abandoned;           /* the launcher went away first */
    int keeper_signal;        /* the keeper was told to end, by this signal */
    struct finding *findings; /* the daemon's own last words */
    struct oom_kills oom_kills_at_start;
    struct buffer output; /* the end of what it printed */
};

/* From here on, a signal cannot end the keeper before it has cleaned up. */
void watch_hold_signals(void);
struct daemon_end watch_daemon(struct orders *orders, const struct list *environment);
void watch_clear(struct daemon_end *end);

#endif
