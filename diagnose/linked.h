/* Finds a library that a program is linked to, without running the loader: every launch can afford
 * this. Results are allocated paths, or NULL. */
#pragma once

#include "common/list.h"

/* One whose name matches, needed by the file at `path` or by its MPI library. */
char *linked_find(const char *path, const char *patterns, const struct list *environment);
/* `search_path` may be NULL. `origin` is what $ORIGIN stands for in it. */
char *linked_find_on_path(const char *search_path, const char *origin, const char *name);
