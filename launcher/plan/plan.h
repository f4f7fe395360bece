/* Where everything is to run. Planning reads the files that name hosts, and contacts nobody. */
#ifndef LAUNCHER_PLAN_PLAN_H
#define LAUNCHER_PLAN_PLAN_H

#include "launcher/options/options.h"
#include "launcher/plan/allocation.h"
#include "launcher/plan/host_range.h"
#include "launcher/plan/rank_file.h"
#include "pmi/world.h"
#include "transport/shape.h"

/* A machine, however often the user names it. */
struct host {
    char *name;
    char *login;   /* for ssh; NULL if none was given */
    bool is_local; /* it is the launch host */
    /* In a batch job: its name in the allocation, and its first position there, from 0. For PBS
     * that is its first line in the node file. */
    char *allocated_name;
    uint32_t allocated_at;
    bool needed;        /* the first world uses it, or may; with --check, every host is */
    struct shape shape; /* for the caller to fill in, if `needs_shapes` */
    uint32_t limit;     /* its max_slots; 0 for none */
    uint32_t ranks;     /* placed here so far */
    uint32_t spawned;   /* how many of those belong to earlier spawned worlds */
};

struct share {
    uint32_t host;
    uint32_t slots;
};

/* The slots that one or more programs draw on, in the order written. A host may recur. */
struct pool {
    struct share *shares;
    size_t count;
    bool counted; /* otherwise the hosts are bare names, with one slot each */
};

struct plan {
    const struct options *options;
    enum batch_system batch;
    struct host *hosts; /* a host's position here is its node number */
    uint32_t host_count;
    bool needs_shapes;
    struct finding *warnings; /* for the caller to take, after any of the calls below */

    struct pool pool;       /* the job's: for programs without hosts of their own, and spawns */
    struct pool *own_pools; /* for each section; empty if it uses the job's */
    bool hosts_are_implied; /* nobody named any, so the launch host is the only one */
    struct rank_file rank_file;
    struct pool pinned; /* one share for each rank of the rank file */
    uint32_t universe_size;
    char launch_host[LONGEST_HOST_NAME + 1];
    void *names;     /* a tsearch tree from names to hosts */
    size_t mentions; /* of hosts in all lists, to bound the work */
};

/* A world with its ranks placed. Its id and name are left to the caller. */
struct placement {
    struct world world;
    /* For each rank a CPU list such as "0-3,8", or "". Empty if none is bound. */
    struct list bindings;
};

/* Finds the hosts, and refuses whatever can be refused without knowing their shapes. */
int plan_create(struct plan *plan, const struct options *options, const struct list *environment,
                struct error *error);
/* Before it is placed: may the program of that section get a rank on that host? */
bool plan_may_run(const struct plan *plan, size_t section, uint32_t host);
/* Places the first world. A failure leaves `placement` empty. */
int plan_place(struct plan *plan, struct placement *placement, struct error *error);
/* Places a world that a rank asks for, whose apps are already in `placement`. It may use hosts
 * that were not needed so far. */
int plan_place_spawn(struct plan *plan, struct placement *placement, struct error *error);
/* Prints what --display-allocation, --display-map and --report-bindings ask for, if anything. */
void plan_display(const struct plan *plan, const struct placement *placement);
void plan_clear(struct plan *plan);

#endif
