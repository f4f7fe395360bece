/* A job's private directories on a node, and the removal of those that dead jobs left.
 *
 * Each holds a marker file with the host's name and its own path. The keeper and the daemon both
 * hold a lock on it, so the lock is free only if both have gone. Needs only libc. */
#pragma once

#include "protocol/bootstrap.h"

/* Returns its absolute path, allocated, or NULL with errno set. */
char *private_directory_create(const char *parent);
/* For one that already exists. The lock is held for the life of the process. */
void private_directory_mark(const char *path);
/* Takes the daemon's locks. */
void private_directory_hold_all(const struct bootstrap *bootstrap);
/* Only the job's own two directories. */
void private_directory_remove_all(const struct bootstrap *bootstrap);

/* Starts to remove, on a thread, the directories of dead jobs beside the job's own and in /tmp.
 * A directory must be on a local file system, belong to this user, and have a marker for this host
 * and path whose lock is free. */
void private_directory_start_sweep(const struct bootstrap *bootstrap);
/* Waits for that, but not for long: the next job will go on with it. */
void private_directory_finish_sweep(void);
