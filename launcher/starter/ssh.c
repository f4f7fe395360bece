/* Running one command on a node with the user's own ssh. A login takes several attempts if sshd is
 * busy, if a master connection is dead, if an address does not answer, or if the node is not up
 * yet. */
#include "launcher/starter/ssh.h"

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/starter/ssh_errors.h"
#include "launcher/starter/ssh_log.h"
#include "launcher/starter/ssh_share.h"

#include <signal.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRST_RETRY_DELAY 0.1
#define HOST_POLL_DELAY 0.5
#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./"

enum { MASTER_IDLE_SECONDS = 300, MOST_RETRIES = 7 };
/* An address or a master gets this part of --start-timeout to answer, and at most so many seconds.
 */
enum { ATTEMPT_TIMEOUT_DIVISOR = 6, LONGEST_ATTEMPT_TIMEOUT = 4 };

struct login {
    struct node *node;
    char *program;
    struct list arguments; /* up to the host */
    struct list environment;
    char *command;
    struct keeper_child_start start; /* as the starter gave it */
    char *socket;                    /* of the master; NULL if the login shares none */
    unsigned retries;
    /* ssh goes on to a name's next address only if it has a ConnectTimeout. That also cuts off a
     * slow sshd, so only one attempt has it, and only after an address was silent. */
    enum { LIMIT_NOT_YET, LIMIT_NOW, LIMIT_TRIED } connect_limit;
    struct watch *retry;

    /* Of the present attempt */
    double began;
    struct ssh_log log;
    ino_t old_master; /* the socket that was there before it, or 0 */
    struct watch *attempt_deadline;
    bool is_given_up;
};

void ssh_quote(struct buffer *command, const char *word)
{
    if (*word && word[strspn(word, PLAIN_CHARACTERS)] == '\0') {
        buffer_format(command, "%s", word);
        return;
    }
    buffer_format(command, "'");
    /* Some shell heeds each of these even within quotes, so they go outside, behind a backslash. */
    for (const char *at = word; *at; at++)
        buffer_format(command, strchr("'!\\", *at) ? "'\\%c'" : "%c", *at);
    buffer_format(command, "'");
}

/* Another agent, such as rsh or a script around kubectl, takes only a host and a command. */
static bool is_openssh(const struct options *options)
{
    return strstr(text_base_name(options->ssh_command.items[0]), "ssh") != NULL;
}

/* Our options follow the user's own, because ssh obeys the first value that it is given. */
static struct list login_arguments(const struct node *node)
{
    const struct options *options = &node->job->options;
    struct list argv = {0};
    list_extend(&argv, options->ssh_command.items);
    if (is_openssh(options)) {
        /* Unlike -x, the default gives way to the user's -X or -Y. */
        static char *const x11[] = {
            [X11_IF_ASKED] = "-oForwardX11=no", [X11_ON] = "-X", [X11_OFF] = "-x"};
        list_extend(&argv, (char *[]){x11[options->x11], "-T", "-o", "BatchMode=yes", NULL});
    }
    if (node->host->login)
        list_extend(&argv, (char *[]){"-l", node->host->login, NULL});
    if (node->host->port) {
        list_add(&argv, "-p");
        list_format(&argv, "%u", node->host->port);
    }
    list_add(&argv, node->host->name);
    return argv;
}

struct list ssh_arguments(const struct node *node, const char *command)
{
    struct list argv = login_arguments(node);
    list_add(&argv, command);
    return argv;
}

static unsigned attempt_timeout(const struct login *login)
{
    const double share = login->node->job->options.start_timeout / ATTEMPT_TIMEOUT_DIVISOR;
    return (unsigned)MAX(1, MIN(share, LONGEST_ATTEMPT_TIMEOUT));
}

static struct list attempt_arguments(const struct login *login)
{
    struct list argv = {0};
    list_extend(&argv, login->arguments.items);
    list_remove(&argv, argv.count - 1);
    if (is_openssh(&login->node->job->options))
        list_extend(&argv, (char *[]){"-o", "LogLevel=DEBUG1", NULL});
    if (login->connect_limit == LIMIT_NOW) {
        list_add(&argv, "-o");
        list_format(&argv, "ConnectTimeout=%u", attempt_timeout(login));
    }
    if (login->socket) {
        list_extend(&argv, (char *[]){"-o", "ControlMaster=auto", "-o", NULL});
        list_format(&argv, "ControlPersist=%d", MASTER_IDLE_SECONDS);
        list_add(&argv, "-o");
        list_format(&argv, "ControlPath=%s", login->socket);
    }
    list_add(&argv, login->node->host->name);
    list_add(&argv, login->command);
    return argv;
}

static void destroy(struct login *login)
{
    free(login->program);
    list_clear(&login->arguments);
    list_clear(&login->environment);
    free(login->command);
    free(login->socket);
    ssh_log_clear(&login->log);
    loop_destroy(&login->retry);
    loop_destroy(&login->attempt_deadline);
    free(login);
}

static ino_t find_master(const struct login *login)
{
    struct stat socket;
    return login->socket && lstat(login->socket, &socket) == 0 ? socket.st_ino : 0;
}

/* The proxy of a master that this ssh has made stays in its process group, and serves other jobs.
 */
static void kill_ssh(const struct login *login)
{
    const pid_t pid = keeper_child_pid(login->node);
    const bool may_have_made_master = login->log.step >= SSH_STEP_AUTHENTICATING ||
                                      login->log.step == SSH_STEP_UNKNOWN ||
                                      find_master(login) != login->old_master;
    kill(login->socket && may_have_made_master ? pid : -pid, SIGKILL);
}

/* Only its socket goes. If the master lives after all, the jobs that use it go on. */
static bool drop_silent_master(struct login *login)
{
    if (!login->old_master || login->log.step != SSH_STEP_ASKING_MASTER)
        return false;
    if (find_master(login) == login->old_master)
        unlink(login->socket);
    trace_event(login->node->job->parts.trace, login->node->id,
                "ssh's master connection does not answer; making a new one");
    return true;
}

static void on_attempt_deadline(void *context)
{
    struct login *login = context;
    const struct node *node = login->node;
    if (node->state != NODE_STARTING || login->retries == MOST_RETRIES)
        return;
    if (login->log.step == SSH_STEP_CONNECTING && login->connect_limit == LIMIT_NOT_YET) {
        login->connect_limit = LIMIT_NOW;
        trace_event(node->job->parts.trace, node->id, "ssh has no answer; trying each address");
    } else if (!drop_silent_master(login)) {
        return;
    }
    login->is_given_up = true;
    kill_ssh(login);
}

static bool user_wants_log(const struct login *login)
{
    for (char **word = login->node->job->options.ssh_command.items; *word; word++)
        if (text_matches(*word, "-v -vv -vvv"))
            return true;
    return false;
}

static void hear(void *context, const char *bytes, size_t length)
{
    struct login *login = context;
    const enum ssh_step before = login->log.step;
    struct buffer rest = {0};
    if (!login->is_given_up)
        ssh_log_read(&login->log, bytes, length, &rest);
    if (login->log.step != before)
        loop_start_after(login->attempt_deadline, attempt_timeout(login));
    if (user_wants_log(login))
        node_hear(login->node, bytes, length);
    else
        node_hear(login->node, buffer_text(&rest), rest.length);
    buffer_clear(&rest);
}

/* An sshd or a jump host with too many logins under way drops new ones. ssh reports a failed
 * jump in the same words, but then the cause comes first. */
static bool was_turned_away(const struct login *login)
{
    const char *said = buffer_text(&login->node->keeper_report.other_text);
    if (ssh_errors_is_lasting(said))
        return false;
    return strstr(said, "_exchange_identification") ||
           (login->log.step <= SSH_STEP_CONNECTED && strstr(said, "Connection closed by"));
}

/* Returns the delay before the next attempt, or -1 if there is to be none. */
static double plan_retry(struct login *login)
{
    const struct node *node = login->node;
    if (node->state != NODE_STARTING || login->retries == MOST_RETRIES)
        return -1;
    if (login->is_given_up || drop_silent_master(login))
        return 0;
    if (login->connect_limit == LIMIT_NOW &&
        strstr(buffer_text(&node->keeper_report.other_text), "timed out")) {
        login->connect_limit = LIMIT_TRIED;
        return 0;
    }
    if (!was_turned_away(login))
        return -1;
    /* At random, so that those who were turned away together do not come back together. */
    const double jitter = 0.5 + randombytes_uniform(1000) / 1000.0;
    const double delay = FIRST_RETRY_DELAY * (1U << login->retries) * jitter;
    trace_event(node->job->parts.trace, node->id,
                "sshd dropped the connection; trying again in %.2f s", delay);
    return delay;
}

/* The last attempt ends before the deadline, so that the report has ssh's own reason. */
static bool waits_for_host(const struct login *login)
{
    const struct node *node = login->node;
    const double now = clock_now();
    const double deadline = loop_counts_from(node->started_at) + node->job->options.start_timeout;
    return node->job->options.wait_for_hosts && node->state == NODE_STARTING &&
           ssh_errors_host_is_absent(buffer_text(&node->keeper_report.other_text)) &&
           now + 2 * HOST_POLL_DELAY + (now - loop_counts_from(login->began)) < deadline;
}

static void on_ended(void *context, int wait_status)
{
    struct login *login = context;
    loop_stop(login->attempt_deadline);
    struct node *node = login->node;
    /* An sshd may close a session that is idle. If the node is gone too, its link will tell. */
    if ((node->state == NODE_LINKED || node->state == NODE_READY) &&
        node->transport != TRANSPORT_STDIO) {
        trace_event(node->job->parts.trace, node->id, "ssh has ended; the link does not need it");
        node_keeper_gone(node, NULL);
        destroy(login);
        return;
    }
    const double delay = plan_retry(login);
    if (delay < 0 && waits_for_host(login)) {
        trace_event(node->job->parts.trace, node->id, "the host is not up yet; trying again");
        loop_start_after(login->retry, HOST_POLL_DELAY);
        return;
    }
    if (delay < 0) {
        login->start.ended(login->start.context, wait_status);
        destroy(login);
        return;
    }
    login->retries++;
    loop_start_after(login->retry, delay);
}

static void attempt(void *context)
{
    struct login *login = context;
    struct node *node = login->node;
    node_forget_heard(node);
    ssh_log_clear(&login->log);
    login->is_given_up = false;
    login->began = clock_now();
    login->old_master = find_master(login);
    struct list argv = attempt_arguments(login);
    struct keeper_child_start start = login->start;
    start.spawn = (struct spawn){.path = login->program,
                                 .argv = argv.items,
                                 .environment = login->environment.items,
                                 .descriptor_count = 3};
    start.hear = hear;
    start.ended = on_ended;
    start.context = login;
    struct error error;
    if (node->state != NODE_STARTING) {
        node_keeper_gone(node, NULL);
        destroy(login);
    } else if (keeper_child_start(node, &start, &error) < 0) {
        node_keeper_gone(
            node, finding_create(STAGE_SSH, FINDING_SSH_FAILED, argv.items[0], "%s", error.text));
        destroy(login);
    }
    list_clear(&argv);
}

static void on_socket_named(void *context, char *socket)
{
    struct login *login = context;
    login->socket = socket;
    trace_event(login->node->job->parts.trace, login->node->id, "ssh's master connection: %s",
                socket ? socket : "none, as it is not known how ssh would log in");
    attempt(login);
}

void ssh_start(struct node *node, const char *command, struct keeper_child_start start)
{
    const struct options *options = &node->job->options;
    const char *name = options->ssh_command.items[0];
    struct login *login = memory_new(1, sizeof *login);
    *login = (struct login){.node = node,
                            .arguments = login_arguments(node),
                            .environment = keeper_starter_environment(node->job),
                            .command = text_copy(command),
                            .start = start,
                            .retry = loop_timer(attempt, login),
                            .attempt_deadline = loop_timer(on_attempt_deadline, login)};
    login->program = spawn_find_program(name, &login->environment, ".");
    struct finding *failure = options->reuse_ssh ? ssh_share_secure_directory() : NULL;
    if (!failure && !login->program)
        failure = finding_create(STAGE_SSH, FINDING_SSH_FAILED, name,
                                 "there is no %s on the launch host's PATH", name);
    if (failure) {
        node_keeper_gone(node, failure);
        destroy(login);
    } else if (options->reuse_ssh && is_openssh(options)) {
        ssh_share_name_socket(login->program, &login->arguments, &login->environment,
                              on_socket_named, login);
    } else {
        attempt(login);
    }
}

/* The keeper then finds its stdin closed, and cleans up. */
void ssh_abandon(struct node *node)
{
    const struct login *login = keeper_child_context(node);
    if (login)
        kill_ssh(login);
    else
        node_keeper_gone(node, NULL);
}

void ssh_explain_timeout(const struct node *node, struct finding *timeout)
{
    const struct login *login = keeper_child_context(node);
    ssh_log_explain(login ? &login->log : &(struct ssh_log){0}, timeout);
}
