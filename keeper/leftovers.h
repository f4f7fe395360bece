/* Removes what a job leaves on a node. The keeper and the daemon both do it, so that either may
 * be killed. Needs only libc. */
#pragma once

#include "protocol/bootstrap.h"

#include <sys/types.h>

/* Makes every orphaned descendant our child, even one that has called setsid. */
void leftovers_adopt_orphans(void);
/* Does a descendant read from a pipe whose writers have all gone, as a rank's filter does once the
 * rank has ended? The pipe with the given inode does not count. */
bool leftovers_have_filter(ino_t ignored_pipe);
/* Kills every child but `spared`, which may be 0. Call it again until it finds none. */
bool leftovers_kill_once(pid_t spared);
/* A warning for each of the first few children that are still there. */
struct finding *leftovers_describe(pid_t spared);
/* The last thing that a process does. It kills all descendants and removes the job's private
 * directories. If their file system hangs, SIGALRM ends the process after a minute. */
void leftovers_clean_up(const struct bootstrap *bootstrap, bool waits_for_processes);
