/* Has this host an RDMA device that can be used, and if not, why not? The verbs libraries answer
 * most faults with an empty list or "No such device", so the cause has to be looked for. */
#ifndef TRANSPORT_RDMA_RDMA_DEVICES_H
#define TRANSPORT_RDMA_RDMA_DEVICES_H

#include "common/error.h"
#include "transport/rdma/rdma_status.h"

/* Loads the providers and opens every device, as an MPI library would. */
enum rdma_status rdma_devices_survey(struct error *error);

/* Explains why a file in /dev/infiniband cannot be used, or returns 0 if it can. */
int rdma_devices_check_file(const char *name, struct error *error);

#endif
