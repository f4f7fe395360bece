/* Creating a file whose name came from the wire. Needs only libc. */
#ifndef DAEMON_CARGO_FILE_H
#define DAEMON_CARGO_FILE_H

#include "common/finding.h"

/* Refuses, with EINVAL, any name that could lead out of the directory. Never overwrites. */
int cargo_file_create(const char *directory, const char *name, bool executable);
struct finding *cargo_file_failure(const char *directory, const char *name, int cause);

#endif
