/* Recognises what Open MPI prints when it cannot talk to a peer. It then often hangs. */
#pragma once

#include "protocol/peer.h"

/* Is there an error message in a rank's stderr? If so, fills in the kind, address and port. */
bool open_mpi_error_find(const char *text, struct symptom *symptom);
