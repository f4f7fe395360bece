/* Connects the wire-up engines to the ranks and the launcher. */
#include "daemon/pmi_host.h"

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "daemon/descriptors.h"
#include "daemon/output.h"
#include "daemon/postmortem.h"
#include "daemon/ranks.h"
#include "daemon/topology.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A question on its way to the launcher, or an answer that is owed to it. */
struct exchange {
    wireup_answered *answered;
    void *asker;
    struct link *link;
    uint32_t question;
};

static void on_answer(void *context, struct unpack *body)
{
    struct exchange *exchange = context;
    struct wireup answer = wireup_unpack(body);
    exchange->answered(exchange->asker, &answer);
    wireup_clear(&answer);
    free(exchange);
}

static void ask(void *context, struct wireup *request, wireup_answered *answered, void *asker)
{
    const struct daemon *daemon = context;
    struct exchange *exchange = memory_new(1, sizeof *exchange);
    *exchange = (struct exchange){.answered = answered, .asker = asker};
    struct buffer body = {0};
    wireup_pack(&body, request);
    wireup_clear(request);
    link_ask(daemon->link, MESSAGE_WIREUP, &body, on_answer, exchange);
}

static void on_fetched(void *context, const struct wireup *answer)
{
    struct exchange *exchange = context;
    struct buffer body = {0};
    wireup_pack(&body, answer);
    link_answer(exchange->link, exchange->question, &body);
    free(exchange);
}

void pmi_host_answer_fetch(struct daemon *daemon, struct message *message)
{
    struct exchange *exchange = memory_new(1, sizeof *exchange);
    *exchange = (struct exchange){.link = daemon->link, .question = message->question};
    struct wireup request = wireup_unpack(&message->body);
    server_fetch(&request, on_fetched, exchange);
    wireup_clear(&request);
}

static void on_joined(void *context)
{
    struct rank *rank = context;
    rank->progress = PROGRESS_JOINED;
}

static void on_depends_on_all(void *context)
{
    const struct rank *rank = context;
    if (rank->local->someone_depends_on_all)
        return;
    rank->local->someone_depends_on_all = true;
    struct buffer body = daemon_about_rank(rank);
    link_send(rank->local->daemon->link, MESSAGE_JOINED, &body);
}

static void on_finalized(void *context)
{
    struct rank *rank = context;
    rank->progress = PROGRESS_FINALIZED;
}

static void on_aborted(void *context, int code, const char *message)
{
    struct rank *rank = context;
    if (rank->pmi.has_aborted)
        ranks_freeze(rank);
    struct buffer body = daemon_about_rank(rank);
    pack_u32(&body, (uint32_t)code);
    pack_text(&body, message);
    link_send(rank->local->daemon->link, MESSAGE_ABORTED, &body);
    link_flush(rank->local->daemon->link, 0); /* before the rank ends and its peers notice */
    postmortem_examine_abort(rank);
}

static void on_requested(void *daemon, void *context, const char *protocol, const char *request)
{
    struct rank *rank = context;
    if (!rank) {
        daemon_trace(daemon, "%s %s, for the whole node", protocol, request);
        return;
    }
    snprintf(rank->last_request, sizeof rank->last_request, "%s %s", protocol, request);
    daemon_trace(daemon, "rank %u: %s", rank->number, rank->last_request);
}

static void on_log(void *rank, const char *text)
{
    output_add_error(rank, text);
}

/* A client waits for each reply, so one always fits. If not, the client has stopped listening. */
static void on_reply(void *context, const char *bytes, size_t length)
{
    const struct rank *rank = context;
    if (rank->pmi_fd >= 0 && send(rank->pmi_fd, bytes, length, MSG_DONTWAIT) != (ssize_t)length)
        shutdown(rank->pmi_fd, SHUT_WR);
}

static void on_failed(void *daemon, const char *reason)
{
    daemon_report(daemon, finding_create("daemon", "pmix-failed", "libpmix", "%s", reason));
}

static bool may_relay(void *daemon)
{
    struct finding *failure = descriptors_reserve(daemon, DESCRIPTORS_WITH_GATE);
    const bool has_room = !failure;
    daemon_report(daemon, failure);
    return has_room;
}

void pmi_host_init(struct daemon *daemon)
{
    daemon->wireup = (struct wireup_host){.context = daemon,
                                          .ask = ask,
                                          .joined = on_joined,
                                          .depends_on_all = on_depends_on_all,
                                          .finalized = on_finalized,
                                          .aborted = on_aborted,
                                          .requested = on_requested,
                                          .log = on_log,
                                          .reply = on_reply,
                                          .failed = on_failed,
                                          .may_relay = may_relay};
}

void pmi_host_add_world(struct local_world *local)
{
    struct daemon *daemon = local->daemon;
    if (local->world.id == 0) {
        const char *name = local->world.name;
        server_configure(
            &(struct server_setup){.host = &daemon->wireup,
                                   .job_name = text_format("%.*s@0", (int)strcspn(name, "@"), name),
                                   .node = daemon->orders.node,
                                   .directory = daemon->orders.private_directory,
                                   .topology = topology_get});
    }
    local->store = store_create(&local->world, local->rank_count, &daemon->wireup);
    local->pmix =
        (struct server_world){.world = &local->world,
                              .ranks = memory_new(local->rank_count, sizeof(struct server_rank)),
                              .rank_count = local->rank_count,
                              .oversubscribed = local->oversubscribed};
    for (uint32_t i = 0; i < local->rank_count; i++) {
        struct rank *rank = &local->ranks[i];
        local->pmix.ranks[i] = (struct server_rank){rank->number, rank, rank->cpus};
    }
    server_add_world(&local->pmix);
}

static void close_socket(struct rank *rank)
{
    loop_destroy(&rank->pmi_readable);
    file_close(&rank->pmi_fd);
}

/* As recv, and notes which process has spoken. */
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
        rank->pmi_speaker = ((const struct ucred *)CMSG_DATA(header))->pid;
    return got;
}

static void on_socket_readable(void *context)
{
    struct rank *rank = context;
    char bytes[16 * 1024];
    const ssize_t got = receive(rank, (struct iovec){bytes, sizeof bytes});
    struct error error;
    if (got > 0 && wire_receive(&rank->pmi, bytes, (size_t)got, &error) < 0) {
        daemon_report(rank->local->daemon, finding_create("run", "pmi-protocol", "",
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
    rank->pmi = (struct wire_client){.host = &rank->local->daemon->wireup,
                                     .handle = rank,
                                     .world = &rank->local->world,
                                     .store = rank->local->store,
                                     .rank = rank->number};
    return 0;
}

void pmi_host_disconnect(struct rank *rank)
{
    if (rank->pmi_fd >= 0)
        on_socket_readable(rank);
    close_socket(rank);
}
