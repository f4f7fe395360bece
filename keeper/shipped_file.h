/* Creating a file whose name came from the wire. Needs only libc. */
#pragma once

#include "common/finding.h"

/* Refuses, with EINVAL, any name that could lead out of the directory. Never overwrites. */
int shipped_file_create(const char *directory, const char *name, bool executable);
struct finding *shipped_file_failure(const char *directory, const char *name, int cause);
