/* The part of --check that tests the links between nodes. */
#pragma once

#include "launcher/check/node_check.h"
#include "launcher/network/probe_round.h"

/* Has a finished round found a fault, or missed a node? */
bool peer_check_is_in_doubt(const struct probe_round *round);
/* Adds what a finished round of probes has found to the report and to each node's check. */
void peer_check_conclude(const struct probe_round *round, struct node_check *checks);
/* For the table: how many pairs were tested and work. Allocated; NULL for a single machine. */
char *peer_check_summarise(const struct probe_round *round);
