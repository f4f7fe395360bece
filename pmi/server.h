/* The PMIx server, which Open MPI talks to. libpmix serves the clients, on a thread of its own, and
 * allows one server in a process. Call all of this from the loop's thread.
 *
 * Starting libpmix takes longer than a whole short job, so unless told otherwise it starts only
 * when the first client connects (see pmix_proxy.h). */
#pragma once

#include "pmi/callbacks.h"
#include "pmi/worlds.h"

#include <hwloc.h>

/* Borrows everything, for the life of the process. */
struct server_setup {
    const struct pmi_callbacks *callbacks;
    const char *job_name;
    uint32_t node;
    const char *directory; /* private to the job; empty if there is none */
    hwloc_topology_t (*topology)(void);
    struct list (*list_libraries)(void *context); /* the files to try as libpmix */
};

void server_configure(const struct server_setup *setup);
/* Borrows the world until it is removed. */
void server_add_world(const struct server_world *world);
/* For one that has ended well, as its parent's world is told. */
void server_remove_world(const struct server_world *world);
/* Only opens libpmix, from the first of the files that will do. */
int server_open(const struct list *paths, struct error *error);
bool server_is_open(void);
/* Starts libpmix now. With `many_clients`, and before any rank starts, it keeps the job's data in
 * shared memory, which costs more to set up and less for each client. */
int server_start(bool many_clients, struct error *error);
bool server_is_started(void);
/* Adds the variables that lead a rank to the server. */
int server_prepare_rank(const struct world *world, uint32_t rank, struct list *environment,
                        struct error *error);

/* Answers another node's WIREUP_FETCH, as soon as the rank has committed its data. */
void server_fetch(const struct wireup *request, wireup_answered *answered, void *context);
/* Delivers another node's WIREUP_NOTIFY. */
void server_raise_event(const struct wireup *event);
/* Tells this node's ranks of a death anywhere in the job. */
void server_raise_death(const struct world *world, uint32_t rank, int status);
/* A rank that aborts waits in PMIx_Abort until this is called. */
void server_answer_abort(const void *rank);
