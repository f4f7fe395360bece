/* Decides which ranks' ends are failures, and which failures end the job. */
#include "launcher/state/exit_policy.h"

#include <stdlib.h>

#include "common/spawn.h"
#include "common/text.h"
#include "diagnose/evidence.h"
#include "diagnose/exec.h"
#include "launcher/state/deaths.h"
#include "protocol/timeouts.h"

static const char *program_of(const struct rank *rank)
{
    return rank_table_app_of(rank)->argv.items[0];
}

static void note_failure(struct rank *rank, struct finding *finding, bool is_in_mpi, bool ends_job)
{
    struct job *job = rank->table->job;
    const char *node = rank_table_node_of(rank)->host->name;
    const bool may_be_effect = is_in_mpi && job->doomed;
    rank->failure =
        ends_job ? job_note(job, node, finding) : job_note_survivable(job, node, finding);
    rank->failure->rank = rank->number;
    rank->failure->world = rank->table->world.id;
    rank->failure->was_in_mpi = is_in_mpi;
    rank->failure->may_be_effect = may_be_effect;
}

static void fail_early_leavers(void *context)
{
    struct rank_table *table = context;
    /* A spawned world's parents wait for it too. */
    const uint32_t waiting = table->world.id ? table->job->ranks_running : table->running;
    for (uint32_t i = 0; i < table->world.size && waiting > 0; i++) {
        struct rank *rank = &table->ranks[i];
        if (!rank->left_early || rank->failure)
            continue;
        char *culprit = exec_name_culprit(program_of(rank));
        struct finding *finding =
            finding_create(STAGE_RUN, FINDING_EXIT_BEFORE_INIT, program_of(rank),
                           "%s %s before MPI_Init, where other ranks wait for it", culprit,
                           text_equal(culprit, program_of(rank)) ? "exited with status 0"
                                                                 : "did not start, or ended");
        free(culprit);
        finding->status = 1;
        note_failure(rank, finding, false, true);
    }
}

static void watch_early_leavers(struct rank_table *table)
{
    if (!table->someone_waits || table->left_early == 0 || table->job->doomed)
        return;
    if (!table->early_exit_wait)
        table->early_exit_wait = loop_timer(fail_early_leavers, table);
    if (!loop_is_started(table->early_exit_wait))
        loop_start_after(table->early_exit_wait, EARLY_EXIT_WAIT);
}

void exit_policy_expect_all(struct rank_table *table)
{
    table->someone_waits = true;
    watch_early_leavers(table);
}

void exit_policy_aborted(struct rank *rank, const struct message_aborted *aborted)
{
    if (rank->aborted || rank->ended)
        return;
    rank_table_mark_aborted(rank);
    trace_event(rank->table->job->parts.trace, rank_table_node_of(rank)->id,
                "rank %u aborts with code %d", rank->number, aborted->code);

    struct finding *finding = evidence_of_abort(program_of(rank), aborted->code);
    if (!text_equal(aborted->text, "N/A"))
        finding_quote(finding, aborted->text);
    note_failure(rank, finding, true, true);
    rank->failure->origin = aborted->origin;
}

void exit_policy_exited(struct rank *rank, const struct message_exited *exited)
{
    if (rank->ended)
        return;
    struct job *job = rank->table->job;
    const uint32_t ending = exited->ending;
    char *how = spawn_describe_end(exited->wait_status);
    trace_event(job->parts.trace, rank_table_node_of(rank)->id, "rank %u %s", rank->number, how);
    rank_table_mark_ended(rank);

    const bool is_in_mpi = !(ending & (ENDING_NEVER_JOINED | ENDING_FINALIZED));
    if (ending & ENDING_FINALIZED)
        deaths_note_survivor(job);
    /* The order to stop may reach its peers first, and their end may bring it down. */
    const bool lost_its_peers = is_in_mpi && job->phase == JOB_STOPPING;
    if (rank->aborted) {
        /* It is in the report already. */
    } else if ((ending & ENDING_STOPPED) || job->stop_signal || lost_its_peers) {
        job->ranks_stopped += !(ending & ENDING_NEVER_STARTED);
    } else if (ending & ENDING_FAILED) {
        struct finding *finding = finding_create(STAGE_RUN, FINDING_EXIT, program_of(rank), "%s %s",
                                                 program_of(rank), how);
        finding->status = exited->wait_status ? spawn_exit_status(exited->wait_status) : 1;
        const int status = finding->status;
        const bool is_survivable = is_in_mpi && deaths_are_survivable(job);
        note_failure(rank, finding, is_in_mpi,
                     !(ending & ENDING_FINALIZED) && !job->options.keep_going && !is_survivable);
        rank->failure->origin = exited->origin;
        rank->failure->links_mpi = ending & ENDING_LINKS_MPI;
        if (is_survivable)
            deaths_await_survival(job, rank->failure);
        if (!(ending & ENDING_FINALIZED))
            deaths_announce(rank, status);
    } else if (ending & ENDING_NEVER_JOINED) {
        rank->left_early = true;
        rank->table->left_early++;
        rank->table->singletons += (ending & ENDING_LINKS_MPI) != 0;
        watch_early_leavers(rank->table);
    }
    free(how);
}

static bool kept_from_starting(const struct finding *findings)
{
    const struct finding *failure = finding_first_failure(findings);
    return failure && finding_kind_has(failure->kind, KIND_LOAD_FAILURE | KIND_BEFORE_START);
}

/* A stack shows whose code ended the rank better than its last words do. */
static void correct_origin(const struct rank *rank, const struct stack *stack)
{
    if (stack_is_in_abort_call(stack))
        rank->failure->origin = ORIGIN_PROGRAM;
    else if (!rank->aborted && rank->failure->origin == ORIGIN_UNKNOWN && stack_is_known(stack) &&
             evidence_is_crash(rank->failure->findings->status))
        rank->failure->origin = stack_is_in_mpi(stack) ? ORIGIN_LIBRARY : ORIGIN_PROGRAM;
}

void exit_policy_diagnosed(struct rank *rank, struct message_diagnosis *found)
{
    struct node *node = rank_table_node_of(rank);
    struct finding *findings = found->diagnosis.findings;
    if (!rank->failure || !findings)
        return;
    if (node->job->options.keep_going && kept_from_starting(findings))
        job_say_failure_soon(node->job, rank->failure);
    found->diagnosis.findings = NULL;
    blame_revise(rank->failure, findings, ACCOUNT_CERTAIN);
    correct_origin(rank, &found->stack);
    rank->failure->is_fatal_error = found->is_fatal_error;
    report_set_stack(rank->failure, &found->stack);
    if (node->libraries.library_count == 0) {
        node->libraries = found->diagnosis;
        found->diagnosis = (struct diagnosis){0};
    }
}

void exit_policy_fail_survivors(struct job *job)
{
    for (uint32_t i = 0; i < job->node_count; i++)
        if (job->nodes[i].ranks_running > 0)
            node_fail(&job->nodes[i],
                      finding_create(STAGE_DAEMON, FINDING_NODE_SILENT, "",
                                     "no word that its ranks have ended, even after SIGKILL"),
                      ACCOUNT_GUESS);
}

void exit_policy_warn_of_singletons(struct job *job)
{
    const struct rank_table *table = job->world_count ? job->rank_tables[0] : NULL;
    if (!table || table->singletons < 2 || table->someone_waits)
        return;
    const char *program = program_of(&table->ranks[0]);
    struct finding *warning =
        finding_create(STAGE_RUN, FINDING_SINGLETONS, program,
                       "%s is linked to MPI, but its %u ranks never contacted minirun", program,
                       table->singletons);
    finding_detail(warning, DETAIL_SO,
                   "if they called MPI_Init, each ran alone, as a singleton: rank 0 of 1");
    if (job->options.pmi != PMI_AUTO)
        finding_detail(warning, DETAIL_TRY, "leave out --pmi, so that both protocols are offered");
    else
        finding_detail(warning, DETAIL_NOTE, "their MPI library must speak PMIx, PMI-1 or PMI-2");
    job_note(job, NULL, finding_as_warning(warning));
}
