/* Makes the node ready for the daemon: its environments and its directories. */
#ifndef DAEMON_KEEPER_SETUP_H
#define DAEMON_KEEPER_SETUP_H

#include "transport/orders.h"

/* Lays the forwarded environment over the node's, giving the ranks' in orders->environment.
 * Returns the node's own. */
struct list setup_environment(struct orders *orders);
/* The ranks' environment, with the loader variables of `loader_source`, less what is only for
 * ranks, plus what is only for daemons. */
struct list setup_daemon_environment(const struct orders *orders, const struct list *loader_source);
/* Does the forwarded environment change where the daemon's libraries come from? */
bool setup_changes_loader(const struct orders *orders, const struct list *node_environment);

/* Takes in a shipped daemon, and enters the job's directory. Returns NULL, or why the node is no
 * use. */
struct finding *setup_node(struct orders *orders);
/* Creates them at the first call. A relative TMPDIR starts from the job's directory. */
void setup_private_directories(struct orders *orders);

#endif
