/* Describes a world to libpmix, which calls it a namespace. This is all that an MPI library
 * knows of its job before it has spoken to any other rank. */
#pragma once

#include "pmi/server.h"

int namespace_register(const struct server_world *local, const struct server_setup *setup,
                       struct error *error);
