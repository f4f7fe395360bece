/* --check: examines every node, and runs no rank. */
#pragma once

#include <jansson.h>

#include "launcher/state/job.h"

struct check;

struct check *check_create(struct job *job);
/* Call whenever anything has happened. Returns whether every node is done. */
bool check_advance(struct check *check);
/* Compares the nodes, and prints the table. */
void check_conclude(struct check *check);

/* For the JSON report. Both accept NULL, for a job that was no check. */
void check_describe_node(const struct check *check, uint32_t node, json_t *object);
json_t *check_describe_drift(const struct check *check);
