/* Open MPI waits for a PMIx event. MPICH waits for SIGUSR1, and then asks PMI who has died. */
#include "daemon/deaths.h"

#include "common/file.h"
#include "common/text.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static bool catches(pid_t pid, int signal_number)
{
    char *path = text_format("/proc/%d/status", pid);
    char *mask = file_field(path, "SigCgt");
    const bool is_caught = strtoull(mask, NULL, 16) >> (signal_number - 1) & 1;
    free(mask);
    free(path);
    return is_caught;
}

/* The signal would kill a wrapper script, and any program that does not expect it. */
static void signal_survivor(const struct rank *rank)
{
    if (rank->state == RANK_RUNNING && rank->progress == PROGRESS_JOINED && rank->pmi_sender > 0 &&
        getpgid(rank->pmi_sender) == rank->pid && catches(rank->pmi_sender, SIGUSR1))
        kill(rank->pmi_sender, SIGUSR1);
}

void deaths_receive(struct daemon *daemon, struct message *message)
{
    const struct message_process dead = message_process_unpack(&message->body);
    /* A node that is starting for a spawn has not heard of any world yet. */
    struct local_world *local = daemon_find_world(daemon, dead.id.world);
    if (message->body.failed || !local || !local->store)
        return;
    struct rank *own = NULL;
    for (struct rank *rank = local->ranks; rank < local->ranks + local->rank_count; rank++)
        own = rank->number == dead.id.rank ? rank : own;
    store_note_death(local->store, dead.id.rank, own ? &own->pmi : NULL);
    if (local->start.flags & START_RAISE_DEATHS)
        server_raise_death(&local->world, dead.id.rank, dead.status);
    for (uint32_t i = 0; i < local->rank_count && (local->start.flags & START_SIGNAL_DEATHS); i++)
        signal_survivor(&local->ranks[i]);
}
