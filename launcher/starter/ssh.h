/* Running one command on a node with the user's own ssh. */
#pragma once

#include "launcher/starter/keeper_child.h"

/* Adds `word` so that any login shell, tcsh too, reads it back unchanged. */
void ssh_quote(struct buffer *command, const char *word);
/* The argument list, without the options that differ from one attempt to the next. */
struct list ssh_arguments(const struct node *node, const char *command);
/* Supplies start.spawn, and calls start.ended after the last attempt. If ssh cannot be run, or the
 * node is given up between attempts, it calls node_keeper_gone instead. */
void ssh_start(struct node *node, const char *command, struct keeper_child_start start);

/* These serve as a starter's `abandon` and `explain_timeout`. */
void ssh_abandon(struct node *node);
void ssh_explain_timeout(const struct node *node, struct finding *timeout);
