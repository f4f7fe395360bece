/* The daemon's side of the handshake, on one or several connections at once. The first on which
 * the launcher proves itself wins, and the others are closed. */
#pragma once

#include "protocol/bootstrap.h"

struct dial;

struct dial_result {
    int fd; /* -1 if no connection succeeded */
    struct link_keys keys;
    const char *reason; /* for each connection, why not */
};

/* Called once, from the loop. The dial is destroyed afterwards. */
typedef void dial_finished(void *context, const struct dial_result *result);

/* Tries the bootstrap's addresses in parallel. The earlier ones start a little sooner. */
struct dial *dial_by_tcp(const struct bootstrap *bootstrap, double timeout, dial_finished *finished,
                         void *context);
/* Uses a stream that is already connected, and takes over its descriptor. */
struct dial *dial_on_stream(const struct bootstrap *bootstrap, int fd, double timeout,
                            dial_finished *finished, void *context);
