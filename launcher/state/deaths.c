/* Tells survivors of a death, and decides whether they have survived it. */
#include "launcher/state/deaths.h"

#include <signal.h>

#include "common/memory.h"
#include "launcher/report/blame.h"
#include "launcher/state/node_send.h"
#include "protocol/timeouts.h"

bool deaths_are_survivable(const struct job *job)
{
    return job->options.survives_deaths && job->phase == JOB_RUNNING && !job->doomed &&
           job->rank_tables[0]->someone_waits;
}

void deaths_announce(const struct rank *rank, int status)
{
    const struct job *job = rank->table->job;
    if (job->doomed || !(job->options.survives_deaths || job->options.signals_deaths))
        return;
    const struct message_process dead = {
        .id = {rank->table->world.id, rank->number}, .has_ended = true, .status = status};
    struct buffer body = {0};
    message_process_pack(&body, &dead);
    node_broadcast(job, MESSAGE_DEATH, body);
    exchange_note_death(job->parts.exchange, &rank->table->world, rank->number);
}

void deaths_announce_node(const struct node *node)
{
    struct job *job = node->job;
    plan_lose_host(&job->plan, node->id);
    exchange_forget_node(job->parts.exchange, node->id);
    for (uint32_t i = 0; i < job->world_count; i++) {
        const struct rank_table *table = job->rank_tables[i];
        for (uint32_t k = 0; k < table->world.size; k++)
            if (table->world.node_of[k] == node->id && !table->ranks[k].ended)
                deaths_announce(&table->ranks[k], STATUS_SIGNAL_BASE + SIGKILL);
    }
}

void deaths_note_survivor(struct job *job)
{
    if (job->doomed || job->recent_death_count == 0)
        return;
    for (size_t i = 0; i < job->recent_death_count; i++)
        blame_close(job->recent_deaths[i], 0, "the other ranks went on without it (--with-ft)");
    job->recent_death_count = 0;
    job_say_warnings_soon(job);
}

static void on_survival_time(void *context)
{
    struct job *job = context;
    if (job->ranks_running > 0)
        deaths_note_survivor(job);
}

void deaths_await_survival(struct job *job, struct report_entry *failure)
{
    job->recent_deaths =
        memory_grow(job->recent_deaths, job->recent_death_count, sizeof(struct report_entry *));
    job->recent_deaths[job->recent_death_count++] = failure;
    if (!job->survival_wait)
        job->survival_wait = loop_timer(on_survival_time, job);
    loop_start_after(job->survival_wait, SURVIVAL_TIME);
}
