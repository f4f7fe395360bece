/* Whether the kernel can execute a file, and if not, why. */
#pragma once

#include "diagnose/diagnose_request.h"

/* Why the program `name` cannot be executed, or NULL if no fault is found. `code` is the errno of a
 * failed exec, or 0. If it is not 0, a finding is always returned. */
struct finding *exec_examine(const struct diagnose_request *request, const char *name, int code);

/* Is it a shell, or a well-known program whose job is to run another? */
bool exec_is_wrapper(const char *name);
/* Adds the words of a script's #! line: the interpreter, then its arguments. */
void exec_interpreter(const char *path, struct list *words);
/* "is set-uid" or the like if running it would put the loader in secure mode; otherwise NULL. */
const char *exec_privilege(const char *path);
/* The mount point of `path` if that is mounted noexec. Allocated, or NULL. */
char *exec_forbidding_mount(const char *path);
/* Who is to blame for not calling MPI: `name`, or the program under it if it is a debugger or a
 * tracer. Allocated. */
char *exec_name_culprit(const char *name);
