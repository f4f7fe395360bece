/* Fills in a map of the network by asking the ready nodes. Nothing here can fail a node or the
 * job: one that does not answer in time is left out. */
#pragma once

#include "launcher/network/advice.h"
#include "launcher/state/job.h"

enum probe_round_purpose {
    PROBE_ROUND_CHECK,     /* is patient, and tries RDMA too */
    PROBE_ROUND_FAILURE,   /* is over within PROBE_ROUND_TIMEOUT */
    PROBE_ROUND_SUSPICION, /* the same, but probes only if a symptom concerns a node of the job */
};

struct probe_round;

struct probe_round *probe_round_create(struct job *job, loop_callback *finished, void *context);
/* Gives up the round of probes that is under way, if any, and forgets its map. */
void probe_round_start(struct probe_round *round, enum probe_round_purpose purpose);
bool probe_round_is_busy(const struct probe_round *round);

/* These two are for a round of probes that has finished. */

/* Was the node left out of it, or of a part, because it did not answer in time? */
bool probe_round_has_missed(const struct probe_round *round, uint32_t node);
/* The caller adds the stage, and how to blame. */
struct advice probe_round_advice(const struct probe_round *round);
