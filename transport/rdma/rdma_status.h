/* What minirun-rdma and those who run it agree on. Needs no verbs. */
#ifndef TRANSPORT_RDMA_RDMA_STATUS_H
#define TRANSPORT_RDMA_RDMA_STATUS_H

/* The kernel lists its RDMA devices here. */
#define RDMA_DEVICE_DIRECTORY "/sys/class/infiniband"

/* Its exit statuses. They avoid 1 and 127, which are the dynamic loader's. */
enum rdma_status {
    RDMA_STATUS_FINE = 0,
    RDMA_STATUS_UNUSABLE = 2,
    RDMA_STATUS_PROVIDER_DID_NOT_LOAD = 3,
};

#endif
