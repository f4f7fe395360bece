/* Follows a login through ssh's log, and keeps that log out of what the node said. */
#include "launcher/starter/ssh_log.h"

#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

#define DEBUG_PREFIX "debug1: "
#define CHECK_NETWORK "check that the node is up, and its network"
#define CHECK_LOGIN_SCRIPT "log in by hand; a login script must not wait for input or exec a shell"

enum { LONGEST_LINE = 4096 };

static const struct {
    const char *words;
    enum ssh_step step;
} signs[] = {
    {DEBUG_PREFIX "Reading configuration data", SSH_STEP_RESOLVING},
    {DEBUG_PREFIX "auto-mux: Trying existing master", SSH_STEP_ASKING_MASTER},
    {DEBUG_PREFIX "Control socket", SSH_STEP_RESOLVING},
    {DEBUG_PREFIX "Executing proxy", SSH_STEP_PROXY},
    {DEBUG_PREFIX "Connecting to ", SSH_STEP_CONNECTING},
    {DEBUG_PREFIX "Connection established", SSH_STEP_CONNECTED},
    {DEBUG_PREFIX "Remote protocol version", SSH_STEP_AUTHENTICATING},
    {DEBUG_PREFIX "mux_client_request_session: master session id", SSH_STEP_LOGGED_IN},
    {DEBUG_PREFIX "Sending command", SSH_STEP_LOGGED_IN},
};

static const struct {
    const char *state;
    const char *remedy;
} steps[] = {
    [SSH_STEP_UNKNOWN] = {"it is not known how far the login came", "log in by hand"},
    [SSH_STEP_ASKING_MASTER] = {"ssh's master connection does not answer", CHECK_NETWORK},
    [SSH_STEP_RESOLVING] = {"ssh has not begun to connect", "check that the name resolves"},
    [SSH_STEP_PROXY] = {"no answer through ssh's jump host or ProxyCommand",
                        "check that host or command, and then the node"},
    [SSH_STEP_CONNECTING] = {"no answer to ssh's attempt to connect", CHECK_NETWORK},
    [SSH_STEP_CONNECTED] = {"ssh has connected, but sshd has not greeted it",
                            "see whether the node is overloaded or hung"},
    [SSH_STEP_AUTHENTICATING] = {"sshd has answered, but has not opened a session",
                                 "log in with ssh -v; check the home directory, the user database "
                                 "and the network's MTU"},
    [SSH_STEP_LOGGED_IN] = {"ssh has logged in", CHECK_LOGIN_SCRIPT},
};

/* ssh ends its own lines with CR LF. One may come in the middle of a line of the node's. */
static const char *find_entry(const char *line)
{
    static const char *const others[] = {"Authenticated to ", "Authenticated using ",
                                         "Transferred: sent ", "Bytes per second: "};
    if (!text_ends(line, "\r\n"))
        return NULL;
    const char *entry = strstr(line, DEBUG_PREFIX);
    for (size_t i = 0; i < COUNT_OF(others) && !entry; i++)
        entry = strstr(line, others[i]);
    return entry;
}

/* An entry may have several lines, as Kerberos's complaints do. Only the last ends with CR LF. */
static bool is_in_long_entry(struct ssh_log *log)
{
    const char *line = buffer_text(&log->line);
    const bool goes_on = !text_ends(line, "\r\n");
    const bool is_part = log->is_entry_open || (log->step == SSH_STEP_AUTHENTICATING && goes_on &&
                                                text_starts(line, DEBUG_PREFIX));
    log->is_entry_open = is_part && goes_on;
    return is_part;
}

static void end_line(struct ssh_log *log, struct buffer *rest)
{
    if (is_in_long_entry(log)) {
        buffer_clear(&log->line);
        return;
    }
    const char *entry = find_entry(buffer_text(&log->line));
    if (!entry) {
        buffer_add(rest, log->line.bytes, log->line.length);
        buffer_clear(&log->line);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(signs) && log->step != SSH_STEP_LOGGED_IN; i++)
        if (text_starts(entry, signs[i].words))
            log->step = signs[i].step;
    if (text_starts(entry, DEBUG_PREFIX "Connecting to "))
        text_replace(&log->connecting, text_copy(entry + strlen(DEBUG_PREFIX)));
    const struct buffer before = buffer_split(&log->line, (size_t)(entry - log->line.bytes));
    buffer_clear(&log->line);
    log->line = before;
}

void ssh_log_read(struct ssh_log *log, const char *bytes, size_t length, struct buffer *rest)
{
    while (length > 0) {
        const char *newline = memchr(bytes, '\n', length);
        const size_t part = newline ? (size_t)(newline - bytes) + 1 : length;
        buffer_add(&log->line, bytes, part);
        if (newline || log->line.length > LONGEST_LINE)
            end_line(log, rest);
        bytes += part;
        length -= part;
    }
}

void ssh_log_explain(const struct ssh_log *log, struct finding *timeout)
{
    text_replace(&timeout->message,
                 text_format("%s; %s", timeout->message, steps[log->step].state));
    /* The address is not in the message, so that nodes with the same trouble share a paragraph. */
    if (log->connecting && log->step != SSH_STEP_LOGGED_IN) {
        char *said = text_format("%s\n%s", timeout->evidence, log->connecting);
        finding_quote(timeout, said);
        free(said);
    }
    finding_detail(timeout, DETAIL_TRY, "%s", steps[log->step].remedy);
}

void ssh_log_clear(struct ssh_log *log)
{
    free(log->connecting);
    buffer_clear(&log->line);
    *log = (struct ssh_log){0};
}
