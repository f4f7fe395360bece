/* Starts a keeper over ssh on a node that has no minirun, or not this one. A short shell script
 * takes the keeper from stdin; the keeper takes the daemon and its libraries from there in turn. */
#include "common/environment.h"
#include "common/file.h"
#include "common/text.h"
#include "launcher/check/question.h"
#include "launcher/ship/manifest.h"
#include "launcher/starter/ssh.h"
#include "launcher/starter/ssh_words.h"
#include "launcher/starter/starter.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>

enum { LARGEST_FILE = 256 * 1024 * 1024 };

/* How the script fails. */
enum { STATUS_OTHER_MACHINE = 120, STATUS_CANNOT_WRITE = 121 };

/* Read once, for all nodes. */
static struct {
    struct buffer keeper; /* after a line with the TMPDIR that the user has chosen */
    size_t keeper_size;
    struct buffer files;
    struct error error;
} kit;

static void read_file(const char *path, struct buffer *out)
{
    if (file_read(path, LARGEST_FILE, out) < 0)
        error_set(&kit.error, "cannot ship %s: %s", path, strerror(errno));
}

static void add_file(const char *name, const char *path)
{
    struct buffer contents = {0};
    read_file(path, &contents);
    pack_bytes(&kit.files, name, strlen(name));
    pack_bytes(&kit.files, contents.bytes, contents.length);
    buffer_clear(&contents);
}

static void pack_kit(const struct job *job)
{
    char *keeper = file_beside_self("minirun-keeper");
    char *bridge = file_beside_self("minirun-rdma");
    struct section daemon = {.directory = job->orders.directory,
                             .environment = job->forwarding.daemon_variables};
    list_adopt(&daemon.argv, file_beside_self("minirund"));
    const char *chosen = environment_get(&job->forwarding.variables, "TMPDIR");
    buffer_format(&kit.keeper, "%s\n", chosen && !strchr(chosen, '\n') ? chosen : "");
    const size_t line_length = kit.keeper.length;
    read_file(keeper, &kit.keeper);
    kit.keeper_size = kit.keeper.length - line_length;
    add_file("minirund", daemon.argv.items[0]);
    if (file_exists(bridge))
        add_file("minirun-rdma", bridge);
    struct verdict here = question_libraries_here(job, &daemon, &(struct list){0});
    for (const struct library *library = here.libraries;
         library < here.libraries + here.library_count; library++)
        if (!strchr(library->name, '/') && !manifest_is_node_library(library->name))
            add_file(library->name, library->path);
    pack_bytes(&kit.files, "", 0); /* no name: the end */
    verdict_clear(&here);
    list_clear(&daemon.argv);
    free(bridge);
    free(keeper);
}

/* head takes an early end of its input for success, and half a keeper must not be run. */
static char *write_command(void)
{
    struct utsname system;
    uname(&system);
    uint64_t unique = 0;
    randombytes_buf(&unique, sizeof unique);
    struct buffer script = {0};
    buffer_format(&script,
                  "test $(uname -m) = %s || { uname -m >&2; exit %d; }; "
                  "IFS= read -r t; t=${t:-$TMPDIR}; test -d \"$t\" || t=/tmp; "
                  "d=$t/minirun.%016" PRIx64 "; k=$d/minirun-keeper; "
                  "mkdir -m 700 -- \"$d\" || exit %d; trap 'rm -rf -- \"$d\"' EXIT; "
                  "trap exit HUP INT PIPE TERM; "
                  "n=%zu; head -c $n >\"$k\" && test $(wc -c <\"$k\") = $n && "
                  "chmod -- 700 \"$k\" || exit %d; \"$k\"",
                  system.machine, STATUS_OTHER_MACHINE, unique, STATUS_CANNOT_WRITE,
                  kit.keeper_size, STATUS_CANNOT_WRITE);
    struct buffer command = {0};
    buffer_format(&command, "exec /bin/sh -c ");
    ssh_quote(&command, script.bytes);
    buffer_clear(&script);
    return buffer_take(&command);
}

static const char *explain_script(int wait_status)
{
    switch (WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 0) {
    case STATUS_OTHER_MACHINE:
        return "the node has another architecture";
    case STATUS_CANNOT_WRITE:
        return "its temporary directory is full or cannot be written";
    case STATUS_CANNOT_EXECUTE:
        return "its temporary directory does not allow programs to run (noexec)";
    default:
        return NULL;
    }
}

static void on_ended(struct node *node, int wait_status)
{
    const char *cause = node->bulletin.version ? NULL : explain_script(wait_status);
    if (!cause) {
        node_keeper_gone(node, ssh_words_explain(node, wait_status));
        return;
    }
    struct finding *reason = finding_create("ship", "ship-failed", "minirun-keeper",
                                            "cannot ship minirun itself: %s", cause);
    finding_quote(reason, buffer_text(&node->bulletin.other_text));
    if (WEXITSTATUS(wait_status) != STATUS_OTHER_MACHINE)
        finding_detail(reason, "try", "name another directory with -x TMPDIR=DIR");
    node_keeper_gone(node, reason);
}

static void start(struct node *node)
{
    if (kit.files.length == 0)
        pack_kit(node->job);
    if (*kit.error.text) {
        node_keeper_gone(node, finding_create("ship", "ship-failed", "", "%s", kit.error.text));
        return;
    }
    struct tether_start script = {
        .orders = node_orders(node), .before = &kit.keeper, .after = &kit.files, .ended = on_ended};
    script.orders.flags |= ORDER_FILES_FOLLOW;
    char *command = write_command();
    ssh_start(node, command, script);
    free(command);
}

static char *describe(const struct node *node)
{
    (void)node;
    return text_copy("ssh, bringing minirun's own programs along");
}

const struct starter starter_ship = {.name = "ssh",
                                     .offers_stdio = true,
                                     .logs_in = true,
                                     .start = start,
                                     .abandon = ssh_abandon,
                                     .describe = describe};
