/* The files on the launch host that --ship may send. On a node they all lie in one directory. */
#ifndef LAUNCHER_SHIP_MANIFEST_H
#define LAUNCHER_SHIP_MANIFEST_H

#include "launcher/job.h"

#include <sodium.h>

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

struct manifest {
    struct parcel *parcels;
    size_t count;
    struct list *opened; /* for each section: libraries that it needs, but is not linked with */
};

int manifest_create(struct manifest *manifest, const struct job *job, struct error *error);
struct parcel *manifest_find(const struct manifest *manifest, const char *name);
/* Reads up to `most` bytes. Each reader must start at 0 and leave no gap. */
int manifest_read(struct parcel *parcel, off_t offset, size_t most, struct buffer *out,
                  struct error *error);
/* Must this library be the node's own, to match its loader, its kernel or its devices? */
bool manifest_is_node_library(const char *name);

#endif
