/* The error messages of the loader, dlerror() and shells, picked out of a process's other output.
 * Only text is read here; nothing is checked against the node's files. */
#pragma once

#include "common/list.h"

#define LOADER_ERROR_QUOTES "'\"`\u2018\u2019"

enum loader_error_kind {
    LOADER_ERROR_MISSING,  /* `object` was not found */
    LOADER_ERROR_UNUSABLE, /* `object` was refused, and `detail` is why */
    LOADER_ERROR_VERSION,  /* `object` lacks the version `detail`, which `user` needs */
    LOADER_ERROR_SYMBOL,   /* nothing defines the symbol `detail`, which `user` needs */
    LOADER_ERROR_CPU,      /* `object` is marked for a newer CPU */
    LOADER_ERROR_PRELOAD,  /* `object` was not preloaded, and `detail` is why */
};

/* A part that the message does not give is the empty string. */
struct loader_error {
    enum loader_error_kind kind;
    char *program; /* the argv[0] of a process that the loader ended */
    char *object;
    char *user;
    char *detail;
    char *line;
    struct loader_error *next;
};

/* Adds an error to a chain, unless the chain has it already. Copies the strings; NULL counts as an
 * empty one. */
void loader_error_add(struct loader_error **chain, struct loader_error error);
/* Adds the loader errors in `text`. */
void loader_error_parse(struct loader_error **chain, const char *text);
/* The error in the chain that has the same cause, or NULL. */
const struct loader_error *loader_error_find(const struct loader_error *chain,
                                             const struct loader_error *like);
/* Is a library missing, refused or too old? Then the program cannot even start. */
bool loader_error_is_of_library(const struct loader_error *error);
void loader_error_destroy(struct loader_error *chain);

/* The command that a shell, `env` or the like could not execute, if `text` ends by saying so.
 * Allocated, or NULL. */
char *loader_error_failed_command(const char *text);
