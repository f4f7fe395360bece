/* Puts a rank's failure into words. */
#include "daemon/obituary.h"

#include "common/text.h"
#include "daemon/cargo.h"
#include "diagnose/inquiry.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

/* A NUL would hide what follows it. */
char *obituary_last_words(const struct rank *rank)
{
    const struct buffer *tail = &rank->stderr_tail;
    char *text = text_copy_part(buffer_text(tail), tail->length);
    for (size_t i = 0; i < tail->length; i++)
        if (text[i] == '\0')
            text[i] = ' ';
    return text;
}

static struct finding *describe_spawn_failure(const struct rank *rank, const char *program)
{
    const char *cause = strerror(rank->spawn_failure.code);
    const char *directory = cargo_working_directory(rank->local, rank->app);
    struct finding *finding = NULL;
    switch (rank->spawn_failure.step) {
    case SPAWN_STEP_FORK:
        finding =
            finding_create("daemon", "cannot-start", program, "cannot start a process: %s", cause);
        if (rank->spawn_failure.code == EAGAIN)
            finding_detail(
                finding, "try",
                "raise the limit on processes there (ulimit -u, or the cgroup's pids.max)");
        break;
    case SPAWN_STEP_DIRECTORY:
        finding = finding_create("daemon", "working-directory", directory,
                                 "cannot enter the working directory %s: %s", directory, cause);
        finding_detail(finding, "try", "create or mount it there, or name another with -wdir");
        break;
    case SPAWN_STEP_BIND:
        return finding_create("daemon", "cannot-bind", rank->cpus, "cannot bind to CPUs %s: %s",
                              rank->cpus, cause);
    case SPAWN_STEP_EXEC:
        finding = finding_create("program", "program-not-executable", program, "cannot run %s: %s",
                                 program, cause);
        finding->status =
            rank->spawn_failure.code == ENOENT ? STATUS_CANNOT_LOAD : STATUS_CANNOT_EXECUTE;
    }
    return finding;
}

/* What can be said without an inquiry. */
static struct finding *describe(const struct rank *rank)
{
    const char *program = rank->app->argv.items[0];
    if (rank->spawn_failure.code)
        return describe_spawn_failure(rank, program);
    struct finding *finding = NULL;
    if (WIFSIGNALED(rank->wait_status))
        finding = evidence_of_signal("run", program, rank->wait_status,
                                     rank->local->daemon->oom_kills_at_start);
    else if (rank->wait_status == 0)
        finding = finding_create("run", "no-finalize", program,
                                 "%s exited with status 0 without calling MPI_Finalize", program);
    else
        finding = finding_create("run", "exit", program, "%s exited with status %d", program,
                                 WEXITSTATUS(rank->wait_status));
    finding->status = rank->wait_status ? spawn_exit_status(rank->wait_status) : 1;
    /* A shell passes its child's signal on as 128 + n. */
    if (WIFEXITED(rank->wait_status) && inquiry_is_crash(finding->status))
        finding_detail(finding, "meaning", "in a shell, that a command was killed by %s",
                       spawn_signal_name(finding->status - STATUS_SIGNAL_BASE));
    return finding;
}

/* A failure to load takes the place of the bare ending. Anything else is told after it. */
struct finding *obituary_write(const struct rank *rank, const struct finding *found,
                               bool inquiry_hung)
{
    struct finding *findings = finding_copy(found);
    if (rank->aborted)
        return findings;
    struct finding *ending = describe(rank);
    if (inquiry_hung)
        finding_detail(ending, "note",
                       "the look at its libraries did not finish; a file system may hang there");
    struct finding *cause = findings;
    while (cause && (!cause->status || text_equal(cause->kind, INQUIRY_UNVERSIONED)))
        cause = cause->next;
    char *words = obituary_last_words(rank);
    if (*words)
        finding_quote(cause ? cause : ending, words);
    free(words);
    if (!cause) {
        ending->next = findings;
        return ending;
    }
    if (!rank->spawn_failure.code && cause->status != STATUS_CANNOT_LOAD &&
        cause->status != STATUS_CANNOT_EXECUTE)
        finding_detail(cause, "then", "%s", ending->message);
    finding_destroy(ending);
    return findings;
}
