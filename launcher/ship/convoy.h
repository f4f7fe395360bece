/* Ships one file to many nodes at once, through the relay. */
#pragma once

#include "launcher/ship/ship_file.h"
#include "launcher/state/node.h"

struct convoy;

struct convoy_handlers {
    /* Takes over the findings. The node must stop preparing. */
    void (*not_stored)(void *context, struct node *node, struct finding *failure);
    /* The convoy ends, with nodes that do not have the whole file. */
    void (*not_read)(void *context, const struct error *error);
};

/* The file has been scanned. Copies the array of nodes. */
struct convoy *convoy_create(const struct ship_file *file, struct node *const *nodes, size_t count,
                             const struct convoy_handlers *handlers, void *context);
/* Call whenever anything has happened. Returns whether it is over for all nodes that still prepare.
 * It lives on, since the others may yet answer. */
bool convoy_advance(struct convoy *convoy);
