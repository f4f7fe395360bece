/* The first line of a failed rank's paragraph, and the lines that follow it. */
#include "daemon/rank_end.h"

#include "common/limit.h"
#include "common/text.h"
#include "daemon/failure_stack.h"
#include "daemon/node_causes.h"
#include "diagnose/backtrace.h"
#include "diagnose/exec.h"
#include "diagnose/last_words.h"
#include "keeper/setup.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static struct finding *describe_spawn_failure(const struct rank *rank, const char *program)
{
    const char *cause = limit_strerror(rank->spawn_failure.code);

    struct finding *finding = NULL;
    switch (rank->spawn_failure.step) {
    case SPAWN_STEP_FORK:
        finding = finding_create(STAGE_DAEMON, FINDING_CANNOT_START, program,
                                 "cannot start a process: %s", cause);
        if (rank->spawn_failure.code == EAGAIN)
            finding_detail(
                finding, DETAIL_TRY,
                "raise the limit on processes there (ulimit -u, or the cgroup's pids.max)");
        break;
    case SPAWN_STEP_DIRECTORY:
        return setup_directory_failure(rank->program->directory, rank->spawn_failure.code, false);
    case SPAWN_STEP_BIND:
        return finding_create(STAGE_DAEMON, FINDING_CANNOT_BIND, rank->cpus,
                              "cannot bind to CPUs %s: %s", rank->cpus, cause);
    case SPAWN_STEP_EXEC:
        finding = finding_create(STAGE_PROGRAM, FINDING_PROGRAM_NOT_EXECUTABLE, program,
                                 "cannot run %s: %s", program, cause);
        finding->status =
            rank->spawn_failure.code == ENOENT ? STATUS_CANNOT_LOAD : STATUS_CANNOT_EXECUTE;
    }
    return finding;
}

struct finding *rank_end_describe(const struct rank *rank)
{
    const char *program = rank->app->argv.items[0];
    if (rank->aborted)
        return evidence_of_abort(program, rank->abort_code);
    if (rank->spawn_failure.code)
        return describe_spawn_failure(rank, program);
    struct finding *finding = NULL;
    char *culprit = exec_name_culprit(program);
    if (WIFSIGNALED(rank->wait_status))
        finding = evidence_of_signal(STAGE_RUN, program, rank->wait_status,
                                     rank->local->daemon->oom_kills_at_start);
    else if (rank->wait_status == 0)
        finding = finding_create(STAGE_RUN, FINDING_NO_FINALIZE, program,
                                 "%s %s without calling MPI_Finalize", culprit,
                                 text_equal(culprit, program) ? "exited with status 0" : "ended");
    else
        finding = finding_create(STAGE_RUN, FINDING_EXIT, program, "%s exited with status %d",
                                 program, WEXITSTATUS(rank->wait_status));
    free(culprit);
    finding->status = rank->wait_status ? spawn_exit_status(rank->wait_status) : 1;
    /* A shell passes its child's signal on as 128 + n. */
    if (WIFEXITED(rank->wait_status) && evidence_is_crash(finding->status))
        finding_detail(finding, DETAIL_MEANING, "in a shell, that a command was killed by %s",
                       spawn_signal_name(finding->status - STATUS_SIGNAL_BASE));
    return finding;
}

/* libpmix passes on only a node's first message about a fatal error of Open MPI. For the next rank,
 * the stack tells whether it was such an error. Allocated, or NULL. */
static char *infer_fatal_error(const struct rank *rank)
{
    const struct stack *stack = &rank->failure_stack->stack;
    const char *earlier = rank->local->last_fatal_error;
    if (!stack_is_in_mpi(stack))
        return earlier && !stack_is_known(stack) && !rank->frozen ? text_copy(earlier) : NULL;
    const size_t length = strlen(stack->call);
    if (earlier && text_starts(earlier, stack->call) && earlier[length] == ' ')
        return text_copy(earlier);
    return text_format("%s failed (abort code %d)", stack->call, rank->abort_code);
}

static char *find_fatal_error(const struct rank *rank, const char *said, enum finding_kind kind)
{
    const struct stack *stack = &rank->failure_stack->stack;
    if ((kind != FINDING_ABORT && kind != FINDING_EXIT) || stack_is_in_abort_call(stack))
        return NULL;
    char *error = last_words_fatal_error(said);
    if (error || kind != FINDING_ABORT || last_words_tell_of_abort_call(said))
        return error;
    return infer_fatal_error(rank);
}

static void explain_where(const struct rank *rank, struct finding *ending)
{
    const struct failure_stack *found = rank->failure_stack;
    const int crash_status = spawn_exit_status(found->crash.wait_status);
    if (found->has_moved_on)
        finding_detail(
            ending, DETAIL_WHERE_UNKNOWN,
            "unknown: this MPI library returns from an abort, and the rank had moved on");
    if (crash_status && !found->crash.is_root &&
        (crash_status != ending->status || found->crash.was_told_to_end)) {
        char *how = spawn_describe_end(found->crash.wait_status);
        finding_detail(ending, DETAIL_NOTE,
                       "before that, its process %s %s; the stack is from there",
                       found->crash.program, how);
        free(how);
    }
    if (!rank->aborted && evidence_is_crash(ending->status) && !stack_names_place(&found->stack) &&
        !(rank->local->start.flags & (START_STACKS_ALWAYS | START_STACKS_NEVER)) &&
        !finding_find_detail(ending, DETAIL_NODE_CAUSE) &&
        tracer_may_work(rank->app->argv.items[0]))
        finding_detail(ending, DETAIL_TRY_STACKS, "--stacks always, to see where it crashes");
}

/* MPICH and its relatives flush stdout before they abort. Open MPI and abort() do not. */
static bool may_have_lost_output(const struct rank *rank, const struct finding *ending)
{
    if (rank->local->start.flags & START_TERMINAL)
        return false;
    return rank->aborted ? !rank->pmi.has_aborted : ending->status == STATUS_SIGNAL_BASE + SIGABRT;
}

/* UCX can print a backtrace on a stack that is full. Above all code there is only the stack. */
static struct overflow find_overflow(const struct failure_stack *found, const char *said)
{
    const struct stack *stack = &found->stack;
    const char *fault = text_after(said, "address not mapped to object at address ");
    if (found->crash.wait_status || !fault || stack->frame_count == 0 ||
        !stack->frames[stack->frame_count - 1].is_recursive)
        return found->crash.overflow;
    const uint64_t address = strtoull(fault, NULL, 16);
    struct printed_backtrace backtrace = backtrace_parse(said);
    bool is_above_code = true;
    for (size_t i = 0; i < backtrace.count; i++)
        is_above_code &= address > backtrace.frames[i].address;
    backtrace_clear(&backtrace);
    return (struct overflow){.kind = is_above_code ? OVERFLOW_OF_PROCESS : OVERFLOW_NONE};
}

bool rank_end_explain(const struct rank *rank, const char *said, struct finding *ending)
{
    const struct failure_stack *found = rank->failure_stack;
    char *fatal_error = find_fatal_error(rank, said, ending->kind);
    if (fatal_error && rank->aborted)
        finding_detail(ending, DETAIL_THEN, "the MPI library aborted the job");
    else if (fatal_error)
        finding_detail(ending, DETAIL_THEN, "%s", ending->message);
    if (fatal_error)
        text_replace(&ending->message, fatal_error);
    const int crash_status = spawn_exit_status(found->crash.wait_status);
    const int signal_status = crash_status ? crash_status : rank->aborted ? 0 : ending->status;
    node_causes_explain(rank, said, signal_status, find_overflow(found, said), ending);
    explain_where(rank, ending);
    if (may_have_lost_output(rank, ending))
        finding_detail(
            ending, DETAIL_NOTE,
            "its last printf may have died in a buffer; --line-buffer saves whole lines");
    return fatal_error != NULL;
}
