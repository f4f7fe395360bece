/* What --check learns of one node. */
#pragma once

#include "launcher/check/link_probe.h"

#include <jansson.h>

struct node_check {
    struct node *node;
    void (*listed_libraries)(void *context, const struct node *node,
                             const struct diagnosis *diagnosis);
    void *context;

    uint32_t questions_open;
    struct list facts;           /* key=value, as the daemon reports them */
    const struct finding *fault; /* the first reason why the program would not run, or NULL */
    bool has_warnings;           /* about its plug-ins, directories or network */
    bool drifts;
    struct link_probe probe;
    uint32_t peers_by_tcp; /* how many other nodes it has reached */
    uint32_t peers_by_rdma;
};

/* Asks a ready node all its questions. Each answer advances the job. */
void node_check_start(struct node_check *check);
/* Adds failures or warnings about the node to the report, and takes them over. */
void node_check_note(struct node_check *check, struct finding *findings);
/* For a linked node that did not get RDMA; otherwise NULL. */
const char *node_check_why_not_rdma(const struct node_check *check);
/* Adds to the node's object in the JSON report. */
void node_check_describe(const struct node_check *check, json_t *object);
