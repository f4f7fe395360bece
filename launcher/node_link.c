/* A node's link: taking it on, and what follows when it breaks or falls silent. */
#include "launcher/node.h"

#include "common/text.h"
#include "launcher/inbox.h"
#include "launcher/report/report_text.h"
#include "launcher/starter/starter.h"
#include "launcher/trace.h"

#define SILENCE_WORTH_A_WARNING 10.0

static void on_lost(void *context, const char *reason)
{
    struct node *node = context;
    struct finding *failure =
        finding_create("link", "link-lost", "", "the %s link to minirun's daemon broke: %s",
                       node_transport_name(node), reason);
    if (text_equal(reason, LINK_MALFORMED) && text_equal(node_transport_name(node), "ssh"))
        finding_detail(failure, "try",
                       "see whether a login script there leaves a process that prints on stdout");
    node_fail(node, failure);
}

static void on_silent(void *context, double seconds)
{
    struct node *node = context;
    const double timeout = node->job->options.node_timeout;
    if (timeout > 0 && seconds >= timeout) {
        struct finding *failure = finding_create(
            "link", "node-silent", "", "the %s link has been silent for %g s (--node-timeout)",
            node_transport_name(node), timeout);
        finding_detail(failure, "try",
                       "check the node and its network; if it runs, it ends its own ranks");
        node->failure_is_explained = true;
        node_fail(node, failure);
    } else if (seconds >= SILENCE_WORTH_A_WARNING && !node->warned_of_silence) {
        node->warned_of_silence = true;
        job_note(node->job, node,
                 finding_as_warning(finding_create("link", "node-silent", "",
                                                   "no word for %g s; still waiting",
                                                   SILENCE_WORTH_A_WARNING)));
        report_text_say_warnings_soon(&node->job->report);
    }
}

static const char *why_this_transport(const struct node *node)
{
    if (node->job->options.transport != LINK_AUTO)
        return "as --transport says";
    if (node->starter == &starter_local)
        return "as it is on the launch host";
    if (node->transport == TRANSPORT_TCP && !(node->job->orders.transports & 1U << TRANSPORT_RDMA))
        return "as the launch host has no RDMA to offer";
    return "the best that works there";
}

void node_admit(struct node *node, enum transport transport, int fd, const struct link_keys *keys)
{
    static const struct link_handlers handlers = {inbox_receive, on_silent, on_lost};
    node->transport = transport;
    node->link = link_create(fd, fd, keys, &handlers, node);
    link_keep_alive(node->link, node->job->options.node_timeout);
    trace(node, "its daemon has %s; the link is %s, %s", keys ? "shown its ticket" : "said hello",
          node_transport_name(node), why_this_transport(node));
    node_set_state(node, NODE_LINKED);
}

const char *node_transport_name(const struct node *node)
{
    static const char *const names[] = {
        [TRANSPORT_RDMA] = "rdma", [TRANSPORT_TCP] = "tcp", [TRANSPORT_STDIO] = "ssh"};
    if (!node->link)
        return NULL;
    return node->transport == TRANSPORT_STDIO && node->starter == &starter_local
               ? "local"
               : names[node->transport];
}
