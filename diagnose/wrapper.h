/* A quick look, before a launch, at a command that is not itself linked to MPI. */
#pragma once

#include "common/finding.h"

/* Reads the arguments, and the shell scripts among them, so it may block. `path` is where argv[0]
 * was found. Warns if the command keeps a rank's variables from the MPI program that it runs. */
struct finding *wrapper_warn_if_dropping(const struct list *argv, const char *path,
                                         const struct list *environment, const char *directory);
/* The path of the first program among those words that is linked to MPI. Allocated, or NULL. */
char *wrapper_find_mpi_program(const struct list *argv, const char *path,
                               const struct list *environment, const char *directory);
/* The directories that it changes to by name, the last first. */
struct list wrapper_list_directories(const struct list *argv, const char *path,
                                     const struct list *environment, const char *directory);
