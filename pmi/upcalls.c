/* What libpmix asks of the daemon. */
#include "pmi/upcalls.h"

#include "common/loop.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/thread.h"
#include "pmi/events.h"
#include "pmi/groups.h"
#include "pmi/query.h"
#include "pmi/spawn_request.h"
#include "pmi/values.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

static const struct pmi_callbacks *callbacks;
static const struct server_worlds *worlds;

/* One upcall, on its way from libpmix's thread through the loop and back. */
struct upcall {
    const char *name;
    pmix_proc_t caller; /* unset if the whole node is asking */
    void (*tell_daemon)(void *rank, const struct upcall *upcall); /* if NULL, ask the launcher */
    struct wireup request;
    /* For a fetch from another node. The launcher times fences and lookups. */
    pmix_proc_t owner;
    uint32_t timeout;
    struct watch *deadline; /* NULL unless it is among the open fetches */
    LIST_ENTRY(upcall) fetches;
    bool is_refused;
    bool is_abort;
    int code;
    const void *aborting_rank;
    struct upcall *next;         /* among the aborts that are held */
    const pmix_query_t *queries; /* libpmix keeps them until they are answered */
    size_t query_count;
    /* One of these completes it. */
    pmix_op_cbfunc_t done;
    pmix_modex_cbfunc_t give_data;
    pmix_lookup_cbfunc_t give_names;
    pmix_spawn_cbfunc_t give_world;
    pmix_info_cbfunc_t give_group;
    pmix_info_cbfunc_t give_nothing;
    pmix_info_cbfunc_t give_answers;
    wireup_answered *give_fetched;
    void *context;
};

static struct upcall *held_aborts;
static LIST_HEAD(, upcall) open_fetches;

static void close_fetch(struct upcall *upcall)
{
    if (upcall->deadline)
        LIST_REMOVE(upcall, fetches);
    loop_destroy(&upcall->deadline);
}

static void destroy(struct upcall *upcall)
{
    close_fetch(upcall);
    wireup_clear(&upcall->request);
    free(upcall);
}

/* A published value may be anything, so only its size shows. */
static void show(const struct upcall *upcall, const struct wireup *wireup, bool is_reply)
{
    if (!callbacks->conversed)
        return;
    const enum wireup_kind kind = upcall->request.kind;
    const bool has_pairs = kind == (is_reply ? WIREUP_LOOKUP : WIREUP_PUBLISH);
    const bool has_label = !upcall->tell_daemon && kind == WIREUP_FENCE;
    struct buffer text = {0};
    size_t bytes = wireup->data.length;
    buffer_format(&text, "PMIx %s%s", upcall->name,
                  !is_reply                                               ? ""
                  : wireup->kind == WIREUP_GRANTED && !upcall->is_refused ? " is done"
                                                                          : " is refused");
    for (size_t i = has_label; i < wireup->words.count && !(has_label && is_reply); i++) {
        if (has_pairs && i % 2)
            bytes += strlen(wireup->words.items[i]);
        else
            buffer_format(&text, ", %s", wireup->words.items[i]);
    }
    if (kind == WIREUP_FETCH && !is_reply)
        buffer_format(&text, " %u", wireup->number);
    buffer_format(&text, ", %zu bytes", bytes);
    callbacks->conversed(callbacks->context,
                         worlds_find_rank(worlds, upcall->caller.nspace, upcall->caller.rank),
                         is_reply, buffer_text(&text));
    buffer_clear(&text);
}

static void complete(void *context, const struct wireup *answer)
{
    struct upcall *upcall = context;
    show(upcall, answer, true);
    pmix_status_t status = upcall->is_refused ? PMIX_ERR_NOT_SUPPORTED : PMIX_SUCCESS;
    if (answer->kind == WIREUP_REFUSED)
        status = upcall->request.kind == WIREUP_PUBLISH ? PMIX_ERR_DUPLICATE_KEY
                 : upcall->give_world                   ? PMIX_ERR_JOB_FAILED_TO_LAUNCH
                                                        : PMIX_ERR_NOT_FOUND;
    if (answer->kind == WIREUP_EXPIRED)
        status = PMIX_ERR_TIMEOUT;
    if (upcall->give_data) {
        char *copy = text_copy_part(buffer_text(&answer->data), answer->data.length);
        upcall->give_data(status, copy, answer->data.length, upcall->context, free, copy);
    } else if (upcall->give_names) {
        values_give_names(status, &answer->words, upcall->give_names, upcall->context);
    } else if (upcall->give_world) {
        pmix_nspace_t name;
        snprintf(name, sizeof name, "%s", answer->words.count ? answer->words.items[0] : "");
        upcall->give_world(status, name, upcall->context);
    } else if (upcall->give_group) {
        groups_note_if_wide(worlds, answer);
        groups_give(status, answer, upcall->give_group, upcall->context);
    } else if (upcall->give_nothing) {
        upcall->give_nothing(status, NULL, 0, upcall->context, NULL, NULL);
    } else if (upcall->give_answers) {
        query_answer(worlds, upcall->caller.nspace, upcall->queries, upcall->query_count,
                     &answer->data, upcall->give_answers, upcall->context);
    } else if (upcall->done) {
        upcall->done(status, upcall->context);
    }
    destroy(upcall);
}

/* The upcall stays, since the other node may still answer. */
static void give_up_fetch(struct upcall *upcall, pmix_status_t status)
{
    close_fetch(upcall);
    upcall->give_data(status, NULL, 0, upcall->context, NULL, NULL);
    upcall->give_data = NULL;
}

static void on_fetch_expired(void *upcall)
{
    give_up_fetch(upcall, PMIX_ERR_TIMEOUT);
}

static void open_fetch(struct upcall *upcall)
{
    LIST_INSERT_HEAD(&open_fetches, upcall, fetches);
    upcall->deadline = loop_timer(on_fetch_expired, upcall);
    if (upcall->timeout > 0)
        loop_start_after(upcall->deadline, upcall->timeout);
}

void upcalls_refuse_fetches(const char *world_name)
{
    for (struct upcall *one = LIST_FIRST(&open_fetches), *next = NULL; one; one = next) {
        next = LIST_NEXT(one, fetches);
        if (text_equal(one->owner.nspace, world_name))
            give_up_fetch(one, PMIX_ERR_NOT_FOUND);
    }
}

static void continue_in_loop(void *context)
{
    struct upcall *upcall = context;
    void *rank = worlds_find_rank(worlds, upcall->caller.nspace, upcall->caller.rank);
    char *name = upcall->request.kind == WIREUP_FETCH
                     ? text_format("%s of rank %u", upcall->name, upcall->request.number)
                     : text_copy(upcall->name);
    callbacks->requested(callbacks->context, rank, "PMIx", name);
    free(name);
    show(upcall, &upcall->request, false);
    if (upcall->request.kind == WIREUP_FETCH)
        open_fetch(upcall);
    if (!upcall->tell_daemon) {
        callbacks->ask(callbacks->context, &upcall->request, complete, upcall);
        return;
    }
    const bool is_held = rank && upcall->is_abort;
    if (is_held) {
        upcall->aborting_rank = rank;
        upcall->next = held_aborts;
        held_aborts = upcall;
    }
    if (rank)
        upcall->tell_daemon(rank, upcall);
    if (!is_held)
        complete(upcall, &(struct wireup){.kind = WIREUP_GRANTED});
}

static void answer_abort(void *upcall)
{
    complete(upcall, &(struct wireup){.kind = WIREUP_GRANTED});
}

void upcalls_answer_abort(const void *rank)
{
    for (struct upcall **link = &held_aborts; *link;) {
        struct upcall *upcall = *link;
        if (upcall->aborting_rank != rank) {
            link = &upcall->next;
            continue;
        }
        *link = upcall->next;
        mailbox_post(answer_abort, upcall); /* later, since our caller may be using it */
    }
}

static pmix_status_t post(const char *name, const pmix_proc_t *caller, struct upcall upcall)
{
    struct upcall *copy = memory_new(1, sizeof *copy);
    *copy = upcall;
    copy->name = name;
    if (caller)
        copy->caller = *caller;
    mailbox_post(continue_in_loop, copy);
    return PMIX_SUCCESS;
}

/* libpmix keeps the fences of one node to itself, so we have to assume that one will come. */
static void tell_joined(void *rank, const struct upcall *upcall)
{
    (void)upcall;
    callbacks->joined(rank);
    callbacks->depends_on_all(rank);
}

static pmix_status_t on_connected(const pmix_proc_t *proc, void *object, pmix_op_cbfunc_t done,
                                  void *context)
{
    (void)object;
    return post("init", proc,
                (struct upcall){.tell_daemon = tell_joined, .done = done, .context = context});
}

static void tell_finalized(void *rank, const struct upcall *upcall)
{
    (void)upcall;
    callbacks->finalized(rank);
}

static pmix_status_t on_finalized(const pmix_proc_t *proc, void *object, pmix_op_cbfunc_t done,
                                  void *context)
{
    (void)object;
    return post("finalize", proc,
                (struct upcall){.tell_daemon = tell_finalized, .done = done, .context = context});
}

static void tell_aborted(void *rank, const struct upcall *upcall)
{
    callbacks->aborted(rank, upcall->code, buffer_text(&upcall->request.data));
}

// NOLINTNEXTLINE(readability-non-const-parameter): libpmix dictates the signatures in this file
static pmix_status_t on_abort(const pmix_proc_t *proc, void *object, int code, const char *message,
                              pmix_proc_t *victims, size_t count, pmix_op_cbfunc_t done,
                              void *context)
{
    (void)object, (void)victims, (void)count;
    struct upcall upcall = {.tell_daemon = tell_aborted,
                            .is_abort = true,
                            .code = code,
                            .done = done,
                            .context = context};
    buffer_format(&upcall.request.data, "%s", message ? message : "");
    return post("abort", proc, upcall);
}

static void tell_log(void *rank, const struct upcall *upcall)
{
    callbacks->log(rank, buffer_text(&upcall->request.data));
}

static void on_log(const pmix_proc_t *proc, const pmix_info_t *data, size_t count,
                   const pmix_info_t *directives, size_t directive_count, pmix_op_cbfunc_t done,
                   void *context)
{
    (void)directives, (void)directive_count;
    struct upcall upcall = {.tell_daemon = tell_log, .done = done, .context = context};
    values_read_log(data, count, &upcall.request.data);
    upcall.is_refused = upcall.request.data.length == 0; /* such as one for syslog, or a mail */
    post("log", proc, upcall);
}

static pmix_status_t on_fence(const pmix_proc_t *procs, size_t count, const pmix_info_t *info,
                              size_t info_count, char *data, size_t length,
                              pmix_modex_cbfunc_t give, void *context)
{
    struct upcall upcall = {
        .request = values_fence("PMIx fence", procs, count, values_timeout(info, info_count)),
        .give_data = give,
        .context = context};
    buffer_add(&upcall.request.data, data, length);
    free(data); /* we own it, in every version of libpmix */
    return post("fence", NULL, upcall);
}

static pmix_status_t on_connect(const pmix_proc_t *procs, size_t count, const pmix_info_t *info,
                                size_t info_count, pmix_op_cbfunc_t done, void *context)
{
    /* Every node already knows every world, so connecting and disconnecting only synchronise. */
    return post("connect", NULL,
                (struct upcall){.request = values_fence("PMIx connect", procs, count,
                                                        values_timeout(info, info_count)),
                                .done = done,
                                .context = context});
}

static void refuse_groups(void *unused)
{
    (void)unused;
    callbacks->failed(callbacks->context,
                      "MPI Sessions and PMIx groups need libpmix 5 or later in minirun's "
                      "daemon, which has libpmix 4; give it a newer one with "
                      "--daemon-env LD_LIBRARY_PATH=DIRECTORY");
}

static pmix_status_t destruct_group(const char *name, const pmix_proc_t *procs, size_t count,
                                    uint32_t timeout, pmix_info_cbfunc_t give, void *context)
{
    /* Were the answer put off for a group within one node, libpmix 5 would ask a second time, and
     * then free its own record twice. */
    if (!groups_forget_if_wide(name) || count == 0)
        return PMIX_OPERATION_SUCCEEDED;
    char *label = text_format("PMIx end of group %s", name);
    const struct wireup fence = values_fence(label, procs, count, timeout);
    free(label);
    return post("group", NULL,
                (struct upcall){.request = fence, .give_nothing = give, .context = context});
}

static pmix_status_t on_group(pmix_group_operation_t operation, char *name,
                              const pmix_proc_t *procs, size_t count, const pmix_info_t *info,
                              size_t info_count, pmix_info_cbfunc_t give, void *context)
{
    if (operation == PMIX_GROUP_DESTRUCT)
        return destruct_group(name, procs, count, values_timeout(info, info_count), give, context);
    /* libpmix 4 sends no member list, which newer clients need, and hangs them if we refuse. */
    if (libpmix_major_version() < 5) {
        mailbox_post(refuse_groups, NULL);
        return PMIX_SUCCESS;
    }
    if (!groups_are_members_known(info, info_count))
        return PMIX_ERR_NOT_SUPPORTED;
    char *label = text_format(GROUP_LABEL "%s", name);
    struct upcall upcall = {.request =
                                values_fence(label, procs, count, values_timeout(info, info_count)),
                            .give_group = give,
                            .context = context};
    groups_pack_data(info, info_count, &upcall.request.data);
    free(label);
    return post("group", NULL, upcall);
}

// NOLINTNEXTLINE(readability-non-const-parameter)
static pmix_status_t on_event(pmix_status_t code, const pmix_proc_t *source,
                              pmix_data_range_t range, pmix_info_t *info, size_t count,
                              pmix_op_cbfunc_t done, void *context)
{
    (void)done, (void)context;
    if (!events_is_ours(info, count))
        post("event", source,
             (struct upcall){.request = events_pack(code, source, range, info, count)});
    return PMIX_OPERATION_SUCCEEDED; /* libpmix 4.2 frees the context even if we say "later" */
}

static void tell_nothing(void *rank, const struct upcall *upcall)
{
    (void)rank, (void)upcall;
}

// NOLINTNEXTLINE(readability-non-const-parameter)
static pmix_status_t on_query(pmix_proc_t *proc, pmix_query_t *queries, size_t count,
                              pmix_info_cbfunc_t give, void *context)
{
    return post(
        "query", proc,
        (struct upcall){.tell_daemon = query_needs_processes(queries, count) ? NULL : tell_nothing,
                        .request.kind = WIREUP_PROCESSES,
                        .queries = queries,
                        .query_count = count,
                        .give_answers = give,
                        .context = context});
}

static pmix_status_t on_direct_modex(const pmix_proc_t *owner, const pmix_info_t *info,
                                     size_t info_count, pmix_modex_cbfunc_t give, void *context)
{
    struct upcall upcall = {.request = {.kind = WIREUP_FETCH, .number = owner->rank},
                            .owner = *owner,
                            .timeout = values_timeout(info, info_count),
                            .give_data = give,
                            .context = context};
    list_add(&upcall.request.words, owner->nspace);
    return post("direct modex", NULL, upcall);
}

static pmix_status_t post_to_names(const char *name, const pmix_proc_t *caller,
                                   const pmix_info_t *info, size_t count, struct upcall upcall)
{
    if (values_read_scopes(caller, worlds->node, info, count, &upcall.request.scopes))
        return post(name, caller, upcall);
    wireup_clear(&upcall.request);
    return PMIX_ERR_NOT_SUPPORTED;
}

static pmix_status_t on_publish(const pmix_proc_t *proc, const pmix_info_t *info, size_t count,
                                pmix_op_cbfunc_t done, void *context)
{
    return post_to_names("publish", proc, info, count,
                         (struct upcall){.request = values_publish(proc, info, count),
                                         .done = done,
                                         .context = context});
}

static pmix_status_t on_lookup(const pmix_proc_t *proc, char **keys, const pmix_info_t *info,
                               size_t count, pmix_lookup_cbfunc_t give, void *context)
{
    struct upcall upcall = {
        .request = {.kind = WIREUP_LOOKUP, .number = values_seconds_to_wait(info, count)},
        .give_names = give,
        .context = context};
    list_extend(&upcall.request.words, keys);
    return post_to_names("lookup", proc, info, count, upcall);
}

static pmix_status_t on_unpublish(const pmix_proc_t *proc, char **keys, const pmix_info_t *info,
                                  size_t count, pmix_op_cbfunc_t done, void *context)
{
    struct upcall upcall = {.request.kind = WIREUP_UNPUBLISH, .done = done, .context = context};
    list_extend(&upcall.request.words, keys);
    return post_to_names("unpublish", proc, info, count, upcall);
}

static pmix_status_t on_spawn(const pmix_proc_t *proc, const pmix_info_t *info, size_t info_count,
                              const pmix_app_t *apps, size_t count, pmix_spawn_cbfunc_t give,
                              void *context)
{
    return post(
        "spawn", proc,
        (struct upcall){.request = spawn_request_create(proc, info, info_count, apps, count),
                        .give_world = give,
                        .context = context});
}

pmix_server_module_t *upcalls_module(const struct pmi_callbacks *new_callbacks,
                                     const struct server_worlds *new_worlds)
{
    /* A newer libpmix copies a longer table than the one we were compiled with. */
    static union {
        pmix_server_module_t known;
        void *room[64];
    } module = {.known = {.client_connected = on_connected,
                          .client_finalized = on_finalized,
                          .abort = on_abort,
                          .fence_nb = on_fence,
                          .direct_modex = on_direct_modex,
                          .publish = on_publish,
                          .lookup = on_lookup,
                          .unpublish = on_unpublish,
                          .spawn = on_spawn,
                          .connect = on_connect,
                          .disconnect = on_connect,
                          .notify_event = on_event,
                          .query = on_query,
                          .log = on_log,
                          .group = on_group}};
    callbacks = new_callbacks;
    worlds = new_worlds;
    mailbox_open();
    return &module.known;
}

static void give_fetched(void *context)
{
    struct upcall *upcall = context;
    upcall->give_fetched(upcall->context, &upcall->request);
    destroy(upcall);
}

static void on_fetched(pmix_status_t status, char *data, size_t length, void *context)
{
    struct upcall *upcall = context;
    upcall->request.kind = status == PMIX_SUCCESS ? WIREUP_GRANTED : WIREUP_REFUSED;
    buffer_add(&upcall->request.data, data, length);
    mailbox_post(give_fetched, upcall);
}

void upcalls_fetch(const char *world_name, uint32_t rank, wireup_answered *answered, void *context)
{
    struct upcall *upcall = memory_new(1, sizeof *upcall);
    *upcall = (struct upcall){.give_fetched = answered, .context = context};
    upcall->caller = libpmix_proc(world_name, rank);
    /* libpmix would wait for ever for a rank that is not here, such as PMIX_RANK_UNDEF. */
    const bool is_here = rank == PMIX_RANK_WILDCARD || worlds_find_rank(worlds, world_name, rank);
    const pmix_status_t status =
        is_here ? pmix.server_dmodex_request(&upcall->caller, on_fetched, upcall)
                : PMIX_ERR_NOT_FOUND;
    if (status != PMIX_SUCCESS)
        on_fetched(status, NULL, 0, upcall);
}
