/* The files on the launch host that --ship may send. On a node they all lie in one directory. */
#ifndef LAUNCHER_SHIP_MANIFEST_H
#define LAUNCHER_SHIP_MANIFEST_H

#include "launcher/job.h"
#include "launcher/ship/parcel.h"

struct manifest {
    struct parcel *parcels;
    size_t count;
    struct list *opened; /* for each section: libraries that it needs, but is not linked with */
};

int manifest_create(struct manifest *manifest, const struct job *job, struct error *error);
struct parcel *manifest_find(const struct manifest *manifest, const char *name);
/* Must this library be the node's own, to match its loader, its kernel or its devices? */
bool manifest_is_node_library(const char *name);

#endif
