/* What the results of probes prove, and who is to blame. */
#pragma once

#include "launcher/network/map.h"

bool path_fault_exists(const struct path *path);
/* Call once the results are in. Sets the `cause` and `pair_fails` of every path. */
void path_fault_classify(struct network_map *map);

/* Did the two paths fail in the same way, on the same interface, and with the same consequence? */
bool path_fault_is_alike(const struct path *one, const struct path *other);
/* For each node: is it to blame for the trouble that this path is part of? Allocated. */
bool *path_fault_blame(const struct network_map *map, const struct path *fault);

/* An interface that every node has, and against which nothing speaks; or NULL. */
const char *path_fault_best_interface(const struct network_map *map);

/* A symptom that concerns another node of the job. */
struct suspect {
    const struct symptom *symptom; /* NULL if there is none */
    uint32_t node;
    const struct map_address *target; /* NULL if it is not known what the rank called */
    const struct path *path;          /* the probe of that address, or NULL */
    bool is_confirmed;                /* by that probe, or because the address is shared */
    /* The probe passes, but the rank's call does not reach a port that is ready. */
    bool is_filtered;
};

/* The one with the best evidence. It may be called before there are paths. */
struct suspect path_fault_find_suspect(const struct network_map *map);
