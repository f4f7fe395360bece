/* Open MPI's files of parameters: those of --tune, and mca-params.conf. */
#pragma once

#include "common/list.h"

/* A zeroed struct is an empty file. */
struct mca_file {
    struct list parameters; /* KEY=VALUE, each key once */
    struct list exports;    /* as after -x, in the order written */
};

/* Adds to `file`. A later value replaces an earlier one. */
int mca_file_read(struct mca_file *file, const char *path, struct error *error);
void mca_file_clear(struct mca_file *file);
