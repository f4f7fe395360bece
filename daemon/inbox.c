/* What the daemon does with each message from the launcher. */
#include "daemon/inbox.h"

#include "daemon/deaths.h"
#include "daemon/gpus.h"
#include "daemon/hardware.h"
#include "daemon/input.h"
#include "daemon/network_host.h"
#include "daemon/output.h"
#include "daemon/pmi_host.h"
#include "daemon/queries.h"
#include "daemon/ranks.h"
#include "daemon/relay_host.h"
#include "daemon/ship_receive.h"
#include "daemon/shutdown.h"
#include "daemon/stack_queries.h"
#include "daemon/terminal.h"
#include "daemon/usage.h"
#include "daemon/user_signals.h"
#include "daemon/worlds.h"

#include <signal.h>
#include <stdlib.h>

static void handle_signal(struct daemon *daemon, struct message *message)
{
    const int number = (int)message_number_unpack(&message->body, NSIG);
    if (number == SIGTSTP || number == SIGCONT) {
        daemon->launcher_is_paused = number == SIGTSTP;
        ranks_note_pause(daemon);
    }
    if (!user_signals_take(number))
        ranks_signal(daemon, number);
}

static void handle_stop(struct daemon *daemon, struct message *message)
{
    user_signals_stop(daemon, (int)message_number_unpack(&message->body, NSIG));
}

static void handle_finish(struct daemon *daemon, struct message *message)
{
    (void)message;
    shutdown_finish(daemon);
}

static void (*const handlers[MESSAGE_TYPE_COUNT])(struct daemon *, struct message *) = {
    [MESSAGE_WORLD] = worlds_receive_world,
    [MESSAGE_START] = worlds_receive_start,
    [MESSAGE_INPUT] = input_receive,
    [MESSAGE_OUTPUT_CREDIT] = output_receive_credit,
    [MESSAGE_SIGNAL] = handle_signal,
    [MESSAGE_STOP] = handle_stop,
    [MESSAGE_RESIZE] = terminal_resize,
    [MESSAGE_DEATH] = deaths_receive,
    [MESSAGE_RETIRE] = worlds_receive_retire,
    [MESSAGE_FINISH] = handle_finish,
    [MESSAGE_FETCH] = pmi_host_answer_fetch,
    [MESSAGE_STATUS] = queries_answer_status,
    [MESSAGE_PING] = queries_answer_ping,
    [MESSAGE_FACTS] = queries_answer_facts,
    [MESSAGE_DIAGNOSE] = queries_answer_diagnose,
    [MESSAGE_FILE] = ship_receive_piece,
    [MESSAGE_NETWORK] = network_host_describe,
    [MESSAGE_PEER_LISTEN] = network_host_listen,
    [MESSAGE_PEER_PROBE] = network_host_probe,
    [MESSAGE_RELAY_LISTEN] = relay_host_listen,
    [MESSAGE_RELAY_JOIN] = relay_host_join,
    [MESSAGE_PARCEL] = relay_host_receive,
    [MESSAGE_CHUNK] = relay_host_receive,
    [MESSAGE_STACKS] = stack_queries_answer,
};

static void on_received(void *daemon, struct message *message)
{
    if (handlers[message->type])
        handlers[message->type](daemon, message);
    else
        message->fault = "is not handled by the daemon";
}

static void on_lost(void *daemon, const char *reason)
{
    shutdown_abandon(daemon,
                     finding_create(STAGE_LINK, FINDING_LINK_LOST, "",
                                    "the daemon lost its link to the launcher: %s", reason));
}

/* A launcher may be stopped for any time, so only the silence of its host counts. */
static void on_silent(void *context, double seconds)
{
    struct daemon *daemon = context;
    const double timeout = daemon->bootstrap.node_timeout_ms / 1000.0;
    if (timeout > 0 && seconds >= timeout && route_host_is_silent(timeout))
        on_lost(daemon, "the launch host has not answered within --node-timeout");
}

void inbox_open(struct daemon *daemon, const struct route *route)
{
    static const struct link_handlers link_handlers = {on_received, on_silent, on_lost};
    daemon->link = link_create(route->in, route->out,
                               route->transport == TRANSPORT_STDIO ? NULL : &route->keys,
                               &link_handlers, daemon);
    link_keep_alive(daemon->link, daemon->bootstrap.node_timeout_ms / 1000.0);
    pmi_host_init(daemon);

    struct message_ready ready = {.fallbacks = route->fallbacks,
                                  .broken_verbs = route->broken_verbs,
                                  .warnings = daemon->bootstrap.warnings};
    if (daemon->bootstrap.flags & BOOTSTRAP_REPORT_TOPOLOGY)
        ready.topology = hardware_topology();
    if (daemon->bootstrap.flags & BOOTSTRAP_REPORT_GPUS)
        ready.gpus = gpus_describe(&daemon->bootstrap.environment);
    if (daemon->bootstrap.flags & BOOTSTRAP_REPORT_DEVICES)
        ready.special_device = hardware_find_special_device();
    if (daemon->bootstrap.flags & BOOTSTRAP_REPORT_USAGE)
        usage_watch(daemon);
    link_send(daemon->link, MESSAGE_READY, message_ready_pack(&ready));
    free(ready.topology.cpus);
    free(ready.special_device);
    gpus_clear(&ready.gpus);
}
