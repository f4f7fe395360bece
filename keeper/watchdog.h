/* Ends the keeper if a file system holds it. Only a fatal signal or the end of the process breaks
 * such a wait, so a second thread watches, names the path, and exits. Needs only libc. */
#pragma once

#include "protocol/bootstrap.h"

/* Watches what the calling thread does next with `path`, until the next call. NULL: nothing. */
void watchdog_watch(const struct bootstrap *bootstrap, const char *path);
/* Says that the file system of `path` does not answer. */
struct finding *watchdog_finding(const char *path, double seconds);
