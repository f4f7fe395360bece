/* A reference without a symbol version binds to the library's oldest version, whatever headers the
 * code was compiled with. It loads without an error, and crashes if the data layouts have
 * changed. */
#pragma once

#include "diagnose/diagnose_request.h"

/* Adds a finding, with this status, for each object in the diagnosis that has such references to
 * another. */
void unversioned_examine(const struct diagnose_request *request, struct diagnosis *diagnosis,
                         int status);
