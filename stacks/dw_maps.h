/* Which objects a process has loaded, and where. */
#pragma once

#include "stacks/dw_object.h"

struct mapping {
    uint64_t start; /* of the object's first segment */
    uint64_t end;   /* of its last */
    uint64_t inode;
    char *path;
    struct object *object; /* NULL until it is needed */
};

struct maps {
    pid_t pid;
    int memory_fd;
    struct buffer text;
    struct mapping *each;
    size_t count;
};

struct maps maps_read(pid_t pid, int memory_fd);
/* The mapping at that address, with its object opened, or NULL. */
const struct mapping *maps_find(struct maps *maps, uint64_t address);
void maps_clear(struct maps *maps);
