/* When to probe, and what to say. While the job runs, only a rank's own trouble is told, and only
 * once: a network can have faults that the job never meets. After a failure, all are told. */
#include "launcher/network/network_watch.h"

#include "common/clock.h"
#include "common/text.h"
#include "launcher/network/probe_round.h"
#include "launcher/report/blame.h"
#include "launcher/state/node.h"
#include "protocol/timeouts.h"

#include <sys/param.h>

static struct {
    struct probe_round *round;
    bool has_new_suspicion; /* it came while a round of probes was under way */
    double round_began;
    double filtered_since; /* when the first of the rounds began that show such a suspect; or 0 */
    struct watch *second_round;
    bool is_explaining;
    const struct finding *warning; /* about a rank; the report owns it */
} watch;

static bool is_running_well(const struct job *job)
{
    return job->phase == JOB_RUNNING && !job->doomed;
}

static void warn_of(struct job *job, const struct advice *advice, const struct suspect *suspect)
{
    struct report_entry *entry = job_note(job, job->nodes[suspect->node].host->name,
                                          advice_describe_suspect(advice, suspect));
    entry->rank = suspect->symptom->id.rank;
    entry->world = suspect->symptom->id.world;
    watch.warning = entry->findings;
}

/* The warning about a rank stands for all faults of its kind on its interface. */
static void on_fault(void *context, uint32_t node, struct finding *finding)
{
    struct job *job = context;
    if (watch.warning && watch.warning->kind == finding->kind &&
        text_equal(watch.warning->subject, finding->subject))
        finding_destroy(finding);
    else
        job_note(job, job->nodes[node].host->name, finding);
}

/* After a short outage a probe passes too, while the rank's call still waits to be repeated. */
static bool stays_filtered(const struct suspect *suspect)
{
    return suspect->is_filtered && watch.round_began >= watch.filtered_since + SECOND_ROUND_DELAY &&
           suspect->symptom->seconds >= STUCK_SOCKET_TIME + SECOND_ROUND_DELAY;
}

/* A socket can be stuck because its peer is stopped, so it needs a probe's support, or the peer's.
 * Open MPI complains only once it has given up. */
static bool is_certain(const struct suspect *suspect)
{
    return suspect->is_confirmed || stays_filtered(suspect) ||
           suspect->symptom->kind == SYMPTOM_CANNOT_CONNECT ||
           suspect->symptom->kind == SYMPTOM_WRONG_PROCESS;
}

static void on_probed(void *context)
{
    struct job *job = context;
    struct advice advice = probe_round_advice(watch.round);
    advice.stage = STAGE_RUN;
    advice.blame = on_fault;
    advice.context = job;
    const struct suspect suspect = path_fault_find_suspect(advice.map);
    if (!suspect.is_filtered || watch.filtered_since == 0)
        watch.filtered_since = suspect.is_filtered ? watch.round_began : 0;
    if (watch.is_explaining) {
        if (suspect.symptom && !watch.warning)
            warn_of(job, &advice, &suspect);
        advice_tell_faults(&advice);
        job_advance(job);
    } else if (suspect.symptom && is_certain(&suspect) && is_running_well(job)) {
        warn_of(job, &advice, &suspect);
        job_say_warnings(job);
    } else if (watch.has_new_suspicion) {
        network_watch_suspect(job);
    } else if (suspect.is_filtered) {
        const double left = watch.filtered_since + SECOND_ROUND_DELAY - clock_now();
        loop_start_after(watch.second_round, MAX(left, PROBE_SPREAD));
    }
}

static void look_again(void *job)
{
    network_watch_suspect(job);
}

static void start_round(struct job *job, enum probe_round_purpose purpose)
{
    if (!watch.round) {
        watch.round = probe_round_create(job, on_probed, job);
        watch.second_round = loop_timer(look_again, job);
    }
    watch.round_began = clock_now();
    probe_round_start(watch.round, purpose);
}

void network_watch_suspect(struct job *job)
{
    if (watch.warning || watch.is_explaining || !is_running_well(job))
        return;
    watch.has_new_suspicion = watch.round && probe_round_is_busy(watch.round);
    if (!watch.has_new_suspicion)
        start_round(job, PROBE_ROUND_SUSPICION);
}

static bool calls_for_probes(const struct job *job)
{
    if (job->world_count == 0 || job->nodes_in[NODE_READY] < 2)
        return false;
    const struct report_entry *cause = blame_find_cause(&job->report).cause;
    if (cause && !cause->node && blame_status(&job->report) == STATUS_TIME_LIMIT)
        return true;
    return !job->stop_signal && blame_suspects_network(&job->report);
}

bool network_watch_explain(struct job *job)
{
    if (!watch.is_explaining && calls_for_probes(job)) {
        watch.is_explaining = true;
        start_round(job, PROBE_ROUND_FAILURE);
    }
    return !watch.is_explaining || !probe_round_is_busy(watch.round);
}
