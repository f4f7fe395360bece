/* Builds the tree of peer links, once, from the nodes that are ready. */
#pragma once

#include "launcher/state/node.h"

enum relay_role {
    RELAY_OUTSIDER, /* it was started later */
    RELAY_DIRECT,   /* the launcher sends to it */
    RELAY_CHILD,    /* another node does */
};

/* Fills in `roles`, which has one for each node, and calls back from the loop. */
void relay_tree_build(struct job *job, enum relay_role *roles, loop_callback *built, void *context);
