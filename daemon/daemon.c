/* Small services that every part of the daemon uses. */
#include "daemon/daemon.h"

#include "common/text.h"

#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

enum { SPARE_DESCRIPTORS = 48 };

struct rank_id daemon_rank_id(const struct rank *rank)
{
    return (struct rank_id){rank->local->world.id, rank->number};
}

struct local_world *daemon_find_world(const struct daemon *daemon, uint32_t id)
{
    for (uint32_t i = 0; i < daemon->world_count; i++)
        if (daemon->worlds[i]->world.id == id)
            return daemon->worlds[i];
    return NULL;
}

void daemon_for_each_rank(struct daemon *daemon, void (*visit)(struct rank *rank, void *context),
                          void *context)
{
    for (uint32_t i = 0; i < daemon->world_count; i++)
        for (uint32_t k = 0; k < daemon->worlds[i]->rank_count; k++)
            visit(&daemon->worlds[i]->ranks[k], context);
}

void daemon_advance(const struct daemon *daemon)
{
    loop_trigger(daemon->advance);
}

void daemon_report(struct daemon *daemon, struct finding *findings)
{
    if (findings)
        link_send(daemon->link, MESSAGE_FINDINGS, message_findings_pack(findings));
    finding_destroy(findings);
}

void daemon_trace(struct daemon *daemon, const char *format, ...)
{
    if (!(daemon->bootstrap.flags & BOOTSTRAP_TRACE))
        return;
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    link_send(daemon->link, MESSAGE_TRACE, message_text_pack(buffer_text(&text)));
    buffer_clear(&text);
}

struct finding *daemon_reserve_descriptors(const struct daemon *daemon, enum descriptor_use use)
{
    const rlim_t limit = spawn_raise_limit(RLIMIT_NOFILE);
    const uint32_t ranks = daemon->unended_ranks;
    const uint32_t needed = ranks * use + SPARE_DESCRIPTORS;
    if (needed <= limit) {
        /* Once there are threads, the kernel takes milliseconds to grow the descriptor table. */
        const rlim_t most = MIN(limit, ranks * DESCRIPTORS_WITH_PMIX + SPARE_DESCRIPTORS);
        close(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, (int)most - 1));
        return NULL;
    }
    struct finding *failure = finding_create(
        STAGE_DAEMON, FINDING_TOO_FEW_DESCRIPTORS, "RLIMIT_NOFILE",
        "too few file descriptors: %u rank%s about %u, and the hard limit there is %llu", ranks,
        ranks == 1 ? " needs" : "s need", needed, (unsigned long long)limit);
    finding_detail(failure, DETAIL_TRY, "raise the hard limit (ulimit -Hn) there%s",
                   use + SPARE_DESCRIPTORS <= limit ? ", or use fewer ranks on each node" : "");
    return failure;
}
