/* What the PMI and PMIx engines need from the daemon that runs them. */
#pragma once

#include "protocol/message.h"

typedef void wireup_answered(void *context, const struct wireup *answer);

/* `rank` is the daemon's own handle. */
struct pmi_callbacks {
    void *context;
    /* Clears the request. */
    void (*ask)(void *context, struct wireup *request, wireup_answered *answered, void *requester);
    void (*joined)(void *rank);
    /* The rank cannot go on until all the others have joined too. */
    void (*depends_on_all)(void *rank);
    void (*finalized)(void *rank);
    void (*aborted)(void *rank, int code, const char *message);
    /* For the trace. With a NULL rank, the request is the whole node's. */
    void (*requested)(void *context, void *rank, const char *protocol, const char *request);
    /* The whole of a request or a reply; NULL unless somebody wants to see them. */
    void (*conversed)(void *context, void *rank, bool is_reply, const char *text);
    /* Something has taken from `began`, by clock_now, until now. */
    void (*timed)(void *context, const char *what, double began);
    /* Text for the rank's stderr. */
    void (*log)(void *rank, const char *text);
    /* Bytes for the rank's PMI socket. */
    void (*reply)(void *rank, const char *bytes, size_t length);
    /* Wire-up cannot work on this node. */
    void (*failed)(void *context, const char *reason);
    /* Are there descriptors enough for PMIx clients? If not, the daemon has reported it. */
    bool (*has_room_for_pmix)(void *context);
};
