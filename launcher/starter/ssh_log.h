/* How far a login has come, read from the log that ssh writes on stderr at LogLevel DEBUG1. */
#pragma once

#include "common/finding.h"

enum ssh_step {
    SSH_STEP_UNKNOWN, /* it has logged nothing: another program, or ssh -q */
    SSH_STEP_ASKING_MASTER,
    SSH_STEP_RESOLVING,
    SSH_STEP_PROXY,
    SSH_STEP_CONNECTING,
    SSH_STEP_CONNECTED,
    SSH_STEP_AUTHENTICATING,
    SSH_STEP_LOGGED_IN,
};

/* A zeroed struct is ready for use. */
struct ssh_log {
    enum ssh_step step;
    char *connecting; /* its last line that names an address, or NULL */
    struct buffer line;
    bool is_entry_open; /* the next line belongs to the same entry of the log */
};

/* Takes bytes of ssh's stderr, and adds the whole lines that are not its log to `rest`. */
void ssh_log_read(struct ssh_log *log, const char *bytes, size_t length, struct buffer *rest);
/* Adds to a timeout's finding what ssh was waiting for, and what to try. */
void ssh_log_explain(const struct ssh_log *log, struct finding *timeout);
void ssh_log_clear(struct ssh_log *log);
