/* The life of a world on this node. */
#include "daemon/worlds.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "daemon/blocking.h"
#include "daemon/launch.h"
#include "daemon/output.h"
#include "daemon/pmi_host.h"
#include "daemon/program.h"
#include "daemon/traceback.h"
#include "stacks/stacks.h"

#include <stdlib.h>

#define RETIRE_POLL_INTERVAL 0.1

/* Directories are removed one at a time, since each removal takes a thread. */
static struct {
    struct watch *poll;
    struct blocking_call removal;
    char *directory; /* NULL unless it is being removed */
} retiring;

void worlds_receive_world(struct daemon *daemon, struct message *message)
{
    struct local_world *local = memory_new(1, sizeof *local);
    local->daemon = daemon;
    local->world = message_world_unpack(&message->body);
    const uint32_t count = daemon->world_count;
    message->body.failed |=
        (count ? local->world.id <= daemon->worlds[count - 1]->world.id : local->world.id != 0) ||
        daemon->bootstrap.node >= local->world.node_names.count ||
        local->world.policy.count != POLICY_COUNT;
    daemon->worlds = memory_grow(daemon->worlds, count, sizeof(struct local_world *));
    daemon->worlds[daemon->world_count++] = local;
}

void worlds_receive_start(struct daemon *daemon, struct message *message)
{
    struct local_world *local =
        daemon->world_count ? daemon->worlds[daemon->world_count - 1] : NULL;
    if (!local || local->ranks) {
        message->fault = "came out of turn";
        return;
    }
    local->start = message_start_unpack(&message->body);
    if (!message->body.failed)
        launch_ranks(local);
}

/* Nothing that is under way refers to its ranks. A process that one has left behind may hold its
 * pipes, and so the world, until the job ends. */
static bool is_at_rest(const struct local_world *local)
{
    for (const struct rank *rank = local->ranks; rank < local->ranks + local->rank_count; rank++)
        if (!rank->end_is_told || !output_has_ended(rank) || rank->pmi.awaits_reply ||
            rank->failure_stack)
            return false;
    return stacks_are_idle();
}

static void destroy(struct local_world *local)
{
    pmi_host_remove_world(local);
    for (struct rank *rank = local->ranks; rank < local->ranks + local->rank_count; rank++) {
        output_clear(rank);
        traceback_forget(rank);
    }
    for (uint32_t i = 0; i < local->world.app_count; i++)
        program_clear(&local->programs[i]);
    free(local->programs);
    free(local->ranks);
    message_start_clear(&local->start);
    world_clear(&local->world);
    free(local);
}

static void remove_directory(void *unused)
{
    (void)unused;
    file_remove_tree(retiring.directory);
}

static void on_removed(void *unused)
{
    (void)unused;
    text_replace(&retiring.directory, NULL);
    loop_trigger(retiring.poll);
}

static void retire(struct daemon *daemon, uint32_t at)
{
    struct local_world *local = daemon->worlds[at];
    if (local->pmix.directory && server_is_started())
        retiring.directory = text_copy(local->pmix.directory);
    link_answer(daemon->link, local->retire_question, NO_BODY);
    memory_remove(daemon->worlds, daemon->world_count--, at, sizeof(struct local_world *));
    destroy(local);
    if (!retiring.directory)
        return;
    retiring.removal = (struct blocking_call){.work = remove_directory, .done = on_removed};
    blocking_start(daemon, &retiring.removal, retiring.directory);
}

static void retire_those_at_rest(void *context)
{
    struct daemon *daemon = context;
    for (uint32_t i = daemon->world_count; i-- > 1 && !retiring.directory;) {
        if (!daemon->worlds[i]->retire_question)
            continue;
        if (is_at_rest(daemon->worlds[i]))
            retire(daemon, i);
        else
            loop_start_after(retiring.poll, RETIRE_POLL_INTERVAL);
    }
}

void worlds_receive_retire(struct daemon *daemon, struct message *message)
{
    struct local_world *local =
        daemon_find_world(daemon, message_number_unpack(&message->body, UINT32_MAX));
    message->body.failed |= !local || !local->ranks || local->world.id == 0;
    if (!local || message->body.failed)
        return;
    local->retire_question = message->question;
    if (!retiring.poll)
        retiring.poll = loop_timer(retire_those_at_rest, daemon);
    retire_those_at_rest(daemon);
}
