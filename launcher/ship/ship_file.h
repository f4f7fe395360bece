/* One file that --ship may send. */
#pragma once

#include "common/buffer.h"

#include <sodium.h>
#include <stdbool.h>
#include <sys/stat.h>

struct ship_file {
    char *name;
    char *path;
    char *build_id; /* NULL unless it is a library */
    bool executable;
    enum ship_file_kind {
        SHIP_ALWAYS,   /* the user named it: every node gets it */
        SHIP_PROGRAM,  /* every node but the launch host gets it */
        SHIP_IF_LACKED /* a library, or a program from the PATH */
    } kind;

    /* Written by ship.c */
    enum { SHIP_UNREAD, SHIP_SCANNING, SHIP_SCANNED, SHIP_REFUSED } state;
    bool stays_open; /* so that it may be replaced or removed without harm */

    /* Written by ship_file_scan */
    int fd; /* -1 unless it stays open */
    struct stat version;
    uint8_t digest[crypto_generichash_BYTES];
};

/* Both may block for any time, so they run on a thread. */

/* Chooses the version that all nodes get, and computes its digest. */
int ship_file_scan(struct ship_file *file, struct error *error);
/* Reads up to `most` bytes of that version. Several threads may do so at once. */
int ship_file_read(const struct ship_file *file, off_t offset, size_t most, struct buffer *out,
                   struct error *error);
/* For a small file: adds all of one version of it. */
int ship_file_read_whole(const char *path, size_t limit, struct buffer *out, struct error *error);

/* The body of the MESSAGE_FILE for a piece that has been read. */
struct buffer ship_file_pack_piece(const struct ship_file *file, off_t offset,
                                   const struct buffer *piece);
/* Sets the error, and returns -1. */
int ship_file_tell_of_change(const struct ship_file *file, struct error *error);
