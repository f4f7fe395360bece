/* One node as the launcher sees it: its start, its link, and its failure if it fails. */
#ifndef LAUNCHER_NODE_H
#define LAUNCHER_NODE_H

#include "common/loop.h"
#include "diagnose/inquiry.h"
#include "launcher/plan/plan.h"
#include "transport/bulletin.h"
#include "transport/link.h"
#include "transport/orders.h"

struct job;

enum node_state {
    NODE_UNUSED,
    NODE_QUEUED,   /* waiting for its turn */
    NODE_STARTING, /* its starter is at work */
    NODE_KEPT,     /* its keeper has greeted us */
    NODE_LINKED,   /* its daemon has passed the door */
    NODE_READY,
    NODE_DONE,
    NODE_FAILED,
    NODE_STATE_COUNT,
};

struct node {
    struct job *job;
    uint32_t id;
    struct host *host;
    enum node_state state;
    struct watch *deadline;
    double started_at;
    double ready_at;

    const struct starter *starter;
    void *starter_data;
    struct watch *retry;
    unsigned retries;
    bool keeper_alive; /* as far as its starter knows */
    struct bulletin_reader bulletin;
    uint8_t token[KEY_SIZE];
    uint8_t report_token[KEY_SIZE];

    struct link *link;
    enum transport transport;
    struct finding *fallbacks;    /* one for each better transport that failed */
    struct finding *broken_verbs; /* proof that its verbs libraries crash or do not load */
    bool warned_of_silence;

    bool preparing;
    uint32_t worlds_told;
    uint32_t ranks_running;

    struct verdict libraries; /* of the first of its ranks to fail */
    struct incident *failure;
    bool failure_is_explained; /* by the keeper or the daemon, who know best */
};

int node_init(struct job *job, uint32_t id, struct error *error);
void node_set_state(struct node *node, enum node_state state);
const char *node_state_name(const struct node *node);
/* While --check or --ship is at work on a node, the job waits for it. */
void node_set_preparing(struct node *node, bool preparing);
/* Its orders, which borrow everything from the job. */
struct orders node_orders(const struct node *node);
/* "rdma", "tcp", "ssh" or "local"; NULL if it never had a link. */
const char *node_transport_name(const struct node *node);

/* Takes over the findings. Once a node has failed, later findings are dropped. */
void node_fail(struct node *node, struct finding *findings);
/* Takes over a connection that has passed the door. */
void node_admit(struct node *node, enum transport transport, int fd, const struct link_keys *keys);

/* The job is over for it: a ready node is to clean up, and one that is still starting is dropped.
 */
void node_dismiss(struct node *node);
/* Gives it up, with no blame. */
void node_drop(struct node *node);
/* It has cleaned up. */
void node_finish(struct node *node);
/* Has its starter end its keeper, if that is still alive. */
void node_abandon(struct node *node);

/* For starters. What the keeper, or whatever starts it, has written on stderr: */
void node_hear(struct node *node, const char *bytes, size_t length);
/* The keeper has ended or could not be started, or its starter can learn no more of it. Takes over
 * `reason`, which is used only if the node should still be running and nobody says why it is not.
 */
void node_keeper_gone(struct node *node, struct finding *reason);

#endif
