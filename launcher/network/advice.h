/* Puts the result into findings: what is wrong, what shows it, and what to try. */
#pragma once

#include "launcher/network/path_fault.h"

struct advice {
    const struct network_map *map;
    enum stage stage;          /* only with STAGE_CHECK is a pair that fails more than a warning */
    const char *mpi_interface; /* the user's --mpi-iface, or NULL */
    const char *overriding;    /* a variable of the user's that wins over it, or NULL */
    /* Called for each node that is to blame. Takes over the finding. */
    void (*blame)(void *context, uint32_t node, struct finding *finding);
    void *context;
};

/* Every shared address, and every fault that the probes have found. */
void advice_tell_faults(const struct advice *advice);
/* A warning about the suspect's rank. */
struct finding *advice_describe_suspect(const struct advice *advice, const struct suspect *suspect);
