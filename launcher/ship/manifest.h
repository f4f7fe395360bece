/* The files on the launch host that --ship may send. On a node they all lie in one directory. */
#pragma once

#include "launcher/ship/ship_file.h"
#include "launcher/state/job.h"

#define MANIFEST_OPEN_MPI_CORE "libopen-pal.so"

struct manifest {
    struct ship_file *files;
    size_t count;
    struct list *opened;      /* for each app: libraries that it needs, but is not linked with */
    char *open_mpi_component; /* see below; NULL if no program needs one */
};

int manifest_create(struct manifest *manifest, const struct job *job, struct error *error);
struct ship_file *manifest_find(const struct manifest *manifest, const char *name);
/* Must this library be the node's own, to match its loader, its kernel or its devices? */
bool manifest_is_node_library(const char *name);
/* If a program loads an Open MPI that cannot run without its plug-ins, which are never sent: the
 * path of one of those. Allocated, or NULL. `here` is what the program loads on the launch host. */
char *manifest_find_open_mpi_component(const struct job *job, const struct diagnosis *here);
