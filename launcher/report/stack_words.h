/* A group of equal stacks in words, and as data. */
#pragma once

#include "launcher/report/stack_set.h"

#include <jansson.h>

/* Its first line, after the nodes and ranks: "waits in MPI_Recv (pid 4711, running)". Allocated. */
char *stack_words_heading(const struct stack_group *group);
/* A line for each frame. They are not yet safe to show. */
struct list stack_words_frames(const struct stack *stack);
/* The MPI call and the frames of a rank that has failed, a line for each. Allocated. */
char *stack_words_where(const struct stack *stack);
json_t *stack_words_json(const struct stack_group *group);
