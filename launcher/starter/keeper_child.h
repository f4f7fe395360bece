/* A child of ours whose streams are a keeper's: the keeper itself, or an agent such as ssh.
 *
 * The bootstrap goes in on its stdin. Its stdout, once past whatever login scripts print, waits at
 * the listener in case the link needs it. Its stderr goes to node_hear. */
#pragma once

#include "common/spawn.h"
#include "launcher/starter/keeper.h"

struct keeper_child_start {
    struct spawn spawn;
    struct bootstrap bootstrap;
    /* Otherwise the bootstrap waits for the keeper's greeting: a login script might exec another
     * shell, which would run it as commands. */
    bool is_keeper_itself;
    bool stays_in_session; /* it gets only a process group of its own */
    /* Bytes for its stdin before and after the bootstrap. They must outlive the child. */
    const struct buffer *before;
    const struct buffer *after;
    /* Gets its stderr in place of node_hear. May be NULL. */
    void (*hear)(void *context, const char *bytes, size_t length);
    void (*ended)(void *context, int wait_status);
    void *context;
};

/* Supplies the spawn's first three descriptors. On failure, `ended` is not called. */
int keeper_child_start(struct node *node, const struct keeper_child_start *start,
                       struct error *error);
/* The `context` that it was started with, or NULL if none runs. */
void *keeper_child_context(const struct node *node);
/* It must be running. */
pid_t keeper_child_pid(const struct node *node);
/* Signals its process group, if it still runs. Returns whether it did. */
bool keeper_child_signal(const struct node *node, int signal_number);
/* Ends its stdin, unless the listener has taken that over. */
void keeper_child_end_input(const struct node *node);
