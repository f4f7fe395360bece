/* The rules that say which account of a failure is kept, and which failure is the cause. */
#include "launcher/report/blame.h"

#include <signal.h>

#include "common/text.h"
#include "protocol/timeouts.h"

void blame_close(struct report_entry *entry, int status, const char *consequence)
{
    entry->is_closed = true;
    entry->closing_status = status;
    entry->consequence = consequence;
    if (consequence)
        finding_detail(entry->findings, DETAIL_SO, "%s", consequence);
    for (struct finding *finding = entry->findings; finding; finding = finding->next)
        finding->status = finding->status ? status : 0;
}

/*   account   comes from                                         replaces
 *   GUESS     a symptom: a link broke, ssh ended, a rank exited  nothing
 *   STARTER   srun, which learns more line by line               GUESS, STARTER
 *   CERTAIN   the keeper, the daemon, or a deadline of ours      GUESS, STARTER
 *
 * A keeper that knows only that the link is gone replaces nothing. It adds its view, and since
 * it was still alive, no later account of its end is taken. */
void blame_revise(struct report_entry *entry, struct finding *findings, enum account account)
{
    if (account == ACCOUNT_CERTAIN && findings->kind == FINDING_LINK_LOST) {
        finding_detail(entry->findings, DETAIL_ITS_VIEW, "%s", findings->message);
        entry->account = account;
    } else if (account != ACCOUNT_GUESS && entry->account != ACCOUNT_CERTAIN) {
        finding_destroy(entry->findings);
        entry->findings = findings;
        entry->account = account;
        if (entry->is_closed)
            blame_close(entry, entry->closing_status, entry->consequence);
        return;
    }
    finding_destroy(findings);
}

enum weight {
    WEIGHT_GAVE_UP,
    WEIGHT_BROKEN_PIPE,
    WEIGHT_LIBRARY_CRASH,
    WEIGHT_DOUBTFUL,
    WEIGHT_OWN,
    WEIGHT_ENDED
};

/* A wrapper script passes a signal on as the same status. */
static bool died_of(const struct finding *failure, int signal_number)
{
    return failure->kind != FINDING_ABORT && failure->status == STATUS_SIGNAL_BASE + signal_number;
}

static bool is_crash(const struct finding *failure)
{
    return died_of(failure, SIGSEGV) || died_of(failure, SIGBUS) || died_of(failure, SIGABRT);
}

/* Is something known to be wrong with the files or settings of its node? No peer's end can cause
 * that. */
static bool has_own_cause(const struct report_entry *entry)
{
    for (const struct finding *one = entry->findings; one; one = one->next)
        if ((one->status && finding_kind_has(one->kind, KIND_LOAD_FAILURE)) ||
            finding_find_detail(one, DETAIL_DIFFERS) || finding_find_detail(one, DETAIL_NODE_CAUSE))
            return true;
    return false;
}

static enum weight weigh(const struct report_entry *entry)
{
    const struct finding *failure = finding_first_failure(entry->findings);
    if (failure->kind == FINDING_INTERRUPTED || failure->kind == FINDING_TIME_LIMIT ||
        failure->kind == FINDING_OUTPUT_TIMEOUT)
        return WEIGHT_ENDED;
    if (!entry->was_in_mpi || entry->origin == ORIGIN_PROGRAM || has_own_cause(entry))
        return WEIGHT_OWN;
    if (entry->origin == ORIGIN_LIBRARY && is_crash(failure))
        return WEIGHT_LIBRARY_CRASH;
    if (died_of(failure, SIGPIPE))
        return WEIGHT_BROKEN_PIPE;
    if (entry->origin == ORIGIN_LIBRARY && failure->kind != FINDING_SIGNAL)
        return WEIGHT_GAVE_UP;
    return is_crash(failure) || failure->kind == FINDING_ABORT ? WEIGHT_DOUBTFUL : WEIGHT_OWN;
}

/* A program that is told of a lost peer exits, aborts or throws. */
static bool may_be_reaction(const struct finding *failure)
{
    return failure->kind == FINDING_ABORT || died_of(failure, SIGABRT) ||
           (failure->kind == FINDING_EXIT && !is_crash(failure));
}

/* No program answers a lost peer with SIGKILL, so such news may be of the earlier event. */
static bool has_overtaken_kill(const struct report_entry *entry, const struct report_entry *killed)
{
    const struct finding *failure = finding_first_failure(entry->findings);
    return entry->was_in_mpi && killed->was_in_mpi && may_be_reaction(failure) &&
           !has_own_cause(entry) && !died_of(failure, SIGKILL) &&
           died_of(finding_first_failure(killed->findings), SIGKILL) && entry->at <= killed->at &&
           killed->at <= entry->at + REORDER_TIME;
}

static bool ends_alike(const struct report_entry *one, const struct report_entry *other)
{
    const struct finding *failure = finding_first_failure(one->findings);
    const struct finding *model = finding_first_failure(other->findings);
    return failure && failure->kind == model->kind && failure->status == model->status &&
           text_equal(failure->subject, model->subject);
}

static bool yields(const struct report_entry *earlier, const struct report_entry *later)
{
    if (weigh(earlier) != WEIGHT_DOUBTFUL || weigh(later) != WEIGHT_OWN)
        return weigh(later) > weigh(earlier) || has_overtaken_kill(earlier, later);
    /* Only an MPI library crashes on losing a peer, and a peer that aborts is not lost yet. */
    const bool is_explained =
        !is_crash(finding_first_failure(earlier->findings)) ||
        (earlier->links_mpi && finding_first_failure(later->findings)->kind != FINDING_ABORT);
    return is_explained && later->at <= earlier->at + REORDER_TIME;
}

/* A dying rank's sockets close before its daemon hears of the death, so the news of a peer that
 * noticed can reach us first. The cause is therefore the heaviest failure within SETTLE_TIME of the
 * first, and of equally heavy ones the earliest.
 *
 *   weight          what happened
 *   ENDED           the user, the time limit or the batch system ended the job
 *   OWN             a node was lost; a rank could not load, was killed, exited, crashed in its own
 *                   code, passed MPI a wrong argument, or called MPI_Abort
 *   DOUBTFUL        a rank crashed or aborted after MPI_Init, and nothing shows in whose code
 *   LIBRARY_CRASH   its backtrace is in the MPI library
 *   BROKEN_PIPE     SIGPIPE, which may come from a lost peer or from the program's own pipe
 *   GAVE_UP         the MPI library ended it, as it does on losing a peer
 *
 * DOUBTFUL is most often the program's own fault. So it yields to OWN only within REORDER_TIME, in
 * which news can overtake, and only to what can explain it. In that time an exit or an abort also
 * yields to a SIGKILL. */
struct blame blame_find_cause(const struct report *report)
{
    struct blame blame = {0};
    for (size_t i = 0; i < report->count; i++) {
        const struct report_entry *entry = report->entries[i];
        if (!finding_first_failure(entry->findings))
            continue;
        if (!blame.cause)
            blame = (struct blame){.cause = entry, .first_at = entry->at};
        if (entry->at <= blame.first_at + SETTLE_TIME && yields(blame.cause, entry))
            blame.cause = entry;
    }
    for (size_t i = 0; blame.cause && i < report->count; i++) {
        const struct report_entry *entry = report->entries[i];
        blame.is_common |= entry != blame.cause && text_equal(entry->node, blame.cause->node) &&
                           ends_alike(entry, blame.cause);
    }
    return blame;
}

bool blame_is_aftermath(const struct report_entry *entry, const struct blame *blame)
{
    const struct finding *failure = finding_first_failure(entry->findings);
    if (!failure || entry == blame->cause || !entry->node || has_own_cause(entry))
        return false;
    if (weigh(blame->cause) == WEIGHT_ENDED || has_overtaken_kill(entry, blame->cause))
        return true;

    const enum weight weight = weigh(entry);
    if (weight == WEIGHT_OWN ? !(entry->may_be_effect && may_be_reaction(failure))
                             : !entry->may_be_effect && entry->at > blame->first_at + SETTLE_TIME)
        return false;

    /* Ranks that end just as the cause did share its blame. But some libraries crash without a word
     * on losing a peer. They notice only peers on other nodes, so a crash is taken to be shared
     * only if the cause's own node had it twice. */
    if (weight < weigh(blame->cause) && weight != WEIGHT_DOUBTFUL)
        return true;
    if (weight == WEIGHT_DOUBTFUL && is_crash(failure) && !blame->is_common)
        return true;
    return !ends_alike(entry, blame->cause) || has_own_cause(blame->cause);
}

int blame_status(const struct report *report)
{
    const struct report_entry *cause = blame_find_cause(report).cause;
    return cause ? finding_first_failure(cause->findings)->status : 0;
}

bool blame_lies_inside_mpi(const struct report_entry *entry)
{
    return entry->is_fatal_error || entry->origin == ORIGIN_LIBRARY ||
           (stack_is_in_mpi(&entry->stack) && !stack_is_in_abort_call(&entry->stack));
}

bool blame_suspects_network(const struct report *report)
{
    const struct report_entry *cause = blame_find_cause(report).cause;
    return cause && weigh(cause) <= WEIGHT_LIBRARY_CRASH;
}

double blame_awaits_signal_until(const struct report *report)
{
    const struct blame blame = blame_find_cause(report);
    for (size_t i = 0; blame.cause && weigh(blame.cause) != WEIGHT_ENDED && i < report->count;
         i++) {
        const struct finding *failure = finding_first_failure(report->entries[i]->findings);
        if (failure && (failure->kind == FINDING_DAEMON_KILLED || died_of(failure, SIGTERM)))
            return blame.first_at + SETTLE_TIME;
    }
    return 0;
}
