/* The daemon's use of RDMA: it connects to the launcher that way if it can. If the link may not
 * use RDMA, it can still test the verbs libraries, because the ranks may use them. */
#pragma once

#include "protocol/bootstrap.h"

/* The receiver owns the descriptor and the findings. */
struct rdma_dial_result {
    int fd; /* -1 if there is no connection */
    struct link_keys keys;
    struct finding *failure;      /* NULL if it connected, or was not expected to */
    struct finding *broken_verbs; /* the libraries crash, do not load, or hang in the test */
};

typedef void rdma_dial_finished(void *context, const struct rdma_dial_result *result);

/* Calls back once, which is at once if there is nothing to try. A process dials only once. */
void rdma_dial(const struct bootstrap *bootstrap, double timeout, rdma_dial_finished *finished,
               void *context);
