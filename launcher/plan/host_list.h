/* Hosts as users write them, after -host or in a host file of any dialect. */
#pragma once

#include "common/finding.h"

/* One entry of a list. A host may have several. */
struct host_entry {
    char *name;
    char *login;   /* or NULL */
    uint32_t port; /* of its sshd, or 0 */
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
/* Adds a copy of the entry, unless its name or login is unsafe to pass to ssh. */
int host_list_add(struct host_list *list, const struct host_entry *entry, struct error *error);
bool host_list_is_name(const char *text);
void host_list_clear(struct host_list *list);
