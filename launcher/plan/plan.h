/* Where everything is to run. Planning reads the files that name hosts, and contacts nobody. */
#pragma once

#include "launcher/options/options.h"
#include "launcher/plan/allocation.h"
#include "launcher/plan/rank_file.h"
#include "launcher/text/host_range.h"
#include "protocol/topology.h"
#include "protocol/world.h"

/* A machine, however often the user names it. */
struct host {
    char *name;
    char *login;   /* for ssh; NULL if none was given */
    uint32_t port; /* for ssh; 0 if none was given */
    bool is_local; /* it is the launch host */
    /* In a batch job: its name in the allocation, and its first position there, from 0. For PBS
     * that is its first line in the node file. */
    char *allocated_name;
    uint32_t allocated_at;
    bool needed; /* the first world uses it, or may; with --check or --skip-bad-nodes, all */
    struct topology topology; /* for the caller to fill in, if `needs_topologies` */
    uint32_t limit;           /* its max_slots; 0 for none */
    uint32_t ranks;           /* placed here, and not ended */
    uint32_t spawned;         /* how many of those belong to earlier spawned worlds */
    bool is_lost;
};

struct pool_entry {
    uint32_t host;
    uint32_t slots;
};

/* The slots that one or more programs draw on, in the order written. A host may recur. */
struct pool {
    struct pool_entry *entries;
    size_t count;
    bool counted; /* otherwise the hosts are bare names, with one slot each */
};

struct plan {
    const struct options *options;
    enum batch_system batch;
    struct host *hosts; /* a host's position here is its node number */
    uint32_t host_count;
    bool needs_topologies;
    struct finding *warnings; /* for the caller to take, after any of the calls below */

    struct pool pool;       /* the job's: for programs without hosts of their own, and spawns */
    struct pool listed;     /* the same, before any host was left out */
    struct pool *own_pools; /* for each app; empty if it uses the job's */
    bool hosts_are_implied; /* nobody named any, so the launch host is the only one */
    struct rank_file rank_file;
    struct pool pinned; /* one entry for each rank of the rank file */
    uint32_t universe_size;
    char launch_host[LONGEST_HOST_NAME + 1];
    void *names;        /* a tsearch tree from names to hosts */
    size_t entry_count; /* in all host lists, to bound the work */
};

/* A world with its ranks placed. Its id and name are left to the caller. */
struct placement {
    struct world world;
    /* For each rank a CPU list such as "0-3,8", or "". Empty if none is bound. */
    struct list bindings;
};

/* Finds the hosts, and reports every error that does not depend on their topologies. */
int plan_create(struct plan *plan, const struct options *options, const struct list *environment,
                struct error *error);
/* Before placement: may that app get a rank on that host? */
bool plan_may_run(const struct plan *plan, size_t app_index, uint32_t host);
/* Places the first world. A failure leaves `placement` empty. */
int plan_place(struct plan *plan, struct placement *placement, struct error *error);
/* Places a world that a rank asks for, whose apps are already in `placement`. It may use hosts
 * that were not needed so far. */
int plan_place_spawn(struct plan *plan, struct placement *placement, uint32_t parent_host,
                     struct error *error);
/* A rank has ended, and a later spawn may have its slot. */
void plan_free_slot(struct plan *plan, uint32_t host, bool was_spawned);
/* No later spawn may use it. */
void plan_lose_host(struct plan *plan, uint32_t host);
/* Prints what --display-allocation, --display-map and --report-bindings ask for, if anything. */
void plan_display(const struct plan *plan, const struct placement *placement);
void plan_clear(struct plan *plan);
