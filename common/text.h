/* Helpers for strings and paths. A `char *` result is allocated, and the caller frees it. */
#pragma once

#include "common/buffer.h"

#include <stdbool.h>
#include <stdint.h>

#define WHITE_SPACE " \t\r\n\v\f"

char *text_copy(const char *text) __attribute__((returns_nonnull));
char *text_copy_part(const char *text, size_t length) __attribute__((returns_nonnull));
char *text_format(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
/* Frees *place and stores `text`, which it now owns, there. */
void text_replace(char **place, char *text);

/* False if either is NULL. */
bool text_equal(const char *one, const char *other);
bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);
/* Does a word match one of the `patterns`, which are separated by spaces and may end in `*`? */
bool text_matches(const char *word, const char *patterns);
/* The same, for the first `length` bytes of a word. */
bool text_part_matches(const char *word, size_t length, const char *patterns);
/* What follows the first `marker` in `text`, or NULL. */
const char *text_after(const char *text, const char *marker);
/* The position of `word` in a NULL-terminated table, ignoring case, or -1. */
int text_index(const char *const *table, const char *word);
/* Cuts white space off both ends, in place, and returns the new start. */
char *text_trim(char *text);
/* Reads a whole string of decimal digits, no larger than `most`. */
bool text_to_number(const char *text, uint32_t most, uint32_t *number);
/* "s" unless the count is one. */
const char *text_plural(size_t count);

/* Any bytes as printable ASCII, with %XX for the rest, and back. */
void text_encode(struct buffer *out, const char *bytes, size_t length);
void text_decode(struct buffer *out, const char *text);

const char *text_base_name(const char *path);
char *text_directory_name(const char *path) __attribute__((returns_nonnull));
/* `path` if it is absolute, else `directory`/`path`. */
char *text_join_path(const char *directory, const char *path) __attribute__((returns_nonnull));
