/* A healthy program may also print a traceback, finish its work early, and wait in MPI_Finalize for
 * the others. So there are two steps. First only the suspects are traced. If one of them is in
 * MPI_Finalize, all ranks are, and the warning needs every one of them to wait in MPI, unless the
 * script shows that nothing has caught the exception. */
#include "launcher/hang/python_check.h"

#include "common/memory.h"
#include "common/text.h"

#define GATHER_TIME 0.5 /* for other ranks with the same exception */
#define FIRST_PAUSE 4.0 /* before the next look, if some ranks still work; it doubles */
#define LONGEST_PAUSE 3600.0

struct python_check {
    struct job *job;
    struct stack_rounds *rounds;
    struct watch *next_look;
    double pause;
    bool has_warned;
    struct rank_id *uncaught;
    size_t uncaught_count;
};

static bool is_finalizing(const struct rank_stack *rank)
{
    return text_equal(rank->stack.call, "MPI_Finalize");
}

static bool is_suspect(const struct rank_stack *rank)
{
    return *rank->exception && is_finalizing(rank);
}

/* The call of some rank that is not finalizing, or NULL if there is none, or if any rank works. */
static const char *find_blocked_call(const struct stack_set *stacks)
{
    const char *call = NULL;
    for (const struct rank_stack *rank = stacks->each; rank < stacks->each + stacks->count;
         rank++) {
        if (!stack_is_in_mpi(&rank->stack))
            return NULL;
        if (!is_finalizing(rank))
            call = rank->stack.call;
    }
    return call;
}

static bool is_uncaught(const struct python_check *check, struct rank_id id)
{
    for (size_t i = 0; i < check->uncaught_count; i++)
        if (check->uncaught[i].world == id.world && check->uncaught[i].rank == id.rank)
            return true;
    return false;
}

/* `call` is NULL unless the others wait in it. */
static void warn(struct python_check *check, const struct rank_stack *rank, const char *call)
{
    struct finding *finding = finding_create(
        STAGE_RUN, FINDING_PYTHON_EXCEPTION, "",
        "printed a Python traceback and waits in MPI_Finalize%s%s",
        call ? ", while other ranks wait in " : "; its script does not catch that exception",
        call ? call : "");
    finding_quote(finding, rank->exception);
    finding_detail(finding, DETAIL_TRY,
                   "python -m mpi4py SCRIPT, which ends the job when an exception is not caught");
    job_note_about_rank(check->job, rank->node, rank->id, finding_as_warning(finding));
    check->has_warned = true;
}

static void on_all_taken(void *context, struct stack_set *stacks)
{
    struct python_check *check = context;
    const char *call = find_blocked_call(stacks);
    if (check->has_warned || check->job->doomed)
        return;
    for (size_t i = 0; i < stacks->count; i++)
        if (is_suspect(&stacks->each[i]) && (call || is_uncaught(check, stacks->each[i].id)))
            warn(check, &stacks->each[i], call);
    if (check->has_warned) {
        job_say_warnings(check->job);
    } else if (check->pause < LONGEST_PAUSE) {
        loop_start_after(check->next_look, check->pause);
        check->pause *= 2;
    }
}

static void on_suspects_taken(void *context, struct stack_set *stacks)
{
    struct python_check *check = context;
    bool found = false;
    for (size_t i = 0; i < stacks->count; i++)
        found |= is_suspect(&stacks->each[i]);
    if (found && !check->job->doomed)
        stack_rounds_ask(check->rounds, STACKS_OF_ALL, on_all_taken, check);
}

static void look(void *context)
{
    struct python_check *check = context;
    if (!check->has_warned && !check->job->doomed)
        stack_rounds_ask(check->rounds, STACKS_AFTER_TRACEBACK, on_suspects_taken, check);
}

struct python_check *python_check_create(struct job *job, struct stack_rounds *rounds)
{
    struct python_check *check = memory_new(1, sizeof *check);
    *check =
        (struct python_check){.job = job, .rounds = rounds, .next_look = loop_timer(look, check)};
    return check;
}

void python_check_begin(struct python_check *check, const struct message_traceback *traceback)
{
    if (traceback->is_uncaught && !is_uncaught(check, traceback->id)) {
        check->uncaught = memory_grow(check->uncaught, check->uncaught_count, sizeof traceback->id);
        check->uncaught[check->uncaught_count++] = traceback->id;
    }
    if (check->pause > FIRST_PAUSE || !loop_is_started(check->next_look))
        loop_start_after(check->next_look, GATHER_TIME);
    check->pause = FIRST_PAUSE;
}
