/* Looks up an app's working directory and program on this node. They may be on a file system that
 * hangs, so this is done on a thread, once for all the app's ranks. */
#pragma once

#include "daemon/daemon.h"

/* Takes over `hang`, which is NULL unless a file system did not answer in time. */
typedef void program_looked_up(void *context, struct finding *hang);

/* Calls back once, from the loop. It has filled in `program` unless there was a hang. */
void program_look_up(const struct local_world *local, const struct app *app,
                     struct program *program, program_looked_up *finished, void *context);
/* Sends its warning of dropped variables, the first time. */
void program_warn_of_singletons(struct daemon *daemon, struct program *program);
void program_clear(struct program *program);
