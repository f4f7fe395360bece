/* Did the program end a rank, or its MPI library? The libraries say so in fixed words. */
#pragma once

#include "protocol/message.h"

/* Both read the end of the rank's stderr. `text` came with the abort, and may be empty. */
enum origin origin_of_abort(const char *stderr_tail, const char *text, int code);
enum origin origin_of_exit(const char *stderr_tail, int wait_status);
