/* The PMIx server, which Open MPI talks to. libpmix does the talking, on a thread of its own, and
 * allows one server in a process. Call all of this from the loop's thread.
 *
 * Starting libpmix takes longer than a whole short job, so unless told otherwise it starts only
 * when the first client connects (see gate.h). */
#ifndef PMI_SERVER_H
#define PMI_SERVER_H

#include "pmi/wireup.h"

#include <hwloc.h>

/* Borrows everything, for the life of the process. */
struct server_setup {
    const struct wireup_host *host;
    const char *job_name;
    uint32_t node;
    const char *directory; /* private to the job; empty if there is none */
    hwloc_topology_t (*topology)(void);
};

/* A world and this node's part in it, which may be none. Borrowed for the life of the process. */
struct server_world {
    const struct world *world;
    struct server_rank {
        uint32_t number;
        void *handle;     /* the host's */
        const char *cpus; /* a list such as "0-3"; empty if it is not bound */
    } * ranks;            /* in rising order */
    uint32_t rank_count;
    bool oversubscribed;
};

void server_configure(const struct server_setup *setup);
void server_add_world(const struct server_world *world);
/* Starts libpmix now. With `many_clients`, and before any rank starts, it keeps the job's data in
 * shared memory, which costs more to set up and less for each client. */
int server_start(bool many_clients, struct error *error);
bool server_is_started(void);
/* Adds the variables that lead a rank to the server. */
int server_prepare_rank(const struct world *world, uint32_t rank, struct list *environment,
                        struct error *error);

/* Answers another node's WIREUP_FETCH, as soon as the rank has committed its data. */
void server_fetch(const struct wireup *request, wireup_answered *answered, void *context);

/* For the upcalls: the host's handle for a local rank, or NULL. */
void *server_find_rank(const char *world_name, uint32_t rank);

#endif
