/* One file that --ship may send. */
#ifndef LAUNCHER_SHIP_PARCEL_H
#define LAUNCHER_SHIP_PARCEL_H

#include "common/buffer.h"

#include <sodium.h>
#include <stdbool.h>
#include <sys/types.h>

struct parcel {
    char *name;
    char *path;
    char *build_id; /* NULL unless it is a library */
    bool executable;
    enum parcel_kind {
        PARCEL_FILE,     /* the user named it: every node gets it */
        PARCEL_PROGRAM,  /* every node but the launch host gets it */
        PARCEL_IF_LACKED /* a library, or a program from the PATH */
    } kind;

    int fd; /* -1 until it is first read */
    off_t size;
    off_t hashed;
    crypto_generichash_state *hash;
    uint8_t digest[crypto_generichash_BYTES]; /* once all of it has been read */
};

/* Reads up to `most` bytes. Each reader must start at 0 and leave no gap. */
int parcel_read(struct parcel *parcel, off_t offset, size_t most, struct buffer *out,
                struct error *error);

#endif
