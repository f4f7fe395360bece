/* Blocking work on files and descriptors. Failures return -1 and leave errno set. */
#pragma once

#include "common/buffer.h"
#include "common/list.h"

#include <sys/types.h>

/* Both add to `out`, and fail with EFBIG past `limit` bytes. */
int file_read(const char *path, size_t limit, struct buffer *out);
int file_read_to_end(int fd, size_t limit, struct buffer *out);
/* Fails with EPIPE if the input ends early. */
int file_read_exactly(int fd, size_t length, struct buffer *out);
int file_write_all(int fd, const void *bytes, size_t length);
/* Gives a file these contents, whole or not at all. It keeps its mode, and a link to it stays one.
 * The caller brings the umask, which a thread cannot read without changing it for all. */
int file_replace(const char *path, const char *text, mode_t umask);

/* One counted block, as pack_bytes writes it. */
int file_read_block(int fd, size_t limit, struct buffer *out);
int file_write_block(int fd, const struct buffer *block);

/* From a small file such as those in /proc: the rest of the first line that starts with `key`,
 * without leading blanks and colons. Allocated; empty if there is no such line. */
char *file_field(const char *path, const char *key) __attribute__((returns_nonnull));
/* Adds the paths that match a glob pattern below `directory`, sorted. */
void file_glob(const char *directory, const char *pattern, struct list *paths);

bool file_exists(const char *path);
bool file_is_directory(const char *path);
/* Creates the directories that lead to `path`. */
int file_make_parents(const char *path);
/* Removes read-only directories too. Follows no link and crosses no mount. */
void file_remove_tree(const char *path);
/* The same, but the file `marker` in it goes last, so that it is there if we are interrupted. */
void file_remove_marked_tree(const char *path, const char *marker);

void file_set_nonblocking(int fd);
/* Gives a long-lived descriptor a high number, and returns it. Low numbers are kept free: a child
 * copies the table up to the highest that it needs, and libpmix can select() only low ones. */
int file_move_up(int fd);
/* Closes *fd if it is open, and marks it closed. */
void file_close(int *fd);
/* Opens /dev/null on any of 0, 1 and 2 that is closed, so that no later file takes its place. */
void file_open_standard_descriptors(void);
/* The path of a file that lies beside the running program. Allocated. The first call fixes the
 * directory, so that an installation that is moved away and replaced is still found. */
char *file_beside_self(const char *name) __attribute__((returns_nonnull));
