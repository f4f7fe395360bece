/* Connects the wire-up engines to the ranks and the launcher. */
#include "daemon/pmi_host.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "daemon/hardware.h"
#include "daemon/output.h"
#include "daemon/pmix_library.h"
#include "daemon/rank_diagnosis.h"
#include "daemon/second_claim.h"
#include "daemon/timeline.h"
#include "diagnose/last_words.h"
#include "diagnose/origin.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A question on its way to the launcher, or an answer that is owed to it. */
struct exchange {
    wireup_answered *answered;
    void *requester;
    struct link *link;
    uint32_t question;
    struct daemon *daemon;
    struct list fence; /* its words, if it is one */
    double asked_at;
};

static void on_answer(void *context, struct unpack *body)
{
    struct exchange *exchange = context;
    struct wireup answer = message_wireup_unpack(body);
    timeline_add_fence(exchange->daemon, &exchange->fence, exchange->asked_at);
    exchange->answered(exchange->requester, &answer);
    list_clear(&exchange->fence);
    wireup_clear(&answer);
    free(exchange);
}

static void ask(void *context, struct wireup *request, wireup_answered *answered, void *requester)
{
    struct daemon *daemon = context;
    struct exchange *exchange = memory_new(1, sizeof *exchange);
    *exchange = (struct exchange){
        .answered = answered, .requester = requester, .daemon = daemon, .asked_at = clock_now()};
    if (request->kind == WIREUP_FENCE)
        list_extend(&exchange->fence, request->words.items);
    struct buffer body = message_wireup_pack(request);
    wireup_clear(request);
    link_ask(daemon->link, MESSAGE_WIREUP, body, on_answer, exchange);
}

static void on_fetched(void *context, const struct wireup *answer)
{
    struct exchange *exchange = context;
    link_answer(exchange->link, exchange->question, message_wireup_pack(answer));
    free(exchange);
}

static void add_process(struct rank *rank, void *data)
{
    const struct message_process process = {daemon_rank_id(rank), rank->pid,
                                            rank->state == RANK_ENDED,
                                            spawn_exit_status(rank->wait_status)};
    message_process_pack(data, &process);
}

void pmi_host_answer_fetch(struct daemon *daemon, struct message *message)
{
    struct exchange *exchange = memory_new(1, sizeof *exchange);
    *exchange = (struct exchange){.link = daemon->link, .question = message->question};
    struct wireup request = message_wireup_unpack(&message->body);
    struct wireup answer = {.kind = WIREUP_GRANTED};
    if (request.kind == WIREUP_NOTIFY)
        server_raise_event(&request);
    else if (request.kind == WIREUP_PROCESSES)
        daemon_for_each_rank(daemon, add_process, &answer.data);
    if (request.kind == WIREUP_FETCH)
        server_fetch(&request, on_fetched, exchange);
    else
        on_fetched(exchange, &answer);
    wireup_clear(&answer);
    wireup_clear(&request);
}

static void on_joined(void *context)
{
    struct rank *rank = context;
    second_claim_check(rank);
    rank->progress = PROGRESS_JOINED;
}

static void on_depends_on_all(void *context)
{
    struct rank *rank = context;
    if (rank->last_protocol == PROTOCOL_PMI)
        rank->waits_since = clock_now();
    if (rank->local->announced_protocols & rank->last_protocol)
        return;
    rank->local->announced_protocols |= rank->last_protocol;
    const struct message_joined joined = {daemon_rank_id(rank), rank->last_protocol};
    link_send(rank->local->daemon->link, MESSAGE_JOINED, message_joined_pack(&joined));
}

static void on_finalized(void *context)
{
    struct rank *rank = context;
    rank->progress = PROGRESS_FINALIZED;
}

void pmi_host_signal_frozen(const struct rank *rank, int signal_number)
{
    /* It is not our child, so another process may have its id by now. */
    if (rank->frozen && getpgid(rank->frozen) == rank->pid)
        kill(rank->frozen, signal_number);
}

/* libpmix passes on equal messages of Open MPI only once for the node. So a rank that aborts
 * without a word is taken to be like one that has just spoken, or the last with the same code. */
static enum origin find_origin(struct rank *rank, int code, const char *message)
{
    struct local_world *local = rank->local;
    char *said = rank_diagnosis_read_stderr(rank);
    enum origin origin = origin_of_abort(said, message, code);
    free(said);
    if (origin == ORIGIN_UNKNOWN)
        origin = local->logged_origin;
    local->logged_origin = ORIGIN_UNKNOWN;
    if (origin != ORIGIN_UNKNOWN || code != local->last_abort_code)
        local->last_abort_origin = origin;
    local->last_abort_code = code;
    return local->last_abort_origin;
}

/* Its stack has been taken. */
static void release_from_abort(struct rank *rank)
{
    server_answer_abort(rank);
    if (rank->missed_signal && rank->frozen)
        pmi_host_signal_frozen(rank, SIGKILL);
    else if (rank->missed_signal && rank->state != RANK_ENDED)
        kill(-rank->pid, rank->missed_signal);
}

static void on_aborted(void *context, int code, const char *message)
{
    struct rank *rank = context;
    if (rank->pmi.has_aborted) {
        rank->frozen = rank->pmi_sender;
        pmi_host_signal_frozen(rank, SIGSTOP);
    }
    const struct message_aborted aborted = {daemon_rank_id(rank), code, message,
                                            find_origin(rank, code, message)};
    link_send(rank->local->daemon->link, MESSAGE_ABORTED, message_aborted_pack(&aborted));
    link_flush(rank->local->daemon->link, 0); /* before the rank ends and its peers notice */
    rank_diagnosis_examine_abort(rank, code, message, release_from_abort);
}

/* `rank` is NULL for the whole node. */
static bool shows_conversation(const struct daemon *daemon, const struct rank *rank)
{
    const uint32_t picked = daemon->bootstrap.traced_rank;
    const struct world *first = &daemon->worlds[0]->world;
    if (!daemon->wireup.conversed || picked == START_NO_RANK)
        return daemon->wireup.conversed != NULL;
    return rank ? rank->local->world.id == 0 && rank->number == picked
                : picked < first->size && first->node_of[picked] == daemon->bootstrap.node;
}

/* The worlds' names begin with the secret that admits a PMIx client. */
static void on_conversed(void *context, void *handle, bool is_reply, const char *text)
{
    struct daemon *daemon = context;
    const struct rank *rank = handle;
    if (!shows_conversation(daemon, rank))
        return;
    const char *name = daemon->worlds[0]->world.name;
    char *secret = text_copy_part(name, strcspn(name, "@"));
    struct buffer line = {0};
    if (rank)
        buffer_format(&line, "rank %u", rank->number);
    buffer_format(&line, "%s %s ", rank ? "" : "the node's ranks", is_reply ? "<-" : "->");
    for (const char *at = NULL; (at = strstr(text, secret)); text = at + strlen(secret))
        buffer_format(&line, "%.*sJOB", (int)(at - text), text);
    daemon_trace(daemon, "%s%.*s", buffer_text(&line), (int)strcspn(text, "\n"), text);
    buffer_clear(&line);
    free(secret);
}

static void on_timed(void *daemon, const char *what, double began)
{
    daemon_trace(daemon, "%s, in %.1f ms", what, (clock_now() - began) * 1000);
    timeline_add_for_node(daemon, what, began);
}

static void on_requested(void *daemon, void *context, const char *protocol, const char *request)
{
    struct rank *rank = context;
    if (!rank) {
        if (!shows_conversation(daemon, NULL))
            daemon_trace(daemon, "%s %s, for the whole node", protocol, request);
        return;
    }
    rank->last_protocol = text_equal(protocol, "PMIx") ? PROTOCOL_PMIX : PROTOCOL_PMI;
    rank->protocols |= rank->last_protocol;
    snprintf(rank->last_request, sizeof rank->last_request, "%s %s", protocol, request);
    if (!shows_conversation(daemon, rank))
        daemon_trace(daemon, "rank %u: %s", rank->number, rank->last_request);
}

static void on_log(void *context, const char *text)
{
    struct rank *rank = context;
    output_add_error(rank, text);
    char *fatal_error = last_words_fatal_error(text);
    if (fatal_error)
        text_replace(&rank->local->last_fatal_error, fatal_error);
    const enum origin origin = origin_of_abort(text, "", 0);
    if (origin != ORIGIN_UNKNOWN)
        rank->local->logged_origin = origin;
}

/* A client waits for each reply, so one always fits. If not, the client has stopped listening. */
static void on_reply(void *context, const char *bytes, size_t length)
{
    struct rank *rank = context;
    if (rank->waits_since > 0)
        timeline_add_for_rank(rank, "PMI barrier", rank->waits_since);
    rank->waits_since = 0;
    if (rank->pmi_readable && send(rank->pmi_fd, bytes, length, MSG_DONTWAIT) != (ssize_t)length)
        shutdown(rank->pmi_fd, SHUT_WR);
}

static void on_failed(void *daemon, const char *reason)
{
    daemon_report(daemon, pmix_library_explain(daemon, reason));
}

static bool has_room_for_pmix(void *daemon)
{
    struct finding *failure = daemon_reserve_descriptors(daemon, DESCRIPTORS_WITH_PMIX);
    const bool has_room = !failure;
    daemon_report(daemon, failure);
    return has_room;
}

static struct list list_libraries(void *daemon)
{
    return pmix_library_list(daemon);
}

void pmi_host_init(struct daemon *daemon)
{
    daemon->wireup = (struct pmi_callbacks){
        .context = daemon,
        .ask = ask,
        .joined = on_joined,
        .depends_on_all = on_depends_on_all,
        .finalized = on_finalized,
        .aborted = on_aborted,
        .requested = on_requested,
        .conversed = daemon->bootstrap.flags & BOOTSTRAP_TRACE_PMI ? on_conversed : NULL,
        .timed = on_timed,
        .log = on_log,
        .reply = on_reply,
        .failed = on_failed,
        .has_room_for_pmix = has_room_for_pmix};
}

void pmi_host_add_world(struct local_world *local)
{
    struct daemon *daemon = local->daemon;
    if (local->world.id == 0) {
        const char *name = local->world.name;
        server_configure(
            &(struct server_setup){.callbacks = &daemon->wireup,
                                   .job_name = text_format("%.*s@0", (int)strcspn(name, "@"), name),
                                   .node = daemon->bootstrap.node,
                                   .directory = daemon->bootstrap.private_directory,
                                   .topology = hardware_hwloc,
                                   .list_libraries = list_libraries});
    }
    local->store = store_create(&local->world, local->rank_count, &daemon->wireup);
    local->pmix =
        (struct server_world){.world = &local->world,
                              .ranks = memory_new(local->rank_count, sizeof(struct server_rank)),
                              .rank_count = local->rank_count,
                              .first_node_rank = local->first_node_rank,
                              .node_size = daemon->unended_ranks,
                              .oversubscribed = local->oversubscribed};
    if (*daemon->bootstrap.private_directory && local->rank_count > 0)
        local->pmix.directory =
            text_format("%s/%u", daemon->bootstrap.private_directory, local->world.id);
    for (uint32_t i = 0; i < local->rank_count; i++) {
        struct rank *rank = &local->ranks[i];
        local->pmix.ranks[i] = (struct server_rank){rank->number, rank, rank->cpus};
    }
    server_add_world(&local->pmix);
}

void pmi_host_remove_world(struct local_world *local)
{
    server_remove_world(&local->pmix);
    for (uint32_t i = 0; i < local->rank_count; i++)
        wire_clear(&local->ranks[i].pmi);
    store_destroy(local->store);
    free(local->pmix.ranks);
    free(local->pmix.directory);
    free(local->last_fatal_error);
}

static void close_socket(struct rank *rank)
{
    if (!rank->pmi_readable)
        return;
    loop_destroy(&rank->pmi_readable);
    file_close(&rank->pmi_fd);
}

/* As recv, and notes which process sent the bytes. */
static ssize_t receive(struct rank *rank, struct iovec room)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
    struct msghdr message = {.msg_iov = &room,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    const ssize_t got = recvmsg(rank->pmi_fd, &message, MSG_DONTWAIT);
    const struct cmsghdr *header = got > 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (header && header->cmsg_type == SCM_CREDENTIALS)
        rank->pmi_sender = ((const struct ucred *)CMSG_DATA(header))->pid;
    return got;
}

static void on_socket_readable(void *context)
{
    struct rank *rank = context;
    char bytes[16 * 1024];
    const ssize_t got = receive(rank, (struct iovec){bytes, sizeof bytes});
    struct error error;
    if (got > 0 && wire_receive(&rank->pmi, bytes, (size_t)got, &error) < 0) {
        daemon_report(rank->local->daemon, finding_create(STAGE_RUN, FINDING_PMI_PROTOCOL, "",
                                                          "rank %u broke the PMI protocol: %s",
                                                          rank->number, error.text));
        close_socket(rank);
    } else if (got == 0 || (got < 0 && errno != EAGAIN)) {
        close_socket(rank);
    }
}

int pmi_host_connect(struct rank *rank, int *fd)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    rank->pmi_fd = file_move_up(ends[0]);
    setsockopt(rank->pmi_fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
    *fd = ends[1];
    rank->pmi_readable = loop_on_readable(rank->pmi_fd, on_socket_readable, rank);
    rank->pmi = (struct wire_client){.callbacks = &rank->local->daemon->wireup,
                                     .handle = rank,
                                     .version = &wire_version_1,
                                     .world = &rank->local->world,
                                     .store = rank->local->store,
                                     .rank = rank->number};
    return 0;
}

void pmi_host_disconnect(struct rank *rank)
{
    if (rank->pmi_readable)
        on_socket_readable(rank);
    close_socket(rank);
}
