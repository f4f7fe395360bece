/* Which nodes give which answer to one question. */
#pragma once

#include "launcher/state/node.h"

struct tally {
    struct answer {
        char *text;
        uint32_t *nodes; /* their numbers */
        struct list names;
    } * answers;
    size_t count;
};

void tally_add(struct tally *tally, const char *text, const struct node *node);
/* Puts the most common answer first. Of equally common ones, that of the earliest node. */
void tally_sort(struct tally *tally);
void tally_clear(struct tally *tally);
