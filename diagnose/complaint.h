/* What the loader, dlerror() and shells say when something will not start, picked out of whatever
 * else a process printed. Only text is read here; nothing is checked against the node. */
#ifndef DIAGNOSE_COMPLAINT_H
#define DIAGNOSE_COMPLAINT_H

#include "common/list.h"

#define COMPLAINT_QUOTES "'\"`\u2018\u2019"

enum complaint_kind {
    COMPLAINT_MISSING,  /* `object` was not found */
    COMPLAINT_UNUSABLE, /* `object` was refused, and `detail` is why */
    COMPLAINT_VERSION,  /* `object` lacks the version `detail`, which `user` needs */
    COMPLAINT_SYMBOL,   /* nothing defines the symbol `detail`, which `user` needs */
    COMPLAINT_CPU,      /* `object` is marked for a newer CPU */
    COMPLAINT_PRELOAD,  /* `object` was not preloaded, and `detail` is why */
};

/* What the words leave out is the empty string. */
struct complaint {
    enum complaint_kind kind;
    char *program; /* the argv[0] of a process that the loader ended */
    char *object;
    char *user;
    char *detail;
    char *line;
    struct complaint *next;
};

/* Adds a complaint to a chain, unless the chain has it already. Copies the strings; NULL will do
 * for an empty one. */
void complaint_add(struct complaint **chain, struct complaint complaint);
/* Adds the complaints in `text`. */
void complaint_parse(struct complaint **chain, const char *text);
/* The complaint of the chain that has the same cause, or NULL. */
const struct complaint *complaint_find(const struct complaint *chain, const struct complaint *like);
/* Is a library missing, refused or too old? Then the program cannot even start. */
bool complaint_is_of_library(const struct complaint *complaint);
void complaint_destroy(struct complaint *chain);

/* The command that a shell, `env` or the like could not execute, if `text` ends by saying so.
 * Allocated, or NULL. */
char *complaint_failed_command(const char *text);

#endif
