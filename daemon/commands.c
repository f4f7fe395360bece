/* What the daemon does with each message from the launcher. */
#include "daemon/commands.h"

#include "common/memory.h"
#include "daemon/cargo.h"
#include "daemon/ending.h"
#include "daemon/input.h"
#include "daemon/launch.h"
#include "daemon/output.h"
#include "daemon/pmi_host.h"
#include "daemon/ranks.h"
#include "daemon/survey.h"
#include "daemon/topology.h"

#include <signal.h>
#include <stdlib.h>

static void handle_world(struct daemon *daemon, struct message *message)
{
    struct local_world *local = memory_new(1, sizeof *local);
    local->daemon = daemon;
    world_unpack(&message->body, &local->world);
    message->body.failed |= local->world.id != daemon->world_count ||
                            daemon->orders.node >= local->world.node_names.count;
    daemon->worlds = memory_grow(daemon->worlds, daemon->world_count, sizeof(struct local_world *));
    daemon->worlds[daemon->world_count++] = local;
}

/* It concerns the world that was described last. */
static void handle_start(struct daemon *daemon, struct message *message)
{
    struct local_world *local =
        daemon->world_count ? daemon->worlds[daemon->world_count - 1] : NULL;
    if (!local || local->ranks) {
        message->body.failed = true;
        return;
    }
    local->start = start_unpack(&message->body);
    if (!message->body.failed)
        launch_ranks(local);
}

static void handle_signal(struct daemon *daemon, struct message *message)
{
    const int number = (int)unpack_below(&message->body, NSIG);
    if (number == SIGTSTP || number == SIGCONT)
        daemon->launcher_is_paused = number == SIGTSTP;
    ranks_signal(daemon, number);
}

static void handle_stop(struct daemon *daemon, struct message *message)
{
    ranks_stop(daemon, (int)unpack_below(&message->body, NSIG));
}

static void handle_finish(struct daemon *daemon, struct message *message)
{
    (void)message;
    ending_finish(daemon);
}

static void (*const handlers[MESSAGE_TYPE_COUNT])(struct daemon *, struct message *) = {
    [MESSAGE_WORLD] = handle_world,          [MESSAGE_START] = handle_start,
    [MESSAGE_INPUT] = input_receive,         [MESSAGE_OUTPUT_CREDIT] = output_receive_credit,
    [MESSAGE_SIGNAL] = handle_signal,        [MESSAGE_STOP] = handle_stop,
    [MESSAGE_FINISH] = handle_finish,        [MESSAGE_FETCH] = pmi_host_answer_fetch,
    [MESSAGE_STATUS] = survey_answer_status, [MESSAGE_PING] = survey_answer_ping,
    [MESSAGE_SURVEY] = survey_answer_facts,  [MESSAGE_INQUIRE] = survey_answer_inquiry,
    [MESSAGE_FILE] = cargo_receive,
};

static void on_received(void *daemon, struct message *message)
{
    if (handlers[message->type])
        handlers[message->type](daemon, message);
    else
        message->body.failed = true;
}

static void on_lost(void *daemon, const char *reason)
{
    ending_abandon(daemon, finding_create("link", "link-lost", "",
                                          "the daemon lost its link to the launcher: %s", reason));
}

static void on_silent(void *context, double seconds)
{
    struct daemon *daemon = context;
    const uint32_t timeout_ms = daemon->orders.node_timeout_ms;
    if (timeout_ms > 0 && seconds * 1000 >= timeout_ms && !daemon->launcher_is_paused)
        on_lost(daemon, "nothing arrived within --node-timeout");
}

void commands_serve(struct daemon *daemon, const struct route *route)
{
    static const struct link_handlers link_handlers = {on_received, on_silent, on_lost};
    daemon->link = link_create(route->in, route->out,
                               route->transport == TRANSPORT_STDIO ? NULL : &route->keys,
                               &link_handlers, daemon);
    link_keep_alive(daemon->link, daemon->orders.node_timeout_ms / 1000.0);
    pmi_host_init(daemon);

    struct shape shape = {0};
    if (daemon->orders.flags & ORDER_REPORT_SHAPE)
        shape = topology_shape();
    struct buffer ready = {0};
    shape_pack(&ready, &shape);
    finding_pack(&ready, route->fallbacks);
    finding_pack(&ready, route->broken_verbs);
    finding_pack(&ready, daemon->orders.warnings);
    link_send(daemon->link, MESSAGE_READY, &ready);
    free(shape.cpus);
}
