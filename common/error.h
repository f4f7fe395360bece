/* A failure's explanation, filled in where it happens and printed once by whoever decides what
 * comes next. */
#pragma once

enum exit_status {
    STATUS_TIME_LIMIT = 124,
    STATUS_OWN_FAILURE = 125,
    STATUS_CANNOT_EXECUTE = 126,
    STATUS_CANNOT_LOAD = 127,
    STATUS_SIGNAL_BASE = 128,
};

struct error {
    char text[1024];
};

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Both return -1, so that `return error_set(...)` reports and fails in one step. */
int error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2);
/* Puts "<context>: " before the explanation. */
int error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);
