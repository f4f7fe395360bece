/* What a job needs of the launcher, against what the launcher may have. */
#include "launcher/capacity.h"

#include <string.h>
#include <sys/resource.h>

#include "common/text.h"
#include "launcher/state/node.h"

/* The standard streams, the loop, the listener, and the child's ends while a keeper is started. */
enum { OWN_DESCRIPTORS = 12 };

static size_t descriptors_for(const struct node *node)
{
    if (!node->starter->offers_stdio)
        return 1;
    const unsigned transport = node->job->options.transport;
    const bool links_by_stdio =
        transport == LINK_SSH || (transport == LINK_AUTO && node->starter->is_local);
    return links_by_stdio ? 2 : 3;
}

static int check_descriptors(const struct job *job, struct error *error)
{
    size_t needed = OWN_DESCRIPTORS;
    uint32_t nodes = 0;
    for (const struct node *node = job->nodes; node < job->nodes + job->node_count; node++) {
        nodes += node->host->needed;
        needed += node->host->needed ? descriptors_for(node) : 0;
    }
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || needed <= limit.rlim_cur)
        return 0;
    return error_set(error,
                     "the launch host needs %zu file descriptors for %u node%s, but "
                     "ulimit -n allows %ju",
                     needed, nodes, text_plural(nodes), (uintmax_t)limit.rlim_cur);
}

static size_t packed_size(const struct list *list)
{
    size_t size = 0;
    for (size_t i = 0; i < list->count; i++)
        size += sizeof(uint32_t) + strlen(list->items[i]) + 1;
    return size;
}

static int check_environment(const struct job *job, struct error *error)
{
    /* The rest of a bootstrap is addresses, keys, and under Slurm the names of the nodes. */
    const size_t limit = BOOTSTRAP_LIMIT - 1024 * 1024;
    const size_t size =
        packed_size(&job->forwarding.variables) + packed_size(&job->forwarding.daemon_variables);
    if (size <= limit)
        return 0;
    return error_set(error, "the variables to forward take %zu bytes, but minirun's limit is %zu",
                     size, limit);
}

int capacity_check(const struct job *job, struct error *error)
{
    return check_descriptors(job, error) < 0 ? -1 : check_environment(job, error);
}
