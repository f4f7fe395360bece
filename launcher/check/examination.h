/* What --check learns of one node. */
#ifndef LAUNCHER_CHECK_EXAMINATION_H
#define LAUNCHER_CHECK_EXAMINATION_H

#include "launcher/check/gauge.h"

#include <jansson.h>

struct examination {
    struct node *node;
    uint32_t questions_open;
    struct list facts;           /* key=value, as the daemon reports them */
    const struct finding *fault; /* the first reason why the program would not run, or NULL */
    bool has_warnings;           /* about its plug-ins or directories */
    bool drifts;
    struct gauge gauge;
};

/* Asks a ready node all its questions. Each answer advances the job. */
void examination_start(struct examination *examination);
/* For a linked node that did not get RDMA; otherwise NULL. */
const char *examination_why_not_rdma(const struct examination *examination);
/* Adds to the node's object in the JSON report. */
void examination_describe(const struct examination *examination, json_t *object);

#endif
