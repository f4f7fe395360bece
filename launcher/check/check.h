/* --check: examines every node, and runs no rank. */
#ifndef LAUNCHER_CHECK_CHECK_H
#define LAUNCHER_CHECK_CHECK_H

#include "launcher/job.h"

#include <jansson.h>

/* Call whenever anything has happened. Returns whether every node is done. */
bool check_advance(struct job *job);
/* Compares the nodes, and prints the table. */
void check_conclude(struct job *job);
/* Adds to a node's object in the JSON report, if there was a check. */
void check_describe_node(const struct node *node, json_t *object);

#endif
