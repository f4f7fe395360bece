/* Makes the node ready for the daemon: its environments and its directories. */
#pragma once

#include "protocol/bootstrap.h"

/* Lays the forwarded environment over the node's, giving the ranks' in bootstrap->environment.
 * Returns the node's own. */
struct list setup_environment(struct bootstrap *bootstrap);
/* The ranks' environment, with the loader variables of `loader_source`, less what is only for
 * ranks, plus what is only for daemons. */
struct list setup_daemon_environment(const struct bootstrap *bootstrap,
                                     const struct list *loader_source);
/* Does the forwarded environment change where the daemon's libraries come from? */
bool setup_changes_loader(const struct bootstrap *bootstrap, const struct list *node_environment);

/* Receives a shipped daemon, and enters the job's directory. Returns NULL, or why the node cannot
 * be used. */
struct finding *setup_node(struct bootstrap *bootstrap);
/* Creates them at the first call. A relative TMPDIR starts from the job's directory. */
void setup_private_directories(struct bootstrap *bootstrap);

/* A failure, or only a warning if the directory of shipped files takes its place. */
struct finding *setup_directory_failure(const char *directory, int cause, bool is_replaced);
