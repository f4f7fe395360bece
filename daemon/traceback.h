/* Notices a rank that prints a Python traceback and then falls silent, and tells the launcher. */
#pragma once

#include "daemon/daemon.h"

/* Call with all that a rank prints. */
void traceback_scan(struct rank *rank, enum stream stream, const char *bytes, size_t length);
/* Only once the rank has been silent for some seconds. */
bool traceback_is_last_output(const struct rank *rank);
/* Its first lines. Empty unless the traceback is the rank's last output.
 * Allocated. */
char *traceback_exception(const struct rank *rank);
void traceback_forget(struct rank *rank);
