/* Which libpmix is the daemon to open? Open MPI's Sessions need version 5, which a system may lack
 * although the program brings it along. */
#pragma once

#include "common/list.h"

#define PMIX_CHOICE_NAME "libpmix.so.2"
/* Only the archive's libpmix has this beside it, along with its help files. */
#define PMIX_CHOICE_PLUGIN "pmix_mca_pcompress_zlib.so"

/* The files to try, in order. `daemon_variables` are those of --daemon-env. `program` is the first
 * program or its MPI library, and may be NULL; it runs with `environment`. */
struct list pmix_choice_list(const struct list *daemon_variables, const char *program,
                             const struct list *environment);
/* 508 for "OpenPMIx 5.8.1 (...)". */
int pmix_choice_read_version(const char *text);
