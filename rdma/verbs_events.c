/* The connection manager's events, delivered from the loop. */
#include "rdma/verbs_events.h"

#include "common/file.h"
#include "rdma/verbs_devices.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

/* The text arrives padded, and comes from a peer that is not authenticated. */
static void copy_refusal(const struct rdma_conn_param *from, char refusal[REFUSAL_SIZE])
{
    const unsigned char *text = from->private_data;
    for (size_t i = 0; i < from->private_data_len && i < REFUSAL_SIZE && isprint(text[i]); i++)
        refusal[i] = (char)text[i];
}

static void on_readable(void *context)
{
    const struct verbs_events *events = context;
    struct rdma_cm_event *original = NULL;
    if (rdma_get_cm_event(events->channel, &original) < 0)
        return;
    struct verbs_event event = {
        .type = original->event, .id = original->id, .status = original->status};
    if (event.type == RDMA_CM_EVENT_REJECTED)
        copy_refusal(&original->param.conn, event.refusal);
    rdma_ack_cm_event(original);
    events->handle(events->context, &event);
}

int verbs_events_open(struct verbs_events *events, struct error *error)
{
    events->channel = rdma_create_event_channel();
    if (!events->channel) {
        error_set(error, "cannot open the RDMA connection manager: %s", strerror(errno));
        verbs_devices_check_file("rdma_cm", error); /* the better reason, if it is one */
        return -1;
    }
    file_set_nonblocking(events->channel->fd);
    events->readable = loop_on_readable(events->channel->fd, on_readable, events);
    return 0;
}

void verbs_events_close(struct verbs_events *events)
{
    loop_destroy(&events->readable);
    rdma_destroy_event_channel(events->channel);
}
