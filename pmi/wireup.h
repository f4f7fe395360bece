/* Wire-up is how ranks find each other. PMIx, PMI-1 and PMI-2 all come down to the few requests
 * below, which only the launcher can answer because they span nodes. */
#ifndef PMI_WIREUP_H
#define PMI_WIREUP_H

#include "pmi/world.h"

/*   kind        words                  number          data           the answer has
 *   FENCE       label, participants    -               this node's    data: every node's,
 *                                                                     number: a fresh one
 *   FETCH       world                  rank            -              data: that rank's
 *   PUBLISH     key, value, ...        1: read once    -              -
 *   LOOKUP      keys                   seconds to wait -              words: key, value, ...
 *   UNPUBLISH   keys                   -               -              -
 *   SPAWN       -                      -               a world        words: the world's name
 *
 * A participant is "world" for all its ranks, or "world rank". */
enum wireup_kind {
    WIREUP_FENCE,
    WIREUP_FETCH,
    WIREUP_PUBLISH,
    WIREUP_LOOKUP,
    WIREUP_UNPUBLISH,
    WIREUP_SPAWN,
    WIREUP_GRANTED, /* the two kinds of answer */
    WIREUP_REFUSED,
    WIREUP_KIND_COUNT,
};

struct wireup {
    enum wireup_kind kind;
    struct list words;
    uint32_t number;
    struct buffer data;
};

void wireup_pack(struct buffer *out, const struct wireup *wireup);
struct wireup wireup_unpack(struct unpack *in);
void wireup_clear(struct wireup *wireup);

typedef void wireup_answered(void *context, const struct wireup *answer);

/* What the protocol engines need from the daemon. `rank` is the daemon's own handle. */
struct wireup_host {
    void *context;
    /* Clears the request. */
    void (*ask)(void *context, struct wireup *request, wireup_answered *answered, void *asker);
    void (*joined)(void *rank);
    /* The rank cannot go on until all the others have joined too. */
    void (*depends_on_all)(void *rank);
    void (*finalized)(void *rank);
    void (*aborted)(void *rank, int code, const char *message);
    /* For the trace. With a NULL rank, the request is the whole node's. */
    void (*requested)(void *context, void *rank, const char *protocol, const char *request);
    /* Text for the rank's stderr. */
    void (*log)(void *rank, const char *text);
    /* Bytes for the rank's PMI socket. */
    void (*reply)(void *rank, const char *bytes, size_t length);
    /* Wire-up cannot work on this node. */
    void (*failed)(void *context, const char *reason);
    /* Are there descriptors enough for the gate? If not, the host has said so. */
    bool (*may_relay)(void *context);
};

#endif
