/* Patterns that say whose output something is, for line labels and file names.
 *
 *   %r rank     %h host     %p node number     %s "stdout" or "stderr"     %% a percent sign
 *   %g world, from 0        %j world, from 1   %t date and time            %R rank, zero-padded */
#pragma once

#include "protocol/message.h"

#define LABEL_LETTERS "rhps%gjtR"

struct label_facts {
    uint32_t world;
    uint32_t world_size;
    uint32_t rank;
    uint32_t node;
    const char *host;
    enum stream stream;
};

void label_expand(struct buffer *out, const char *pattern, const struct label_facts *facts);
