/* Running one command on a node with the user's own ssh. */
#include "launcher/starter/ssh.h"

#include "common/text.h"
#include "launcher/starter/starter.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./"

enum { MASTER_IDLE_SECONDS = 300 };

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

static char *master_directory(void)
{
    return text_format("/tmp/minirun-ssh-%u", (unsigned)geteuid());
}

/* Whoever can reach a master's socket can log in as the user. */
static struct finding *secure_master_directory(void)
{
    char *path = master_directory();
    struct stat found;
    struct finding *failure = NULL;
    if (mkdir(path, 0700) < 0 && errno != EEXIST)
        failure = finding_create("ssh", "ssh-failed", path, "--reuse-ssh cannot create %s: %s",
                                 path, strerror(errno));
    else if (lstat(path, &found) < 0 || !S_ISDIR(found.st_mode) || found.st_uid != geteuid() ||
             (found.st_mode & 077))
        failure =
            finding_create("ssh", "ssh-failed", path,
                           "--reuse-ssh needs %s to be a directory that is yours alone", path);
    free(path);
    return failure;
}

/* They follow the user's own, because ssh obeys the first value that it is given. */
static void add_openssh_options(const struct options *options, struct list *argv)
{
    list_extend(argv, (char *[]){"-x", "-T", "-o", "BatchMode=yes", NULL});
    if (!options->reuse_ssh)
        return;
    char *directory = master_directory();
    list_extend(argv, (char *[]){"-o", "ControlMaster=auto", "-o", NULL});
    list_format(argv, "ControlPersist=%d", MASTER_IDLE_SECONDS);
    list_add(argv, "-o");
    list_format(argv, "ControlPath=%s/%%C", directory);
    free(directory);
}

struct list ssh_arguments(const struct node *node, const char *command)
{
    const struct options *options = &node->job->options;
    struct list argv = {0};
    list_extend(&argv, options->ssh_command.items);
    /* Another agent, such as rsh or a script around kubectl, takes only a host and a command. */
    if (strstr(text_base_name(argv.items[0]), "ssh"))
        add_openssh_options(options, &argv);
    if (node->host->login)
        list_extend(&argv, (char *[]){"-l", node->host->login, NULL});
    list_add(&argv, node->host->name);
    list_add(&argv, command);
    return argv;
}

void ssh_start(struct node *node, const char *command, struct tether_start start)
{
    struct list argv = ssh_arguments(node, command);
    struct list environment = starter_environment(node->job);
    char *path = spawn_find_program(argv.items[0], &environment, ".");
    start.spawn = (struct spawn){
        .path = path, .argv = argv.items, .environment = environment.items, .descriptor_count = 3};
    struct finding *failure = node->job->options.reuse_ssh ? secure_master_directory() : NULL;
    struct error error;
    if (!failure && !path)
        failure = finding_create("ssh", "ssh-failed", argv.items[0],
                                 "there is no %s on the launch host's PATH", argv.items[0]);
    if (!failure && tether_start(node, &start, &error) < 0)
        failure = finding_create("ssh", "ssh-failed", argv.items[0], "%s", error.text);
    if (failure)
        node_keeper_gone(node, failure);
    free(path);
    list_clear(&environment);
    list_clear(&argv);
}

/* The keeper then finds its stdin closed, and cleans up. */
void ssh_abandon(struct node *node)
{
    if (!tether_signal(node, SIGKILL))
        node_keeper_gone(node, NULL);
}
