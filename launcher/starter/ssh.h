/* Running one command on a node with the user's own ssh. */
#ifndef LAUNCHER_STARTER_SSH_H
#define LAUNCHER_STARTER_SSH_H

#include "launcher/starter/tether.h"

/* Adds `word` so that any login shell, tcsh too, reads it back unchanged. */
void ssh_quote(struct buffer *command, const char *word);
/* The whole argument list. */
struct list ssh_arguments(const struct node *node, const char *command);
/* Supplies start.spawn. If ssh cannot be run, the node has failed. */
void ssh_start(struct node *node, const char *command, struct tether_start start);

/* Serves as a starter's `abandon`. */
void ssh_abandon(struct node *node);

#endif
