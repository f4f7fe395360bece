/* The cause of a failed login. ssh exits with 255 whatever went wrong with it, and otherwise with
 * the login shell's status, so the rest has to be read from their words. */
#include "launcher/starter/ssh_words.h"

#include "common/memory.h"
#include "launcher/starter/starter.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum { STATUS_OF_SSH_ITSELF = 255 };

static const struct cause {
    const char *words;
    const char *kind;
    const char *message;
    const char *remedy;
} causes[] = {
    {"Could not resolve hostname", "ssh-unknown-host", "ssh cannot resolve the host name",
     "check its spelling in the host list"},
    {"Connection refused", "ssh-refused", "ssh's connection was refused",
     "start sshd there, or name its port in ~/.ssh/config"},
    {"has changed and you have requested", "ssh-host-key", "the host key has changed",
     "find out why; if the node was reinstalled, forget the old key with ssh-keygen -R"},
    {"Host key verification failed", "ssh-host-key", "ssh does not know the host key",
     "log in once by hand, and check the key"},
    {"Permission denied (", "ssh-permission", "ssh may not log in without a password",
     "put your public key in ~/.ssh/authorized_keys there"},
    {"Too many authentication failures", "ssh-permission", "sshd accepted none of the keys tried",
     "name the right one with IdentityFile and IdentitiesOnly in ~/.ssh/config"},
    {"Access denied", "ssh-permission", "the node does not admit you",
     "ask the batch system for it first"},
    {"timed out", "ssh-unreachable", "ssh's connection timed out",
     "check the node and its network"},
    {"No route to host", "ssh-unreachable", "ssh finds no route to the host",
     "check the node and its network"},
    {"Network is unreachable", "ssh-unreachable", "ssh finds no route to the host",
     "check the launch host's network"},
    {"_exchange_identification", "ssh-refused", "sshd keeps dropping the connection",
     "lower --ssh-window, or raise MaxStartups there"},
};

/* Quotes from the telling line on, since banners come before it. */
static struct finding *explain_own_failure(const char *said)
{
    for (const struct cause *cause = causes; cause < causes + COUNT_OF(causes); cause++) {
        const char *line = strstr(said, cause->words);
        if (!line)
            continue;
        while (line > said && line[-1] != '\n')
            line--;
        struct finding *finding = finding_create("ssh", cause->kind, "", "%s", cause->message);
        finding_detail(finding, "try", "%s", cause->remedy);
        finding_quote(finding, line);
        return finding;
    }
    return NULL;
}

/* Every shell names the command that it cannot run. */
static struct finding *explain_missing_keeper(const struct job *job, const char *said)
{
    if (!strstr(said, "minirun-keeper"))
        return NULL;
    char *path = starter_keeper_path(job);
    const bool is_absent = strstr(said, "No such file") || strstr(said, "not found");
    struct finding *finding =
        finding_create("ssh", "not-installed", path, "minirun %s there: %s %s",
                       is_absent ? "is not installed" : "cannot be executed",
                       is_absent ? "there is no" : "the shell refuses", path);
    finding_detail(finding, "try", "%s, say where it is with --node-install, or add --ship",
                   is_absent ? "install it there" : "check its mode, mount and architecture");
    free(path);
    return finding;
}

struct finding *ssh_words_explain(const struct node *node, int wait_status)
{
    const char *said = buffer_text(&node->bulletin.other_text);
    struct finding *finding = NULL;
    if (!node->bulletin.version && WIFEXITED(wait_status))
        finding = WEXITSTATUS(wait_status) == STATUS_OF_SSH_ITSELF
                      ? explain_own_failure(said)
                      : explain_missing_keeper(node->job, said);
    if (!finding) {
        char *how = spawn_describe_end(wait_status);
        const char *when = node->link               ? "in the middle of the job"
                           : node->bulletin.version ? "before minirun's daemon was linked"
                                                    : "before minirun's keeper ran";
        finding = finding_create("ssh", "ssh-failed", "", "ssh %s %s", how, when);
        free(how);
    }
    if (!*finding->evidence)
        finding_quote(finding, said);
    return finding;
}
