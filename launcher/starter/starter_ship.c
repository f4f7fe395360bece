/* Starts a keeper over ssh on a node that has no minirun, or not this one. A short shell script
 * takes the keeper from stdin; the keeper takes the daemon and its libraries from there in turn. */
#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/task.h"
#include "common/text.h"
#include "diagnose/pmix_choice.h"
#include "launcher/ship/load_query.h"
#include "launcher/ship/manifest.h"
#include "launcher/starter/ssh.h"
#include "launcher/starter/ssh_errors.h"
#include "launcher/starter/starter.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>

enum { LARGEST_FILE = 256 * 1024 * 1024, RANDOM_DIGITS = 16 };

/* How the script fails. */
enum { STATUS_OTHER_MACHINE = 120, STATUS_CANNOT_WRITE = 121 };

/* Read once, for all nodes, on a thread. */
static struct {
    bool are_read;
    bool *is_waiting;     /* for each node; NULL until the first one needs them */
    struct buffer keeper; /* after a line with the TMPDIR that the user has chosen */
    size_t keeper_size;
    struct buffer files;
    struct list names; /* of the files */
    struct error error;
} programs;

static void read_file(const char *path, struct buffer *out)
{
    ship_file_read_whole(path, LARGEST_FILE, out, &programs.error);
}

static void add_file(const char *name, const char *path)
{
    if (list_contains(&programs.names, name))
        return;
    list_add(&programs.names, name);
    struct buffer contents = {0};
    read_file(path, &contents);
    pack_bytes(&programs.files, name, strlen(name));
    pack_bytes(&programs.files, contents.bytes, contents.length);
    buffer_clear(&contents);
}

/* It uses the archive's libraries, or else the node's own, if the node has them. */
static void add_optional_program(const char *name)
{
    char *path = file_beside_self(name);
    if (file_exists(path))
        add_file(name, path);
    free(path);
}

/* What came in the archive: also the helpers' libraries, and the files that its libpmix opens. */
static void add_own_libraries(const char *chosen_pmix)
{
    char *directory = file_beside_self("lib");
    char *own_pmix = text_join_path(directory, PMIX_CHOICE_NAME);
    struct list paths = {0};
    file_glob(directory, text_equal(chosen_pmix, own_pmix) ? "*" : "lib*", &paths);
    for (size_t i = 0; i < paths.count; i++)
        add_file(text_base_name(paths.items[i]), paths.items[i]);
    list_clear(&paths);
    free(own_pmix);
    free(directory);
}

static void add_libraries(const struct job *job, const struct app_options *daemon)
{
    struct list choices = pmix_choice_list(&job->forwarding.daemon_variables, NULL, NULL);
    const struct list pmix = {(char *[]){choices.items[0], NULL}, PMIX_IS_BUILT};
    struct diagnosis here = load_query_libraries_here(job, daemon, &pmix);
    const char *chosen_pmix = NULL;
    for (const struct library *library = here.libraries;
         library < here.libraries + here.library_count; library++) {
        const char *name = text_base_name(library->name);
        const bool is_pmix = text_equal(name, PMIX_CHOICE_NAME);
        if (is_pmix && !chosen_pmix)
            chosen_pmix = library->path;
        if (is_pmix || (name == library->name && !manifest_is_node_library(name)))
            add_file(name, library->path);
    }
    add_own_libraries(chosen_pmix);
    diagnosis_clear(&here);
    list_clear(&choices);
}

static void read_programs(void *context)
{
    const struct job *job = context;
    char *keeper = file_beside_self("minirun-keeper");
    struct app_options daemon = {.directory = job->bootstrap.directory,
                                 .environment = job->forwarding.daemon_variables};
    list_adopt(&daemon.argv, file_beside_self("minirund"));
    const char *chosen = environment_get(&job->forwarding.variables, "TMPDIR");
    buffer_format(&programs.keeper, "%s\n", chosen && !strchr(chosen, '\n') ? chosen : "");
    const size_t line_length = programs.keeper.length;
    read_file(keeper, &programs.keeper);
    programs.keeper_size = programs.keeper.length - line_length;
    add_file("minirund", daemon.argv.items[0]);
    add_optional_program("minirun-rdma");
    add_optional_program("minirun-stacks");
    add_libraries(job, &daemon);
    pack_bytes(&programs.files, "", 0); /* no name: the end */
    list_clear(&daemon.argv);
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
                  "d=$t/" PRIVATE_DIRECTORY_STEM "%0*" PRIx64 "; k=$d/minirun-keeper; "
                  "umask 077; mkdir -- \"$d\" || exit %d; trap 'rm -rf -- \"$d\"' EXIT; "
                  "trap exit HUP INT PIPE TERM; "
                  "n=%zu; head -c $n >\"$k\" && test $(wc -c <\"$k\") = $n && "
                  "chmod -- 700 \"$k\" || exit %d; \"$k\"",
                  system.machine, STATUS_OTHER_MACHINE, RANDOM_DIGITS, unique, STATUS_CANNOT_WRITE,
                  programs.keeper_size, STATUS_CANNOT_WRITE);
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

/* The directory's random name would give each node a paragraph of its own. */
static void hide_random_name(char *text)
{
    while ((text = strstr(text, "/" PRIVATE_DIRECTORY_STEM))) {
        text += strlen("/" PRIVATE_DIRECTORY_STEM);
        if (strspn(text, "0123456789abcdef") == RANDOM_DIGITS) {
            *text = '*';
            memmove(text + 1, text + RANDOM_DIGITS, strlen(text + RANDOM_DIGITS) + 1);
        }
    }
}

static void reword_findings(struct finding *findings)
{
    for (struct finding *finding = findings; finding; finding = finding->next) {
        hide_random_name(finding->subject);
        hide_random_name(finding->message);
        for (size_t i = 0; i < finding->detail_count; i++)
            hide_random_name(finding->details[i].text);
        struct detail *advice = finding_find_detail(finding, DETAIL_TRY);
        if (advice && finding->kind == FINDING_LIBRARY_TOO_OLD &&
            manifest_is_node_library(finding->subject))
            text_replace(&advice->text, text_copy(SSH_ERRORS_OLD_GLIBC_ADVICE));
    }
}

static void on_ended(void *context, int wait_status)
{
    struct node *node = context;
    reword_findings(node->keeper_report.findings);
    const char *cause = node->keeper_report.version ? NULL : explain_script(wait_status);
    if (!cause) {
        node_keeper_gone(node, ssh_errors_explain(node, wait_status));
        return;
    }
    struct finding *reason = finding_create(STAGE_SHIP, FINDING_SHIP_FAILED, "minirun-keeper",
                                            "cannot ship minirun itself: %s", cause);
    finding_quote(reason, buffer_text(&node->keeper_report.other_text));
    if (WEXITSTATUS(wait_status) != STATUS_OTHER_MACHINE)
        finding_detail(reason, DETAIL_TRY, "name another directory with -x TMPDIR=DIR");
    node_keeper_gone(node, reason);
}

static void log_in(struct node *node)
{
    if (*programs.error.text) {
        node_keeper_gone(
            node, finding_create(STAGE_SHIP, FINDING_SHIP_FAILED, "", "%s", programs.error.text));
        return;
    }
    struct keeper_child_start script = {.bootstrap = keeper_bootstrap(node),
                                        .before = &programs.keeper,
                                        .after = &programs.files,
                                        .ended = on_ended,
                                        .context = node};
    script.bootstrap.flags |= BOOTSTRAP_FILES_FOLLOW;
    char *command = write_command();
    ssh_start(node, command, script);
    free(command);
}

static void on_programs_read(void *context)
{
    const struct job *job = context;
    programs.are_read = true;
    for (uint32_t i = 0; i < job->node_count; i++) {
        if (programs.is_waiting[i] && job->nodes[i].keeper_alive)
            log_in(&job->nodes[i]);
    }
}

static void start(struct node *node)
{
    if (programs.are_read) {
        log_in(node);
        return;
    }
    if (!programs.is_waiting) {
        programs.is_waiting = memory_new(node->job->node_count, sizeof *programs.is_waiting);
        task_run(read_programs, on_programs_read, node->job);
    }
    programs.is_waiting[node->id] = true;
}

static char *describe(const struct node *node)
{
    (void)node;
    return text_copy("ssh, bringing minirun's own programs along");
}

const struct starter starter_ship = {.stage = STAGE_SSH,
                                     .offers_stdio = true,
                                     .logs_in = true,
                                     .start = start,
                                     .abandon = ssh_abandon,
                                     .explain_timeout = ssh_explain_timeout,
                                     .describe = describe};
