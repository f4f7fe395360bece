/* What the kernel makes of a file that it is asked to execute. */
#ifndef DIAGNOSE_EXEC_H
#define DIAGNOSE_EXEC_H

#include "diagnose/inquiry.h"

/* Why the program `name` cannot be executed, or NULL if nothing shows. `code` is the errno of an
 * exec that failed, or 0; with one there is always a finding. */
struct finding *exec_examine(const struct inquiry *inquiry, const char *name, int code);

/* Is it a shell, or a well-known program whose job is to run another? */
bool exec_is_wrapper(const char *name);
/* Adds the words of a script's #! line: the interpreter, then its arguments. */
void exec_interpreter(const char *path, struct list *words);
/* "is set-uid" or the like if running it would put the loader in secure mode; otherwise NULL. */
const char *exec_privilege(const char *path);
/* The mount point of `path` if that is mounted noexec. Allocated, or NULL. */
char *exec_forbidding_mount(const char *path);

#endif
