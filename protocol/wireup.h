/* Wire-up is how ranks find each other. PMIx, PMI-1 and PMI-2 all come down to the few requests
 * below, which only the launcher can answer because they span nodes. */
#pragma once

#include "protocol/world.h"

/*   kind        words                  number          data           the answer has
 *   FENCE       label, participants    seconds, or 0   this node's    data: every node's,
 *                                                                     number: a fresh one
 *   FETCH       world                  rank            -              data: that rank's
 *   PUBLISH     key, value, ...        1: read once    -              -
 *   LOOKUP      keys                   seconds to wait -              words: key, value, ...
 *   UNPUBLISH   keys                   -               -              -
 *   SPAWN       -                      -               a world        words: the world's name
 *   NOTIFY      -                      -               an event       -
 *   PROCESSES   -                      -               -              data: a message_process each
 *
 * A participant is "world" for all its ranks, or "world rank". A fence that is not complete
 * after its seconds is answered with EXPIRED.
 *
 * A name is published in the first of `scopes`, and sought in each in turn. The empty scope is the
 * whole job, and stands in if there are none. */
enum wireup_kind {
    WIREUP_FENCE,
    WIREUP_FETCH,
    WIREUP_PUBLISH,
    WIREUP_LOOKUP,
    WIREUP_UNPUBLISH,
    WIREUP_SPAWN,
    WIREUP_NOTIFY,
    WIREUP_PROCESSES,
    WIREUP_GRANTED, /* the kinds of answer */
    WIREUP_REFUSED,
    WIREUP_EXPIRED,
    WIREUP_KIND_COUNT,
};

struct wireup {
    enum wireup_kind kind;
    struct list words;
    uint32_t number;
    struct buffer data;
    struct list scopes;
};

static inline void wireup_clear(struct wireup *wireup)
{
    list_clear(&wireup->words);
    buffer_clear(&wireup->data);
    list_clear(&wireup->scopes);
}
