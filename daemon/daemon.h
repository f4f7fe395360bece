/* The daemon's state: one node's share of a job. All but a spawned world lives as long as the
 * process.
 *
 * Any file may read a field, but only one writes it. The comments name that file. */
#pragma once

#include "common/loop.h"
#include "common/merge.h"
#include "common/spawn.h"
#include "diagnose/evidence.h"
#include "pmi/server.h"
#include "pmi/wire.h"
#include "protocol/bootstrap.h"
#include "protocol/message.h"
#include "transport/link.h"

struct daemon {
    /* main.c */
    struct bootstrap bootstrap;
    struct oom_kills oom_kills_at_start;
    /* inbox.c */
    struct link *link;
    bool launcher_is_paused;
    /* worlds.c */
    struct local_world **worlds; /* those that are not retired, in order of id */
    uint32_t world_count;
    /* ranks.c */
    uint32_t running_ranks; /* includes those that are starting */
    bool gave_up_on_ranks;  /* SIGKILL did not end them */
    uint32_t unended_ranks; /* includes those that have not started yet */
    /* pmi_host.c */
    struct pmi_callbacks wireup;
    /* prewarm.c */
    char *topology_file; /* NULL if the topology is not shared */
    /* shutdown.c */
    struct watch *advance;
};

/* What an app's program and directory are on this node. */
struct program {
    char *directory;  /* NULL until it has been looked up */
    struct list argv; /* with the shipped copy as the program, if there is one */
    char *path;       /* NULL if the program was not found */
    bool links_mpi;
    bool links_pmix;
    bool links_old_hwloc; /* which cannot read the shared topology */
    bool is_intel_mpi_in_slurm;
    struct finding *dropped_variables; /* a warning, in case its ranks never join; or NULL */
};

/* A world, and this node's ranks in it. */
struct local_world {
    /* worlds.c */
    struct daemon *daemon;
    struct world world;
    struct start start;
    uint32_t retire_question; /* not 0 once the launcher has asked */
    /* ranks.c */
    struct rank *ranks;
    uint32_t rank_count;
    uint32_t first_node_rank; /* ranks of other worlds have the lower ones */
    bool oversubscribed;
    struct program *programs; /* by app; program.c fills them in */
    /* pmi_host.c */
    unsigned announced_protocols; /* those in which a rank depends on all the others */
    enum origin logged_origin;    /* of a message whose abort has yet to come */
    int last_abort_code;
    enum origin last_abort_origin;
    char *last_fatal_error; /* that a rank has logged; or NULL */
    struct store *store;
    struct server_world pmix;
};

struct rank_output {
    struct rank *rank;
    enum stream stream;
    int fd;
    struct watch *readable; /* NULL unless `fd` is open */
    struct merge_source source;
    uint64_t late_bytes; /* read after the job ended */
    bool was_held_up;
    bool is_live; /* somebody types at it, so nothing waits for the end of a line */
};

enum rank_state { RANK_NEW, RANK_STARTING, RANK_RUNNING, RANK_ENDED };
enum rank_progress { PROGRESS_NOT_JOINED, PROGRESS_JOINED, PROGRESS_FINALIZED };

typedef void rank_release(struct rank *rank);

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it is ordered by who writes
struct rank {
    /* ranks.c */
    struct local_world *local;
    uint32_t number;
    uint32_t local_number;
    const struct app *app;
    struct program *program;
    const char *cpus; /* empty if it is not bound */
    enum rank_state state;
    pid_t pid;             /* while it is starting: 0 until the kernel has stored it */
    bool was_reaped_early; /* while it was starting */
    double began;          /* in calendar time */
    double started_at;     /* by clock_now */
    bool end_is_told;      /* to the launcher */
    int missed_signal;     /* the last that came before it had a process, or while it was held */
    bool stopped_by_us;
    struct spawn_failure spawn_failure;
    int wait_status;
    struct watch *group_wait; /* NULL unless only others of its process group are left */
    /* pmi_host.c */
    enum rank_progress progress;
    unsigned protocols; /* all that it has spoken */
    enum pmi_protocol last_protocol;
    char last_request[48];
    double waits_since; /* in a PMI barrier; otherwise 0 */
    int pmi_fd;
    struct watch *pmi_readable; /* NULL unless `pmi_fd` is open */
    struct wire_client pmi;
    pid_t pmi_sender; /* behind a wrapper script, this is not `pid` */
    pid_t frozen;     /* the process that has aborted by PMI, or 0 */
    /* output.c */
    struct rank_output outputs[STREAM_COUNT];
    struct buffer stderr_tail;
    /* rank_diagnosis.c */
    bool aborted;
    int abort_code;
    char *abort_text;
    rank_release *release; /* NULL unless it is held in its abort, for its stack */
    struct failure *failure;
    unsigned parts_awaited;
    /* failure_stack.c */
    struct failure_stack *failure_stack; /* NULL until something has failed */
    /* traceback.c */
    struct traceback *traceback; /* NULL unless that is what it printed last */
    /* usage.c */
    uint64_t cpu_microseconds;
    uint64_t peak_memory_bytes;
    /* second_claim.c */
    bool is_claimed_twice;
};

struct rank_id daemon_rank_id(const struct rank *rank);
/* NULL if it has been retired, or not described yet. */
struct local_world *daemon_find_world(const struct daemon *daemon, uint32_t id);
/* Visits every rank of every world. */
void daemon_for_each_rank(struct daemon *daemon, void (*visit)(struct rank *rank, void *context),
                          void *context);
/* Call when something has happened that the shutdown may be waiting for. */
void daemon_advance(const struct daemon *daemon);

/* Sends and destroys findings about the node. One with a status ends the job. */
void daemon_report(struct daemon *daemon, struct finding *findings);
void daemon_trace(struct daemon *daemon, const char *format, ...) PRINTF_LIKE(2);

/* How many descriptors the daemon holds for each rank. */
enum descriptor_use {
    DESCRIPTORS_PLAIN = 3,     /* two pipes and a PMI socket */
    DESCRIPTORS_WITH_PMIX = 4, /* and libpmix's connection */
};

/* Makes room for all ranks that have not ended. Returns NULL, or why the limit is too low. This is
 * checked in advance, because libpmix silently stops accepting clients when it runs out. */
struct finding *daemon_reserve_descriptors(const struct daemon *daemon, enum descriptor_use use);
