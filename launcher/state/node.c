/* One node's states, and the deadlines and failures that move it between them. */
#include "launcher/state/node.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "launcher/state/deaths.h"
#include "protocol/message_name.h"
#include "protocol/timeouts.h"
#include "transport/address.h"

static const struct {
    const char *name;
    const char *awaited; /* what has not happened if the start times out in this state */
} states[NODE_STATE_COUNT] = {
    [NODE_UNUSED] = {"not needed", NULL},
    [NODE_QUEUED] = {"waiting for its turn to start", NULL},
    [NODE_STARTING] = {"starting its keeper", "no word from minirun's keeper"},
    [NODE_KEEPER_UP] = {"starting its daemon",
                        "the keeper runs, but the daemon has not called back"},
    [NODE_LINKED] = {"reporting in", "the daemon is linked, but has not reported ready"},
    [NODE_READY] = {"ready", NULL},
    [NODE_DONE] = {"done", NULL},
    [NODE_FAILED] = {"failed", NULL},
};

const char *node_state_name(const struct node *node)
{
    return states[node->state].name;
}

const char *node_transport_name(const struct node *node)
{
    static const char *const names[] = {[TRANSPORT_RDMA] = "rdma", [TRANSPORT_TCP] = "tcp"};
    if (!node->link)
        return NULL;
    return node->transport == TRANSPORT_STDIO ? finding_stage_name(node->starter->stage)
                                              : names[node->transport];
}

static bool is_over(const struct node *node)
{
    return node->state == NODE_DONE || node->state == NODE_FAILED;
}

static void set_state(struct node *node, enum node_state state)
{
    struct job *job = node->job;
    job->nodes_in[node->state]--;
    job->nodes_in[state]++;
    node->state = state;
    if (state != NODE_QUEUED)
        trace_node_state(job->parts.trace, node->id, node_state_name(node), is_over(node));
    if (!states[state].awaited)
        loop_stop(node->deadline);
    job_advance(job);
}

static void set_keeper_alive(struct node *node, bool alive)
{
    node->job->keepers_alive += (uint32_t)alive - (uint32_t)node->keeper_alive;
    node->keeper_alive = alive;
    job_advance(node->job);
}

void node_set_preparing(struct node *node, bool preparing)
{
    node->job->nodes_preparing += (uint32_t)preparing - (uint32_t)node->preparing;
    node->preparing = preparing;
    job_advance(node->job);
}

static void end(struct node *node, enum node_state state)
{
    link_close(node->link);
    set_state(node, state);
    node_set_preparing(node, false);
    rank_table_forget_node(node);
    console_forget_node(node->job->parts.console, node->id);
}

void node_blame(struct node *node, struct finding *findings, enum account account)
{
    if (node->failure) {
        blame_revise(node->failure, findings, account);
    } else if (is_over(node) || node->job->stop_signal) {
        /* Whatever interrupted us, such as a batch system, has probably hit the nodes as well. */
        finding_destroy(findings);
    } else {
        node->failure = job_may_skip_nodes(node->job)
                            ? job_note_survivable(node->job, node->host->name, findings)
                            : job_note(node->job, node->host->name, findings);
        node->failure->account = account;
    }
}

static bool has_lost_our_address(const struct node *node)
{
    return node->launch_host_address && !address_is_own(node->launch_host_address);
}

/* Once as a warning and once as a failure, however many nodes it cuts off. */
static void note_lost_address(const struct node *node, bool is_failure)
{
    static struct list noted[2];
    const char *address = node->launch_host_address;
    if (list_contains(&noted[is_failure], address))
        return;
    list_add(&noted[is_failure], address);
    struct finding *finding = finding_create(
        STAGE_LINK, FINDING_ADDRESS_LOST, address, "the launch host has lost its address %s, %s",
        address, is_failure ? "and the links that used it" : "which links use; still waiting");
    if (is_failure && node->transport != TRANSPORT_STDIO)
        finding_detail(finding, DETAIL_TRY, "name a lasting address with --iface ADDRESS/32");
    job_note(node->job, NULL, is_failure ? finding : finding_as_warning(finding));
}

void node_fail(struct node *node, struct finding *findings, enum account account)
{
    if ((findings->stage == STAGE_LINK || findings->stage == STAGE_SSH ||
         findings->kind == FINDING_NODE_SILENT) &&
        !is_over(node) && !node->job->stop_signal && has_lost_our_address(node)) {
        finding_destroy(findings);
        note_lost_address(node, true);
        node_drop(node);
        return;
    }
    const bool is_survivable =
        node->state == NODE_READY && !node->failure && deaths_are_survivable(node->job);
    if (is_survivable) {
        node->failure = job_note_survivable(node->job, node->host->name, findings);
        node->failure->account = account;
        deaths_await_survival(node->job, node->failure);
        link_close(node->link);
        deaths_announce_node(node);
    } else {
        node_blame(node, findings, account);
    }
    if (is_over(node))
        return;
    end(node, NODE_FAILED);
    loop_start_after(node->deadline, KEEPER_REPORT_WAIT);
}

void node_abandon(struct node *node)
{
    if (node->keeper_alive)
        node->starter->abandon(node);
}

void node_drop(struct node *node)
{
    if (node->state == NODE_UNUSED || is_over(node))
        return;
    end(node, NODE_DONE);
    node_abandon(node);
}

void node_finish(struct node *node)
{
    end(node, NODE_DONE);
}

static void accept_keeper_report(struct node *node)
{
    struct finding *findings = node->keeper_report.findings;
    node->keeper_report.findings = NULL;
    if (findings)
        node_fail(node, findings, ACCOUNT_CERTAIN);
}

static struct finding *describe_start_timeout(const struct node *node)
{
    const enum stage stage = node->state == NODE_STARTING ? node->starter->stage : STAGE_DAEMON;
    struct finding *failure = finding_create(
        stage, FINDING_START_TIMEOUT, "", "timed out after %g s (--start-timeout): %s",
        node->job->options.start_timeout, states[node->state].awaited);
    finding_detail(failure, DETAIL_STARTED_BY, "%s", finding_stage_name(node->starter->stage));
    finding_quote(failure, buffer_text(&node->keeper_report.other_text));
    if (node->state == NODE_STARTING && node->starter->explain_timeout)
        node->starter->explain_timeout(node, failure);
    return failure;
}

/* The start has taken too long, or a failed node's keeper has had its time to say why. */
static void on_deadline(void *context)
{
    struct node *node = context;
    accept_keeper_report(node);
    if (!is_over(node))
        node_fail(node, describe_start_timeout(node), ACCOUNT_CERTAIN);
    node_abandon(node);
}

int node_create_all(struct job *job, node_starter_chooser *choose, struct error *error)
{
    job->nodes = memory_new(job->plan.host_count, sizeof *job->nodes);
    for (uint32_t id = 0; id < job->plan.host_count; id++) {
        struct node *node = &job->nodes[id];
        *node = (struct node){.job = job,
                              .id = id,
                              .host = &job->plan.hosts[id],
                              .deadline = loop_timer(on_deadline, node)};
        node->starter = choose(job, node->host);
        randombytes_buf(node->token, sizeof node->token);
        randombytes_buf(node->report_token, sizeof node->report_token);
        job->nodes_in[NODE_UNUSED]++;
        job->node_count++;
        if (job->options.transport == LINK_SSH && !node->starter->offers_stdio)
            return error_set(error,
                             "--transport ssh needs --launcher ssh, but %s would be started by %s",
                             node->host->name, finding_stage_name(node->starter->stage));
    }
    return 0;
}

void node_enqueue(struct node *node)
{
    set_state(node, NODE_QUEUED);
    set_keeper_alive(node, false);
    if (node->id < node->job->first_queued)
        node->job->first_queued = node->id;
}

struct node *node_first_queued(struct job *job)
{
    while (job->nodes[job->first_queued].state != NODE_QUEUED)
        job->first_queued++;
    return &job->nodes[job->first_queued];
}

void node_begin_start(struct node *node)
{
    set_state(node, NODE_STARTING);
    set_keeper_alive(node, true);
    node->started_at = clock_now();
    loop_start_after(node->deadline, node->job->options.start_timeout);
}

void node_hear(struct node *node, const char *bytes, size_t length)
{
    keeper_report_read(&node->keeper_report, bytes, length);
    if (node->state == NODE_STARTING && node->keeper_report.version)
        set_state(node, NODE_KEEPER_UP);
    for (size_t i = 0; i < node->keeper_report.trace.count; i++)
        trace_event(node->job->parts.trace, node->id, "%s", node->keeper_report.trace.items[i]);
    list_clear(&node->keeper_report.trace);
    /* Before the link, a starter that sees the keeper end may yet try another way. */
    if (node->state > NODE_KEEPER_UP || !node->starter->offers_stdio)
        accept_keeper_report(node);
}

void node_forget_heard(struct node *node)
{
    keeper_report_clear(&node->keeper_report);
}

void node_share_token(struct node *node, const struct node *other)
{
    memmove(node->token, other->token, sizeof node->token);
}

void node_keeper_gone(struct node *node, struct finding *reason)
{
    const char *version = node->keeper_report.version;
    set_keeper_alive(node, false);
    accept_keeper_report(node);
    if (version && !text_equal(version, PROTOCOL_VERSION)) {
        finding_destroy(reason);
        reason =
            finding_create(STAGE_DAEMON, FINDING_VERSION_MISMATCH, version,
                           "minirun is version %s there, but " PROTOCOL_VERSION " here", version);
        const bool could_ship = node->starter->stage == STAGE_SSH && !node->job->options.ship;
        finding_detail(reason, DETAIL_TRY,
                       "install this version there, or name it with --node-install%s",
                       could_ship ? ", or add --ship" : "");
    }
    /* The link on ssh's stdio ends first, but ssh says why. */
    struct finding *known = node->failure ? node->failure->findings : NULL;
    if (reason && reason->stage == STAGE_SSH && known && known->kind == FINDING_LINK_LOST &&
        !*known->evidence)
        finding_quote(known, reason->evidence);
    if (reason)
        node_fail(node, reason, ACCOUNT_GUESS);
}

void node_hand_over(struct node *node, const struct starter *other)
{
    if (node->state > NODE_KEEPER_UP) {
        node_keeper_gone(node, NULL);
        return;
    }
    node_forget_heard(node);
    node->starter = other;
    node_enqueue(node);
}

bool node_begin_keeper_call(struct node *node, const uint8_t *report_token)
{
    if (sodium_memcmp(report_token, node->report_token, KEY_SIZE) != 0)
        return false;
    randombytes_buf(node->report_token, KEY_SIZE);
    node->job->keepers_alive++;
    return true;
}

void node_end_keeper_call(struct node *node)
{
    node->job->keepers_alive--;
    job_advance(node->job);
}

void node_on_link_lost(void *context, const char *reason)
{
    struct node *node = context;
    struct finding *failure = finding_create(STAGE_LINK, FINDING_LINK_LOST, "",
                                             "the %s link to minirun's daemon broke: %s",
                                             node_transport_name(node), reason);
    if (link_was_malformed(node->link) && node->transport == TRANSPORT_STDIO &&
        node->starter->logs_in)
        finding_detail(failure, DETAIL_TRY,
                       "see whether a login script there leaves a process that prints on stdout");
    node_fail(node, failure, ACCOUNT_GUESS);
}

/* A site that needs a long --start-timeout is slow to start libpmix too, and its daemons are silent
 * meanwhile. */
static double silence_warning_time(const struct options *options)
{
    const double scaled = SILENCE_WARNING_TIME * options->start_timeout / DEFAULT_START_TIMEOUT;
    return MAX(SILENCE_WARNING_TIME, MIN(scaled, (double)DEFAULT_NODE_TIMEOUT / 2));
}

void node_on_link_silent(void *context, double seconds)
{
    struct node *node = context;
    const double timeout = node->job->options.node_timeout;
    const double warning_time = silence_warning_time(&node->job->options);
    if (seconds > HEARTBEAT_INTERVAL) /* one beat may be missed by chance */
        node->silent_at = clock_now();
    if (timeout > 0 && seconds >= timeout) {
        struct finding *failure =
            finding_create(STAGE_LINK, FINDING_NODE_SILENT, "",
                           "the %s link has been silent for %g s (--node-timeout)",
                           node_transport_name(node), timeout);
        finding_detail(failure, DETAIL_TRY,
                       "check the node and its network; if it runs, it ends its own ranks");
        node_fail(node, failure, ACCOUNT_CERTAIN);
    } else if (seconds >= warning_time && !node->warned_of_silence) {
        node->warned_of_silence = true;
        if (has_lost_our_address(node))
            note_lost_address(node, false);
        else
            job_note(node->job, node->host->name,
                     finding_as_warning(finding_create(STAGE_LINK, FINDING_NODE_SILENT, "",
                                                       "no word for %g s; still waiting",
                                                       warning_time)));
        job_say_warnings_soon(node->job);
    }
}

static const char *why_this_transport(const struct node *node)
{
    if (node->job->options.transport != LINK_AUTO)
        return "as --transport says";
    if (node->starter->is_local)
        return "as it is on the launch host";
    if (node->transport == TRANSPORT_TCP &&
        !(node->job->bootstrap.transports & 1U << TRANSPORT_RDMA))
        return "as the launch host has no RDMA to offer";
    return "the best that works there";
}

/* The trace's own messages would only double its lines. */
static void trace_message(void *context, bool is_sent, enum message_type type, uint32_t question,
                          size_t length)
{
    const struct node *node = context;
    const struct job *job = node->job;
    const uint32_t rank = job->options.traced_rank;
    const struct world *world = job->world_count ? &job->rank_tables[0]->world : NULL;
    if (type == MESSAGE_TRACE || type == MESSAGE_SPAN ||
        (rank != START_NO_RANK &&
         (!world || rank >= world->size || world->node_of[rank] != node->id)))
        return;
    char *number = question ? text_format(", question %u", question) : text_copy("");
    trace_event(job->parts.trace, node->id, "%s %s, %zu byte%s%s",
                is_sent ? "<- launcher:" : "-> launcher:", message_name(type), length,
                text_plural(length), number);
    free(number);
}

void node_link(struct node *node, enum transport transport, int fd, const struct link_keys *keys,
               const struct link_handlers *handlers)
{

    const char *ssh_client = node->starter->logs_in ? node->keeper_report.ssh_client : NULL;
    if (transport == TRANSPORT_TCP)
        node->launch_host_address = address_of_socket(fd);
    else if (transport == TRANSPORT_STDIO && ssh_client && address_is_own(ssh_client))
        node->launch_host_address = text_copy(ssh_client);
    node->transport = transport;
    node->link = link_create(fd, fd, keys, handlers, node);
    if (node->job->options.traced_wires & WIRE_LINK)
        link_observe(node->link, trace_message);
    link_keep_alive(node->link, node->job->options.node_timeout);
    trace_event(node->job->parts.trace, node->id, "its daemon has %s; the link is %s, %s",
                keys ? "shown its ticket" : "said hello", node_transport_name(node),
                why_this_transport(node));
    set_state(node, NODE_LINKED);
}

void node_add_fallbacks(struct node *node, struct finding *fallbacks)
{
    finding_append(&node->fallbacks, fallbacks);
}

void node_set_ready(struct node *node, struct message_ready ready)
{
    node->host->topology = ready.topology;
    node->gpus = ready.gpus;
    node->special_device = ready.special_device;
    node->broken_verbs = ready.broken_verbs;
    node->start_was_paused = loop_counts_from(node->started_at) > node->started_at;
    node_add_fallbacks(node, ready.fallbacks);
    for (const struct finding *reason = node->fallbacks; reason; reason = reason->next) {
        struct finding *notice = finding_copy_one(reason);
        text_replace(&notice->message,
                     text_format("linked by %s, not %s: %s", node_transport_name(node),
                                 finding_stage_name(reason->stage), reason->message));
        if (node->start_was_paused)
            finding_detail(notice, DETAIL_NOTE,
                           "minirun was stopped meanwhile, which may be the only reason");
        trace_event(node->job->parts.trace, node->id, "%s", notice->message);
        job_note(node->job, node->host->name, finding_as_warning(notice))->told =
            finding_find_detail(reason, DETAIL_IS_USUAL) != NULL;
    }
    job_note(node->job, node->host->name, ready.warnings);
    node->ready_at = clock_now();
    set_state(node, NODE_READY);
}

bool node_any_was_busy(const struct job *job)
{
    bool was_busy = false;
    for (const struct node *node = job->nodes; node < job->nodes + job->node_count; node++)
        if (node->state == NODE_READY && (node->ranks_running > 0 || job->phase == JOB_FINISHING))
            was_busy |= link_was_busy(node->link);
    return was_busy;
}

bool node_any_was_silent(const struct job *job, double seconds)
{
    const double since = clock_now() - seconds;
    for (const struct node *node = job->nodes; node < job->nodes + job->node_count; node++)
        if (node->state == NODE_READY && node->silent_at > 0 && node->silent_at > since)
            return true;
    return false;
}
