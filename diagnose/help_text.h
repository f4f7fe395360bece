/* Open MPI's help texts: its prose between two rules, and its lines about a fatal error. */
#pragma once

#include <stddef.h>

struct help_text {
    const char *start; /* NULL if there is none */
    size_t length;
};

/* The first whole one in these bytes, which begin a line. */
struct help_text help_text_find(const char *bytes, size_t length);
/* The text without what differs from rank to rank. Allocated. */
char *help_text_gist(struct help_text help, const char *host);
