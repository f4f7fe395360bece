/* A file that the user has named for output. All of this may block for any time, so it runs on a
 * thread. An int is 0 or an errno. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct output_file {
    const char *path;
    /* A file of a pattern gets its directories made. If it is a regular file, it is open only while
     * it is written, because there may be more of them than descriptors. A read-only one
     * stays open. */
    bool is_one_of_many;

    int fd; /* -1 while it is closed */
    bool stays_open;
    bool is_inherited; /* the descriptor is not ours to close */
    bool is_terminal;
    bool awaits_reader; /* a named pipe, which output_file_open will wait for */
    dev_t device;
    ino_t inode;
};

/* Is it absent, or a regular file that is not named by a descriptor? */
bool output_file_is_plain(const char *path);
/* Creates or empties a regular file, and opens anything else as it is. */
int output_file_create(struct output_file *file);
/* These two surround each batch of writes. */
int output_file_open(struct output_file *file);
int output_file_release(struct output_file *file);
