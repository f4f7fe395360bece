/* A second init is no proof by itself: a script may start a program again after it has crashed. So
 * the warning needs two processes that are alive, or the rank to be the user's debugger. */
#include "daemon/second_claim.h"

#include "daemon/terminal.h"
#include "stacks/stacks.h"

static void warn(struct rank *rank, struct finding *finding)
{
    rank->is_claimed_twice = true;
    const struct message_warning warning = {daemon_rank_id(rank), finding_as_warning(finding)};
    link_send(rank->local->daemon->link, MESSAGE_RANK_WARNING, message_warning_pack(&warning));
    finding_destroy(finding);
}

static struct finding *describe_rival(const char *first, const char *second)
{
    struct finding *finding = finding_create(
        STAGE_RUN, FINDING_RANK_CLAIMED_TWICE, second,
        "a second process, %s, claims this rank, which %s already has", second, first);
    finding_detail(finding, DETAIL_BECAUSE,
                   "an MPI program that a rank starts inherits the rank's variables");
    finding_detail(finding, DETAIL_SO, "it may wait in MPI_Init for ever");
    finding_detail(finding, DETAIL_TRY, "have the rank start it with minirun -n 1 PROGRAM");
    return finding;
}

static struct finding *describe_rerun(const char *program)
{
    struct finding *finding =
        finding_create(STAGE_RUN, FINDING_RANK_CLAIMED_TWICE, program,
                       "a second process claims this rank, whose first has ended");
    finding_detail(finding, DETAIL_SO,
                   "unless the other ranks start again too, it waits in MPI_Init for ever");
    finding_detail(finding, DETAIL_TRY, "press Ctrl-] twice, and start the job again");
    return finding;
}

static void on_seen(void *context, const struct stack *stacks, size_t count)
{
    (void)count;
    struct rank *rank = context;
    if (rank->is_claimed_twice)
        return;
    if (stacks->second_program)
        warn(rank, describe_rival(stacks->program, stacks->second_program));
    else if (terminal_is_for(rank) && rank->local->world.size > 1)
        warn(rank, describe_rerun(rank->app->argv.items[0]));
}

void second_claim_check(struct rank *rank)
{
    if (rank->progress == PROGRESS_JOINED && !rank->is_claimed_twice && rank->pid > 0)
        stacks_look(&rank->pid, 1, on_seen, rank);
}
