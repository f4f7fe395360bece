/* Has this host an RDMA device that can be used, and if not, why not? The verbs libraries answer
 * most faults with an empty list or "No such device", so the cause has to be looked for. */
#pragma once

#include "common/error.h"
#include "rdma/rdma_status.h"

/* Loads the providers and opens every device, as an MPI library would. */
enum rdma_status verbs_devices_check(struct error *error);

/* Explains why a file in /dev/infiniband cannot be used, or returns 0 if it can. */
int verbs_devices_check_file(const char *name, struct error *error);
