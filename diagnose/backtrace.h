/* The backtraces that Open MPI, UCX and gfortran print when a process dies. Any text is safe. */
#pragma once

#include "common/buffer.h"

#include <stdbool.h>
#include <stdint.h>

/* No string is NULL. */
struct printed_frame {
    uint64_t address; /* in the process */
    char *object;
    char *symbol;
    bool has_offset;
    uint64_t offset; /* from the symbol; without one, from where the object was loaded */
    char *file;      /* gfortran finds the lines of code that has debug data */
    uint32_t line;
};

enum printer { PRINTER_MPI, PRINTER_GFORTRAN_SIGNAL, PRINTER_GFORTRAN_ERROR };

struct printed_backtrace {
    enum printer printer;
    struct printed_frame *frames; /* innermost first */
    size_t count;
};

/* The one that ends the text, or nearly so. It has no frames if there is none. */
struct printed_backtrace backtrace_parse(const char *text);
/* Equal for processes that died in the same place, wherever they were loaded. Allocated. */
char *backtrace_identity(const struct printed_backtrace *backtrace);
void backtrace_clear(struct printed_backtrace *backtrace);

/* Is it a frame, or one of the fixed lines around the frames? The line ends at a newline or NUL. */
bool backtrace_has_line(const char *line);
/* As buffer_add_tail. But a long backtrace loses its middle, so that the words before it stay. */
void backtrace_add_to_tail(struct buffer *tail, const char *bytes, size_t length, size_t limit);
