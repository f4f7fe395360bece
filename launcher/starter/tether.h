/* A child of ours whose streams are a keeper's: the keeper itself, or ssh.
 *
 * The orders go in on its stdin. Its stdout, once past whatever login scripts print, waits at the
 * door in case the link needs it. Its stderr goes to node_hear. */
#ifndef LAUNCHER_STARTER_TETHER_H
#define LAUNCHER_STARTER_TETHER_H

#include "common/spawn.h"
#include "launcher/node.h"

typedef void tether_ended(struct node *node, int wait_status);

struct tether_start {
    struct spawn spawn;
    struct orders orders;
    /* Otherwise the orders wait for the keeper's greeting: a login script might exec another shell,
     * which would run them as commands. */
    bool is_keeper_itself;
    /* Bytes for its stdin before and after the orders. They must outlive the tether. */
    const struct buffer *before;
    const struct buffer *after;
    tether_ended *ended;
};

/* Supplies the spawn's first three descriptors. On failure, `ended` is not called. */
int tether_start(struct node *node, const struct tether_start *start, struct error *error);
/* Signals its process group, if it still runs. Returns whether it did. */
bool tether_signal(const struct node *node, int signal_number);

#endif
