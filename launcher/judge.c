/* Decides which ranks' ends are failures, and which failures end the job. */
#include "launcher/judge.h"

#include "common/text.h"
#include "launcher/trace.h"

#include <stdlib.h>

/* Ranks that have joined and then end by themselves within this time were not waiting after all. */
#define WAIT_FOR_EARLY_LEAVERS 0.4

static const char *program_of(const struct member *member)
{
    return roster_app_of(member)->argv.items[0];
}

static struct incident *note(struct member *member, struct finding *finding)
{
    struct incident *incident =
        report_add(&member->roster->job->report, roster_node_of(member)->host->name, finding);
    incident->rank = member->rank;
    incident->world = member->roster->world.id;
    return incident;
}

static void blame(struct member *member, struct finding *finding, bool is_in_mpi, bool ends_job)
{
    member->failure = note(member, finding);
    member->failure->may_be_effect = is_in_mpi && member->roster->job->doomed;
    member->roster->job->doomed |= ends_job;
    job_advance(member->roster->job);
}

static void blame_early_leavers(void *context)
{
    struct roster *roster = context;
    /* A spawned world's parents wait for it too. */
    const uint32_t waiting = roster->world.id ? roster->job->ranks_running : roster->running;
    for (uint32_t rank = 0; rank < roster->world.size && waiting > 0; rank++) {
        struct member *member = &roster->members[rank];
        if (!member->left_early || member->failure)
            continue;
        struct finding *finding =
            finding_create("run", "exit-before-init", program_of(member),
                           "%s exited with status 0 before MPI_Init, where other ranks wait for it",
                           program_of(member));
        finding->status = 1;
        blame(member, finding, false, true);
    }
}

static void watch_early_leavers(struct roster *roster)
{
    if (!roster->someone_waits || roster->left_early == 0 || roster->job->doomed)
        return;
    if (!roster->early_leavers)
        roster->early_leavers = loop_timer(blame_early_leavers, roster);
    if (!loop_is_started(roster->early_leavers))
        loop_start_after(roster->early_leavers, WAIT_FOR_EARLY_LEAVERS);
}

void judge_joined(struct node *node, struct message *message)
{
    struct member *member = roster_read_member(node, &message->body);
    if (!member)
        return;
    member->roster->someone_waits = true;
    watch_early_leavers(member->roster);
}

void judge_aborted(struct node *node, struct message *message)
{
    struct member *member = roster_read_member(node, &message->body);
    const int code = (int)unpack_u32(&message->body);
    const char *words = unpack_text(&message->body);
    if (!member || member->aborted || member->ended)
        return;
    member->aborted = true;
    node->job->ranks_aborting++;
    trace(node, "rank %u aborts with code %d", member->rank, code);
    struct finding *finding =
        finding_create("run", "abort", program_of(member), "%s called MPI_Abort with code %d",
                       program_of(member), code);
    finding->status = code & 0xff ? code & 0xff : 1;
    if (!text_equal(words, "N/A"))
        finding_quote(finding, words);
    blame(member, finding, true, true);
    /* For the program's own call, libraries give no words, or words that name the call. */
    member->failure->library_gave_up = *finding->evidence && !text_after(words, "MPI_Abort");
}

void judge_exited(struct node *node, struct message *message)
{
    struct member *member = roster_read_member(node, &message->body);
    const int wait_status = (int)unpack_u32(&message->body);
    const uint32_t ending = unpack_u32(&message->body);
    if (!member || member->ended)
        return;
    struct job *job = node->job;
    char *how = spawn_describe_end(wait_status);
    trace(node, "rank %u %s", member->rank, how);
    roster_mark_ended(member);
    const bool is_in_mpi = !(ending & (ENDING_NEVER_JOINED | ENDING_FINALIZED));
    /* The order to stop may reach its peers first, and their end may bring it down. */
    const bool lost_its_peers = is_in_mpi && job->phase == JOB_STOPPING;
    if (member->aborted) {
        /* It has been judged already. */
    } else if ((ending & ENDING_STOPPED) || job->stop_signal || lost_its_peers) {
        job->ranks_stopped += !(ending & ENDING_NEVER_STARTED);
    } else if (ending & ENDING_FAILED) {
        struct finding *finding =
            finding_create("run", "exit", program_of(member), "%s %s", program_of(member), how);
        finding->status = wait_status ? spawn_exit_status(wait_status) : 1;
        blame(member, finding, is_in_mpi, !(ending & ENDING_FINALIZED) && !job->options.keep_going);
    } else if (ending & ENDING_NEVER_JOINED) {
        member->left_early = true;
        member->roster->left_early++;
        member->roster->singletons += (ending & ENDING_LINKS_MPI) != 0;
        watch_early_leavers(member->roster);
    }
    free(how);
}

void judge_diagnosis(struct node *node, struct message *message)
{
    struct member *member = roster_read_member(node, &message->body);
    struct verdict verdict = verdict_unpack(&message->body);
    if (member && member->failure && verdict.findings) {
        if (member->aborted)
            finding_append(&member->failure->findings, verdict.findings);
        else
            report_revise(member->failure, verdict.findings);
        verdict.findings = NULL;
        if (node->libraries.library_count == 0) {
            node->libraries = verdict;
            return;
        }
    }
    verdict_clear(&verdict);
}

void judge_survivors(struct job *job)
{
    for (uint32_t i = 0; i < job->node_count; i++)
        if (job->nodes[i].ranks_running > 0)
            node_fail(&job->nodes[i],
                      finding_create("daemon", "node-silent", "",
                                     "no word that its ranks have ended, even after SIGKILL"));
}

void judge_singletons(struct job *job)
{
    const struct roster *roster = job->roster_count ? job->rosters[0] : NULL;
    if (!roster || roster->singletons < 2 || roster->someone_waits)
        return;
    const char *program = program_of(&roster->members[0]);
    struct finding *warning =
        finding_create("run", "singletons", program,
                       "%s is linked to MPI, but its %u ranks never contacted minirun", program,
                       roster->singletons);
    finding_detail(warning, "so",
                   "if they called MPI_Init, each ran alone, as a singleton: rank 0 of 1");
    finding_detail(warning, "try", "%s",
                   job->options.pmi == PMI_AUTO
                       ? "an MPI library that speaks PMIx, PMI-1 or PMI-2"
                       : "leave out --pmi, so that both protocols are offered");
    job_note(job, NULL, finding_as_warning(warning));
}
