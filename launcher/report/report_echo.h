/* When a program cannot load, every rank prints the same line. Only the first is worth reading:
 * the report says whom else it befell. */
#ifndef LAUNCHER_REPORT_REPORT_ECHO_H
#define LAUNCHER_REPORT_REPORT_ECHO_H

#include <stdbool.h>
#include <stddef.h>

/* Is this piece of a rank's stderr nothing but lines of the loader that have been seen before? */
bool report_echo_is_repeat(const char *bytes, size_t length);

#endif
