/* The daemon's state: one node's share of a job. All of it lives as long as the process. */
#ifndef DAEMON_DAEMON_H
#define DAEMON_DAEMON_H

#include "common/merge.h"
#include "common/spawn.h"
#include "diagnose/evidence.h"
#include "pmi/server.h"
#include "pmi/wire.h"
#include "transport/link.h"
#include "transport/orders.h"
#include "transport/start.h"

struct daemon {
    struct orders orders;
    struct oom_kills oom_kills_at_start;
    struct link *link;
    struct wireup_host wireup;
    struct local_world **worlds; /* by id */
    uint32_t world_count;
    uint32_t running_ranks;
    uint32_t unended_ranks; /* those too that are yet to start */
    bool launcher_is_paused;
};

/* A world, and this node's ranks in it. */
struct local_world {
    struct daemon *daemon;
    struct world world;
    struct start start;
    struct rank *ranks;
    uint32_t rank_count;
    bool oversubscribed;
    bool someone_depends_on_all;
    struct store *store;
    struct server_world pmix;
};

struct rank_output {
    struct rank *rank;
    enum stream stream;
    int fd;
    struct watch *readable;
    struct merge_source source;
};

enum rank_state { RANK_NEW, RANK_RUNNING, RANK_ENDED };
enum rank_progress { PROGRESS_NOT_JOINED, PROGRESS_JOINED, PROGRESS_FINALIZED };

struct rank {
    struct local_world *local;
    uint32_t number;
    uint32_t local_number;
    const struct app *app;
    const char *cpus; /* empty if it is not bound */
    bool links_mpi;

    enum rank_state state;
    pid_t pid;
    bool stopped_by_us;
    bool aborted;
    pid_t frozen; /* the process of it that has aborted by PMI, or 0 */
    struct spawn_failure spawn_failure;
    int wait_status;

    enum rank_progress progress;
    char last_request[48];
    int pmi_fd;
    pid_t pmi_speaker; /* behind a wrapper, it is not the rank's own process */
    struct watch *pmi_readable;
    struct wire_client pmi;

    struct rank_output outputs[STREAM_COUNT];
    struct buffer stderr_tail;
};

/* Starts the body of a message about a rank. */
struct buffer daemon_about_rank(const struct rank *rank);
/* Sends and destroys findings about the node. One with a status ends the job. */
void daemon_report(struct daemon *daemon, struct finding *findings);
void daemon_trace(struct daemon *daemon, const char *format, ...) PRINTF_LIKE(2);

#endif
