/* What minirun-rdma and those who run it agree on. Needs no verbs. */
#pragma once

/* The kernel lists its RDMA devices here. */
#define RDMA_DEVICE_DIRECTORY "/sys/class/infiniband"

/* How its line on stdout begins once it has found the other end on the fabric. */
#define RDMA_CALLING "calling "

/* Its exit statuses. They avoid 1 and 127, which are the dynamic loader's. */
enum rdma_status {
    RDMA_STATUS_FINE = 0,
    RDMA_STATUS_UNUSABLE = 2,
    RDMA_STATUS_PROVIDER_DID_NOT_LOAD = 3,
    RDMA_STATUS_NO_FABRIC =
        4, /* as on many healthy clusters: no IPoIB, or a device that nobody uses */
};
