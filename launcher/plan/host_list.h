/* Hosts as users write them, after -host or in a host file of any dialect. */
#ifndef LAUNCHER_PLAN_HOST_LIST_H
#define LAUNCHER_PLAN_HOST_LIST_H

#include "common/finding.h"

/* One mention of a host. */
struct host_entry {
    char *name;
    char *login; /* or NULL */
    bool counted;
    uint32_t slots; /* 1 unless it is counted */
    uint32_t limit; /* 0 for none */
};

/* A zeroed struct is an empty list. */
struct host_list {
    struct host_entry *entries;
    size_t count;
    struct finding *warning; /* about the first thing that was understood but has no use */
};

/* Adds "n1:4,bob@n[2-3]". */
int host_list_parse(struct host_list *list, const char *text, struct error *error);
int host_list_read_file(struct host_list *list, const char *path, struct error *error);
/* Adds a copy of the entry, unless its name or login is unfit to hand to ssh. */
int host_list_add(struct host_list *list, const struct host_entry *entry, struct error *error);
bool host_list_is_name(const char *text);
void host_list_clear(struct host_list *list);

#endif
