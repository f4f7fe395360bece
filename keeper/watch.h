/* Starts the daemon, and waits until it has ended or the launcher has gone. */
#pragma once

#include "diagnose/evidence.h"
#include "protocol/bootstrap.h"

struct daemon_end {
    int exec_errno;
    int wait_status;
    bool was_linked;
    bool abandoned;           /* the launcher went away first */
    int keeper_signal;        /* the keeper was told to end, by this signal */
    struct finding *findings; /* why the daemon gave up, as it reported */
    struct oom_kills oom_kills_at_start;
    struct buffer output; /* the end of what it printed */
};

/* From here on, a signal cannot end the keeper before it has cleaned up. */
void watch_hold_signals(void);
struct daemon_end watch_daemon(struct bootstrap *bootstrap, const struct list *environment);
void watch_clear(struct daemon_end *end);
