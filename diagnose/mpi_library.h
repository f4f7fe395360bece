/* Which MPI libraries does a program load, and do they fit each other? */
#pragma once

#include "diagnose/load_map.h"

/* Does a file's name, without its directory, begin like that of an MPI library? */
bool mpi_library_has_name(const char *name);
/* Does the file at `path` name one among the libraries that it needs? */
bool mpi_library_is_needed_by(const char *path);
/* Is the library at `path` Intel's? It has MPICH's name, but habits of its own. */
bool mpi_library_is_intel(const char *path);
/* Is the text anywhere in the library at `path`, as the name of a variable that it reads is? */
bool mpi_library_mentions(const char *path, const char *text);
/* Warns of two libraries with different ABIs, and of a file that has another MPI's name. */
struct finding *mpi_library_examine(const struct load_map *map);
