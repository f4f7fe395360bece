/* What libpmix asks of its host. */
#include "pmi/upcalls.h"

#include "common/mailbox.h"
#include "common/memory.h"
#include "common/text.h"
#include "pmi/server.h"
#include "pmi/values.h"

#include <stdlib.h>
#include <string.h>

static const struct wireup_host *host;

/* One upcall, on its way from libpmix's thread through the loop and back. */
struct upcall {
    const char *name;
    pmix_proc_t caller; /* unset if the whole node is asking */
    void (*tell_host)(void *rank, const struct upcall *upcall); /* if NULL, ask the launcher */
    struct wireup request;
    int code;
    /* One of these completes it. */
    pmix_op_cbfunc_t done;
    pmix_modex_cbfunc_t give_data;
    pmix_lookup_cbfunc_t give_names;
    pmix_spawn_cbfunc_t give_world;
    pmix_info_cbfunc_t give_group;
    wireup_answered *give_fetched;
    void *context;
};

static void destroy(struct upcall *upcall)
{
    wireup_clear(&upcall->request);
    free(upcall);
}

static void complete(void *context, const struct wireup *answer)
{
    struct upcall *upcall = context;
    pmix_status_t status = PMIX_SUCCESS;
    if (answer->kind == WIREUP_REFUSED)
        status = upcall->request.kind == WIREUP_PUBLISH ? PMIX_ERR_DUPLICATE_KEY
                 : upcall->give_world                   ? PMIX_ERR_JOB_FAILED_TO_LAUNCH
                                                        : PMIX_ERR_NOT_FOUND;
    if (upcall->give_data) {
        char *copy = text_copy_part(buffer_text(&answer->data), answer->data.length);
        upcall->give_data(status, copy, answer->data.length, upcall->context, free, copy);
    } else if (upcall->give_names) {
        values_give_names(status, &answer->words, upcall->give_names, upcall->context);
    } else if (upcall->give_world) {
        pmix_nspace_t name;
        PMIX_LOAD_NSPACE(name, answer->words.count ? answer->words.items[0] : "");
        upcall->give_world(status, name, upcall->context);
    } else if (upcall->give_group) {
        values_give_group(status, answer, upcall->give_group, upcall->context);
    } else if (upcall->done) {
        upcall->done(status, upcall->context);
    }
    destroy(upcall);
}

static void continue_in_loop(void *context)
{
    struct upcall *upcall = context;
    void *rank = server_find_rank(upcall->caller.nspace, upcall->caller.rank);
    char *name = upcall->request.kind == WIREUP_FETCH
                     ? text_format("%s of rank %u", upcall->name, upcall->request.number)
                     : text_copy(upcall->name);
    host->requested(host->context, rank, "PMIx", name);
    free(name);
    if (!upcall->tell_host) {
        host->ask(host->context, &upcall->request, complete, upcall);
        return;
    }
    if (rank)
        upcall->tell_host(rank, upcall);
    complete(upcall, &(struct wireup){.kind = WIREUP_GRANTED});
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
    host->joined(rank);
    host->depends_on_all(rank);
}

static pmix_status_t on_connected(const pmix_proc_t *proc, void *object, pmix_op_cbfunc_t done,
                                  void *context)
{
    (void)object;
    return post("init", proc,
                (struct upcall){.tell_host = tell_joined, .done = done, .context = context});
}

static void tell_finalized(void *rank, const struct upcall *upcall)
{
    (void)upcall;
    host->finalized(rank);
}

static pmix_status_t on_finalized(const pmix_proc_t *proc, void *object, pmix_op_cbfunc_t done,
                                  void *context)
{
    (void)object;
    return post("finalize", proc,
                (struct upcall){.tell_host = tell_finalized, .done = done, .context = context});
}

static void tell_aborted(void *rank, const struct upcall *upcall)
{
    host->aborted(rank, upcall->code, buffer_text(&upcall->request.data));
}

// NOLINTNEXTLINE(readability-non-const-parameter): libpmix dictates the signatures in this file
static pmix_status_t on_abort(const pmix_proc_t *proc, void *object, int code, const char *message,
                              pmix_proc_t *victims, size_t count, pmix_op_cbfunc_t done,
                              void *context)
{
    (void)object, (void)victims, (void)count;
    struct upcall upcall = {
        .tell_host = tell_aborted, .code = code, .done = done, .context = context};
    buffer_format(&upcall.request.data, "%s", message ? message : "");
    return post("abort", proc, upcall);
}

static void tell_log(void *rank, const struct upcall *upcall)
{
    host->log(rank, buffer_text(&upcall->request.data));
}

static void on_log(const pmix_proc_t *proc, const pmix_info_t *data, size_t count,
                   const pmix_info_t *directives, size_t directive_count, pmix_op_cbfunc_t done,
                   void *context)
{
    (void)directives, (void)directive_count;
    struct upcall upcall = {.tell_host = tell_log, .done = done, .context = context};
    values_read_log(data, count, &upcall.request.data);
    post("log", proc, upcall);
}

static pmix_status_t on_fence(const pmix_proc_t *procs, size_t count, const pmix_info_t *info,
                              size_t info_count, char *data, size_t length,
                              pmix_modex_cbfunc_t give, void *context)
{
    (void)info, (void)info_count;
    struct upcall upcall = {
        .request = values_fence("PMIx fence", procs, count), .give_data = give, .context = context};
    buffer_add(&upcall.request.data, data, length);
    free(data); /* it is the host's, in every version */
    return post("fence", NULL, upcall);
}

static pmix_status_t on_connect(const pmix_proc_t *procs, size_t count, const pmix_info_t *info,
                                size_t info_count, pmix_op_cbfunc_t done, void *context)
{
    (void)info, (void)info_count;
    /* Every node already knows every world, so connecting and disconnecting only synchronise. */
    return post("connect", NULL,
                (struct upcall){.request = values_fence("PMIx connect", procs, count),
                                .done = done,
                                .context = context});
}

static void refuse_groups(void *unused)
{
    (void)unused;
    host->failed(host->context, "MPI Sessions and PMIx groups need libpmix 5 or later in minirun's "
                                "daemon, which has libpmix 4; give it a newer one with "
                                "--daemon-env LD_LIBRARY_PATH=DIRECTORY");
}

static pmix_status_t on_group(pmix_group_operation_t operation, char *name,
                              const pmix_proc_t *procs, size_t count, const pmix_info_t *info,
                              size_t info_count, pmix_info_cbfunc_t give, void *context)
{
    (void)info, (void)info_count;
    /* We keep no record of a group. Were the answer put off, libpmix 5 would ask a second time
     * for a group within one node, and then free its own record twice. */
    if (operation == PMIX_GROUP_DESTRUCT)
        return PMIX_OPERATION_SUCCEEDED;
    /* libpmix 4 sends no member list, which newer clients need, and hangs them if we refuse. */
    if (upcalls_library_version() < 5) {
        mailbox_post(refuse_groups, NULL);
        return PMIX_SUCCESS;
    }
    char *label = text_format("PMIx group %s", name);
    const struct upcall upcall = {
        .request = values_fence(label, procs, count), .give_group = give, .context = context};
    free(label);
    return post("group", NULL, upcall);
}

static pmix_status_t on_direct_modex(const pmix_proc_t *owner, const pmix_info_t *info,
                                     size_t info_count, pmix_modex_cbfunc_t give, void *context)
{
    (void)info, (void)info_count;
    struct upcall upcall = {.request = {.kind = WIREUP_FETCH, .number = owner->rank},
                            .give_data = give,
                            .context = context};
    list_add(&upcall.request.words, owner->nspace);
    return post("direct modex", NULL, upcall);
}

static pmix_status_t on_publish(const pmix_proc_t *proc, const pmix_info_t *info, size_t count,
                                pmix_op_cbfunc_t done, void *context)
{
    return post("publish", proc,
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
    return post("lookup", proc, upcall);
}

static pmix_status_t on_unpublish(const pmix_proc_t *proc, char **keys, const pmix_info_t *info,
                                  size_t count, pmix_op_cbfunc_t done, void *context)
{
    (void)info, (void)count;
    struct upcall upcall = {.request.kind = WIREUP_UNPUBLISH, .done = done, .context = context};
    list_extend(&upcall.request.words, keys);
    return post("unpublish", proc, upcall);
}

static pmix_status_t on_spawn(const pmix_proc_t *proc, const pmix_info_t *info, size_t info_count,
                              const pmix_app_t *apps, size_t count, pmix_spawn_cbfunc_t give,
                              void *context)
{
    return post("spawn", proc,
                (struct upcall){.request = values_spawn(proc, info, info_count, apps, count),
                                .give_world = give,
                                .context = context});
}

pmix_server_module_t *upcalls_module(const struct wireup_host *new_host)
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
                          .log = on_log,
                          .group = on_group}};
    host = new_host;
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
    PMIX_LOAD_PROCID(&upcall->caller, world_name, rank);
    const pmix_status_t status = PMIx_server_dmodex_request(&upcall->caller, on_fetched, upcall);
    if (status != PMIX_SUCCESS)
        on_fetched(status, NULL, 0, upcall);
}

int upcalls_library_version(void)
{
    const char *version = PMIx_Get_version();
    return (int)strtol(version + strcspn(version, "0123456789"), NULL, 10);
}
