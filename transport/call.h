/* The daemon's side of the handshake, on one or several connections at once. The first on which
 * the launcher proves itself wins, and the others are closed. */
#ifndef TRANSPORT_CALL_H
#define TRANSPORT_CALL_H

#include "transport/orders.h"

struct call;

struct call_result {
    int fd; /* -1 if no connection succeeded */
    struct link_keys keys;
    const char *reason; /* for each connection, why not */
};

/* Called once, from the loop. The call is destroyed afterwards. */
typedef void call_finished(void *context, const struct call_result *result);

/* Races the addresses in the orders, giving the earlier ones a head start. */
struct call *call_by_tcp(const struct orders *orders, double timeout, call_finished *finished,
                         void *context);
/* Uses a stream that is already connected, and takes over its descriptor. */
struct call *call_on_stream(const struct orders *orders, int fd, double timeout,
                            call_finished *finished, void *context);

#endif
