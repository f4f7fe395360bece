/* The things that every part of the daemon has to tell the launcher. */
#include "daemon/daemon.h"

struct buffer daemon_about_rank(const struct rank *rank)
{
    struct buffer body = {0};
    pack_u32(&body, rank->local->world.id);
    pack_u32(&body, rank->number);
    return body;
}

void daemon_report(struct daemon *daemon, struct finding *findings)
{
    if (!findings)
        return;
    struct buffer body = {0};
    finding_pack(&body, findings);
    link_send(daemon->link, MESSAGE_FINDINGS, &body);
    finding_destroy(findings);
}

void daemon_trace(struct daemon *daemon, const char *format, ...)
{
    if (!(daemon->orders.flags & ORDER_TRACE))
        return;
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    struct buffer body = {0};
    pack_text(&body, buffer_text(&text));
    buffer_clear(&text);
    link_send(daemon->link, MESSAGE_TRACE, &body);
}
