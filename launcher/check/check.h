/* --check: examines every node, and runs no rank. */
#ifndef LAUNCHER_CHECK_CHECK_H
#define LAUNCHER_CHECK_CHECK_H

#include "launcher/job.h"

#include <jansson.h>

/* What was learned of one node. */
struct examination {
    struct node *node;
    uint32_t questions_open;
    struct list facts;           /* key=value, as the daemon reports them */
    const struct finding *fault; /* the first reason why the program would not run, or NULL */
    bool has_warnings;           /* about its plug-ins or directories */
    bool drifts;

    uint32_t pings_answered;
    double first_ping_at;
    bool ping_is_large;
    double ping_sent_at;
    double round_trip;
    double clock_offset;
    double bytes_per_second; /* 0 until the link has been measured */
};

/* Call whenever anything has happened. Returns whether every node is done. */
bool check_advance(struct job *job);
/* Compares the nodes, and prints the table. */
void check_conclude(struct job *job);
/* For a linked node that did not get RDMA; otherwise NULL. */
const char *check_why_not_rdma(const struct examination *examination);
/* Adds to a node's object in the JSON report, if there was a check. */
void check_describe_node(const struct node *node, json_t *object);

#endif
