/* Reads Python's tracebacks. Any text is safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PYTHON_HEADING "Traceback (most recent call last):"

struct python_traceback {
    char *exception; /* its first lines; for a group, those of its members too */
    /* Its outermost frame, if that is at the top level of a file; otherwise NULL and 0. */
    char *script;
    uint32_t line;
};

/* The last one in the text. If there is none, `exception` is the last line. */
struct python_traceback python_traceback_parse(const char *text);
void python_traceback_clear(struct python_traceback *traceback);
/* Is it certain that no `try` or `with` encloses that line, which is outside any function? */
bool python_line_is_unguarded(const char *source, uint32_t line);
