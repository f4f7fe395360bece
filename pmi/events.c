/* PMIx events that cross nodes. */
#include "pmi/events.h"

#include "common/finding.h"
#include "common/memory.h"
#include "pmi/info.h"
#include "pmi/packing.h"

#include <stdlib.h>

#define RAISED_BY_DAEMON "minirun.raised"

bool events_is_ours(const pmix_info_t *info, size_t count)
{
    return info_find(info, count, RAISED_BY_DAEMON) != NULL;
}

struct wireup events_pack(pmix_status_t code, const pmix_proc_t *source, pmix_data_range_t range,
                          const pmix_info_t *info, size_t count)
{
    struct wireup event = {.kind = WIREUP_NOTIFY};
    packing_add(&event.data, &code, PMIX_STATUS);
    packing_add(&event.data, source, PMIX_PROC);
    packing_add(&event.data, &range, PMIX_DATA_RANGE);
    for (size_t i = 0; i < count; i++)
        packing_add(&event.data, &info[i], PMIX_INFO);
    return event;
}

/* libpmix 6 copies neither of these, and reads them later, on its own thread. */
struct delivery {
    pmix_proc_t source;
    pmix_data_array_t *info;
};

static void on_delivered(pmix_status_t status, void *context)
{
    (void)status;
    struct delivery *delivery = context;
    info_release(delivery->info);
    free(delivery);
}

/* Takes over the list. */
static void notify(pmix_status_t code, const pmix_proc_t *source, pmix_data_range_t range,
                   void *list)
{
    info_add_flag(list, RAISED_BY_DAEMON);
    struct delivery *delivery = memory_new(1, sizeof *delivery);
    *delivery = (struct delivery){*source, info_finish(list)};
    const pmix_status_t status =
        pmix.Notify_event(code, &delivery->source, range, delivery->info->array,
                          delivery->info->size, on_delivered, delivery);
    if (status != PMIX_SUCCESS)
        on_delivered(status, delivery);
}

void events_raise(const struct wireup *event)
{
    struct unpack in = unpack_buffer(&event->data);
    pmix_status_t code = PMIX_SUCCESS;
    pmix_proc_t source = {0};
    pmix_data_range_t range = PMIX_RANGE_UNDEF;
    packing_take(&in, &code, PMIX_STATUS);
    packing_take(&in, &source, PMIX_PROC);
    packing_take(&in, &range, PMIX_DATA_RANGE);
    void *list = pmix.Info_list_start();
    while (in.left > 0 && !in.failed) {
        pmix_info_t info = {0};
        packing_take(&in, &info, PMIX_INFO);
        pmix.Info_list_xfer(list, &info);
        pmix.Value_destruct(&info.value);
    }
    if (in.failed)
        pmix.Info_list_release(list);
    else
        notify(code, &source, range, list);
}

static void *describe_end(const pmix_proc_t *ended, int status)
{
    void *list = pmix.Info_list_start();
    pmix.Info_list_add(list, PMIX_EVENT_AFFECTED_PROC, ended, PMIX_PROC);
    pmix.Info_list_add(list, PMIX_EXIT_CODE, &status, PMIX_INT);
    return list;
}

void events_raise_death(const char *world_name, uint32_t rank, int status)
{
    const pmix_proc_t dead = libpmix_proc(world_name, rank);
    const bool was_killed = status > STATUS_SIGNAL_BASE;
    notify(was_killed ? PMIX_ERR_PROC_ABORTED_BY_SIG : PMIX_ERR_PROC_TERM_WO_SYNC, &dead,
           PMIX_RANGE_SESSION, describe_end(&dead, status));
    if (was_killed)
        return;
    /* Open MPI listens only for the first, and programs written for PRRTE only for this. */
    void *list = describe_end(&dead, status);
    info_add_flag(list, PMIX_EVENT_NON_DEFAULT);
    notify(PMIX_ERR_EXIT_NONZERO_TERM, &dead, PMIX_RANGE_SESSION, list);
}

void events_raise_end(const struct world *ended)
{
    const pmix_proc_t parents = libpmix_proc(ended->parent, PMIX_RANK_WILDCARD);
    const pmix_proc_t world = libpmix_proc(ended->name, PMIX_RANK_WILDCARD);
    void *list = describe_end(&world, 0);
    pmix.Info_list_add(list, PMIX_JOB_TERM_STATUS, &(pmix_status_t){PMIX_SUCCESS}, PMIX_STATUS);
    /* Open MPI's default handler takes any event for an error. */
    info_add_flag(list, PMIX_EVENT_NON_DEFAULT);
    /* With a wider range, libpmix would replay hundreds of these to each later child. */
    pmix.Info_list_add(list, PMIX_EVENT_CUSTOM_RANGE, &parents, PMIX_PROC);
    notify(PMIX_EVENT_JOB_END, &world, PMIX_RANGE_CUSTOM, list);
}
