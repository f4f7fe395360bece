/* The cause of a failed login. ssh exits with 255 whatever went wrong with it, and otherwise with
 * the login shell's status, so the rest has to be read from their words. */
#include "launcher/starter/ssh_errors.h"

#include "common/memory.h"
#include "common/spawn.h"
#include "common/text.h"
#include "diagnose/loader_error.h"
#include "launcher/starter/keeper.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#define DROPPED "_exchange_identification"
#define CLOSED "Connection closed by"

enum { STATUS_OF_SSH_ITSELF = 255 };

static const struct cause {
    const char *words;
    enum finding_kind kind;
    const char *message;
    const char *remedy;
} causes[] = {
    {"Could not resolve hostname", FINDING_SSH_UNKNOWN_HOST, "ssh cannot resolve the host name",
     "check its spelling in the host list"},
    {"Connection refused", FINDING_SSH_REFUSED, "ssh's connection was refused",
     "start sshd there, or name its port in ~/.ssh/config"},
    {"has changed and you have requested", FINDING_SSH_HOST_KEY, "the host key has changed",
     "find out why; if the node was reinstalled, forget the old key with ssh-keygen -R"},
    {"Host key verification failed", FINDING_SSH_HOST_KEY, "ssh does not know the host key",
     "log in once by hand, and check the key"},
    {"Permission denied (", FINDING_SSH_PERMISSION, "ssh may not log in without a password",
     "put your public key in ~/.ssh/authorized_keys there; if it has a passphrase, ssh-add it"},
    {"Too many authentication failures", FINDING_SSH_PERMISSION,
     "sshd accepted none of the keys tried",
     "name the right one with IdentityFile and IdentitiesOnly in ~/.ssh/config"},
    {"Access denied", FINDING_SSH_PERMISSION, "the node does not admit you",
     "ask the batch system for it first"},
    {"timed out", FINDING_SSH_UNREACHABLE, "ssh's connection timed out",
     "check the node and its network"},
    {"No route to host", FINDING_SSH_UNREACHABLE, "ssh finds no route to the host",
     "check the node and its network"},
    {"Network is unreachable", FINDING_SSH_UNREACHABLE, "ssh finds no route to the host",
     "check the launch host's network"},
    {DROPPED, FINDING_SSH_REFUSED, "sshd keeps dropping the connection",
     "lower --ssh-window, or raise MaxStartups there; see PerSourcePenalties too"},
    {CLOSED, FINDING_SSH_FAILED, "sshd closed the connection",
     "read its log there; if it is too busy, lower --ssh-window or raise MaxStartups"},
};

bool ssh_errors_is_lasting(const char *said)
{
    for (const struct cause *cause = causes; cause < causes + COUNT_OF(causes); cause++)
        if (strstr(said, cause->words))
            return !text_equal(cause->words, DROPPED) && !text_equal(cause->words, CLOSED);
    return false;
}

bool ssh_errors_host_is_absent(const char *said)
{
    return strstr(said, "Could not resolve hostname") || strstr(said, "Connection refused") ||
           strstr(said, "No route to host") || strstr(said, "Connection timed out");
}

/* Quotes from the telling line on, since banners come before it. */
static struct finding *explain_own_failure(const char *said)
{
    for (const struct cause *cause = causes; cause < causes + COUNT_OF(causes); cause++) {
        const char *line = strstr(said, cause->words);
        if (!line)
            continue;
        while (line > said && line[-1] != '\n')
            line--;
        struct finding *finding = finding_create(STAGE_SSH, cause->kind, "", "%s", cause->message);
        finding_detail(finding, DETAIL_TRY, "%s", cause->remedy);
        finding_quote(finding, line);
        return finding;
    }
    return NULL;
}

/* Of the versions that the loader could not find for the keeper, the newest; or NULL. */
static const struct loader_error *find_missing_version(const struct loader_error *errors)
{
    const struct loader_error *newest = NULL;
    for (const struct loader_error *error = errors; error; error = error->next)
        if (error->kind == LOADER_ERROR_VERSION &&
            text_equal(text_base_name(error->user), "minirun-keeper") &&
            (!newest || strverscmp(error->detail, newest->detail) > 0))
            newest = error;
    return newest;
}

/* A keeper that is linked dynamically is there, but the loader says "not found" of a version. */
static struct finding *explain_old_library(const char *said)
{
    struct loader_error *errors = NULL;
    loader_error_parse(&errors, said);
    const struct loader_error *error = find_missing_version(errors);
    struct finding *finding = NULL;
    if (error) {
        finding =
            finding_create(STAGE_DAEMON, FINDING_LIBRARY_TOO_OLD, text_base_name(error->object),
                           "minirun's keeper cannot start: %s is too old", error->object);
        finding_detail(finding, DETAIL_NEEDS, "%s", error->detail);
        finding_detail(finding, DETAIL_TRY, SSH_ERRORS_OLD_GLIBC_ADVICE);
    }
    loader_error_destroy(errors);
    return finding;
}

/* Every shell names the command that it cannot run. */
static struct finding *explain_missing_keeper(const struct job *job, const char *said)
{
    if (!strstr(said, "minirun-keeper"))
        return NULL;
    struct finding *too_old = explain_old_library(said);
    if (too_old)
        return too_old;
    char *path = keeper_path(job);
    const bool is_absent = strstr(said, "No such file") || strstr(said, "not found");
    struct finding *finding =
        finding_create(STAGE_SSH, FINDING_NOT_INSTALLED, path, "minirun %s there: %s %s",
                       is_absent ? "is not installed" : "cannot be executed",
                       is_absent ? "there is no" : "the shell refuses", path);
    finding_detail(finding, DETAIL_TRY, "%s, or say where it is with --node-install%s",
                   is_absent ? "install it there" : "check its mode, mount and architecture",
                   job->options.ship ? "" : ", or add --ship");
    free(path);
    return finding;
}

struct finding *ssh_errors_explain(const struct node *node, int wait_status)
{
    const char *said = buffer_text(&node->keeper_report.other_text);
    struct finding *finding = NULL;
    if (!node->keeper_report.version && WIFEXITED(wait_status))
        finding = WEXITSTATUS(wait_status) == STATUS_OF_SSH_ITSELF
                      ? explain_own_failure(said)
                      : explain_missing_keeper(node->job, said);
    if (!finding) {
        char *how = spawn_describe_end(wait_status);
        const char *when = node->link                    ? "in the middle of the job"
                           : node->keeper_report.version ? "before minirun's daemon was linked"
                                                         : "before minirun's keeper ran";
        finding = finding_create(STAGE_SSH, FINDING_SSH_FAILED, "", "ssh %s %s", how, when);
        free(how);
    }
    if (!*finding->evidence)
        finding_quote(finding, said);
    return finding;
}
