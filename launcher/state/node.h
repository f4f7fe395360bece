/* One node as the launcher sees it: its start, its link, and its failure if it fails. */
#pragma once

#include "launcher/report/blame.h"
#include "launcher/state/job.h"
#include "protocol/keeper_report.h"
#include "transport/link.h"

/* A way to get minirun-keeper running on a node, with its bootstrap. To add one, write a file in
 * launcher/starter/ that fills in this struct, and name it in starter_choose.
 *
 * A starter passes on what the keeper prints with node_hear, and calls node_keeper_gone exactly
 * once for each node. */
struct starter {
    enum stage stage; /* also its name */
    bool is_local;    /* the keeper is our own child */
    /* The keeper's stdin and stdout lead to the launcher, and so can carry the link. */
    bool offers_stdio;
    /* Each start is a login, so --ssh-window limits how many are under way. */
    bool logs_in;
    /* It has one of these two. The second borrows the array only for the call. */
    void (*start)(struct node *node);
    void (*start_together)(struct node *const *nodes, size_t count);
    /* Stops waiting for the keeper, and ends whatever runs for it on the launch host. */
    void (*abandon)(struct node *node);
    /* Adds what it knows to the finding for a keeper that has not greeted in time. May be NULL. */
    void (*explain_timeout)(const struct node *node, struct finding *timeout);
    /* For --dry-run and --trace: the command or call that starts it. Allocated. */
    char *(*describe)(const struct node *node);
};

struct node {
    /* Written by node.c */
    struct job *job;
    uint32_t id;
    struct host *host;
    const struct starter *starter;
    enum node_state state;
    struct watch *deadline;
    double started_at;
    double ready_at;
    bool keeper_alive; /* as far as its starter knows */
    struct keeper_report_reader keeper_report;
    uint8_t token[KEY_SIZE];
    uint8_t report_token[KEY_SIZE];
    struct link *link; /* NULL until it is linked. Send through node_send.h */
    enum transport transport;
    char *launch_host_address;    /* our end of the link; NULL if that is not known */
    struct finding *fallbacks;    /* one for each better transport that failed */
    struct gpus gpus;             /* only with --gpus-per-rank */
    char *special_device;         /* only with --quick-start */
    struct finding *broken_verbs; /* proof that its verbs libraries crash or do not load */
    double silent_at;             /* when its link was last seen to be silent; or 0 */
    bool warned_of_silence;
    bool start_was_paused; /* the launcher was stopped before it was ready */
    bool preparing;
    struct report_entry *failure;

    /* Written by rank_table.c */
    uint32_t worlds_told;
    uint32_t ranks_running;

    /* Written by exit_policy.c */
    struct diagnosis libraries; /* of the first of its ranks to fail */

    /* Written by its starter */
    void *starter_data;
};

typedef const struct starter *node_starter_chooser(const struct job *job, const struct host *host);
/* Gives the job a node for each of its hosts. */
int node_create_all(struct job *job, node_starter_chooser *choose, struct error *error);

const char *node_state_name(const struct node *node);
/* "rdma", "tcp", or the starter whose stdio it is; NULL if it never had a link. */
const char *node_transport_name(const struct node *node);

/* Its start */

void node_enqueue(struct node *node);
/* There must be one. */
struct node *node_first_queued(struct job *job);
void node_begin_start(struct node *node);

/* While --check or --ship is at work on a node, the job waits for it. */
void node_set_preparing(struct node *node, bool preparing);

/* For starters */

/* What the keeper, or whatever starts it, has written on stderr. */
void node_hear(struct node *node, const char *bytes, size_t length);
/* Forgets that, before another attempt. */
void node_forget_heard(struct node *node);
/* For nodes that must all read the same bootstrap. */
void node_share_token(struct node *node, const struct node *other);
/* The keeper has ended or could not be started, or its starter can learn no more of it. Takes over
 * `reason`, which is a guess, and may be NULL. */
void node_keeper_gone(struct node *node, struct finding *reason);
/* Instead of node_keeper_gone: puts a node that has no link back in the queue. */
void node_hand_over(struct node *node, const struct starter *other);

/* Its link */

/* Is it the token, good for one use, with which the keeper may connect to bring a report? If so,
 * the job waits until node_end_keeper_call. */
bool node_begin_keeper_call(struct node *node, const uint8_t *report_token);
void node_end_keeper_call(struct node *node);
/* Takes over a connection that has passed the handshake. */
void node_link(struct node *node, enum transport transport, int fd, const struct link_keys *keys,
               const struct link_handlers *handlers);
/* Two of those handlers. */
void node_on_link_silent(void *context, double seconds);
void node_on_link_lost(void *context, const char *reason);
/* Takes over the findings. */
void node_add_fallbacks(struct node *node, struct finding *fallbacks);
/* Takes over what the message holds. */
void node_set_ready(struct node *node, struct message_ready ready);
/* Has any node with ranks or output left sent more than heartbeats since the last call? */
bool node_any_was_busy(const struct job *job);
/* Has any node that is still ready missed heartbeats in the last `seconds`? */
bool node_any_was_silent(const struct job *job, double seconds);

/* Its end */

/* Offers an account of the node's failure, which dooms the job. Takes over the findings. */
void node_blame(struct node *node, struct finding *findings, enum account account);
/* The same, and nothing more is expected of the node. */
void node_fail(struct node *node, struct finding *findings, enum account account);
/* Gives it up, with no blame. */
void node_drop(struct node *node);
/* It has cleaned up. */
void node_finish(struct node *node);
/* Has its starter end its keeper, if that is still alive. */
void node_abandon(struct node *node);
