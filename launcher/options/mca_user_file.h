/* The user's own file of Open MPI's parameters, if the job is Open MPI's. */
#pragma once

#include "launcher/options/mca_file.h"
#include "launcher/options/options.h"

/* Leaves `file` empty if there is none at `path`, or if no program is linked to Open MPI. */
int mca_user_file_read(struct mca_file *file, const char *path, const struct options *options,
                       const struct list *environment, struct error *error);
