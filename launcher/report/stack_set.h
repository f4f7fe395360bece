/* The stacks of many ranks at one moment, and their merging: ranks with equal stacks form a group.
 * In a job that hangs, the smallest group is most often the cause, so it comes first. */
#pragma once

#include "protocol/message.h"

struct rank_stack {
    const char *node;
    struct rank_id id;
    enum pmi_protocol sole_protocol;
    char *exception;
    struct stack stack;
};

/* A zeroed struct is an empty set. */
struct stack_set {
    struct rank_stack *each;
    size_t count;
};

/* Takes over the entry's stack, and borrows the node's name. In a set, no string is NULL. */
void stack_set_add(struct stack_set *set, const char *node, const struct message_stack *entry);
void stack_set_clear(struct stack_set *set);

struct stack_group {
    const struct stack *stack; /* of its lowest rank */
    enum process_state state;  /* running, if any of them is */
    struct list nodes;
    uint32_t world;
    uint32_t *ranks; /* in rising order */
    size_t rank_count;
};

struct stack_groups {
    struct stack_group *each;
    size_t count;
};

/* The groups point into the set. */
struct stack_groups stack_set_merge(const struct stack_set *set);
void stack_set_clear_groups(struct stack_groups *groups);
